//! The values that functions take and return.
//!
//! A number keeps the text that it was written in, so that it is exact at any size. serde_json can
//! only do that for a whole program at once.

use std::borrow::Cow;
use std::fmt::{self, Write};

use crate::{abridged, shortened};

const EXCERPT_CHARACTERS: usize = 80;

#[derive(Clone, Debug, PartialEq)]
pub enum Json<'a> {
    Null,
    Bool(bool),
    /// The number as it was written, and the nearest double.
    Number(&'a str, f64),
    Text(Cow<'a, str>),
    List(Vec<Self>),
    /// The members are in the order in which they were written, and their keys are distinct.
    Object(Vec<(Cow<'a, str>, Self)>),
}

/// What is wrong with a value, worded to follow its name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidJson {
    #[error("is larger than {} MB", Json::MAX_BYTES >> 20)]
    TooLarge,
    #[error("has more than {} values", Json::MAX_VALUES)]
    TooMany,
    #[error("is nested more than {} deep", Json::MAX_DEPTH)]
    TooDeep,
    #[error("holds text that is not valid Unicode")]
    NotUnicode,
    #[error("has the key {0:?} twice")]
    RepeatedKey(String),
    #[error("is not valid JSON at byte {0}")]
    Syntax(usize),
}

impl<'a> Json<'a> {
    pub const MAX_BYTES: usize = 16 << 20;
    pub const MAX_VALUES: usize = 1_000_000;
    /// Linked lists and trees travel as flat arrays, so this does not bound them.
    pub const MAX_DEPTH: usize = 100;

    pub fn parse(text: &'a [u8]) -> Result<Self, InvalidJson> {
        if text.len() > Self::MAX_BYTES {
            return Err(InvalidJson::TooLarge);
        }
        let text = str::from_utf8(text).map_err(|_| InvalidJson::NotUnicode)?;
        let mut parser = Parser { text, at: 0, values: 0 };
        let value = parser.value(0)?;
        if parser.peek().is_some() { Err(parser.unexpected()) } else { Ok(value) }
    }

    pub fn items(&self) -> Option<&[Self]> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    /// The start of the value's text, for a message.
    pub fn excerpt(&self) -> String {
        let mut start = Start(String::new());
        let _ = write!(start, "{self}");
        abridged(&start.0, EXCERPT_CHARACTERS)
    }
}

/// A writer that fails once it has enough for an excerpt.
struct Start(String);

impl Write for Start {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(shortened(text, EXCERPT_CHARACTERS + 1));
        if self.0.len() > 4 * EXCERPT_CHARACTERS { Err(fmt::Error) } else { Ok(()) }
    }
}

/// Writes the value with no white space, and with only the escapes that a harness must know:
/// `\"`, `\\`, `\n` and `\u00XX`.
impl fmt::Display for Json<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => formatter.write_str("null"),
            Self::Bool(flag) => flag.fmt(formatter),
            Self::Number(text, _) => formatter.write_str(text),
            Self::Text(text) => quote(text, formatter),
            Self::List(items) => {
                formatter.write_char('[')?;
                for (index, item) in items.iter().enumerate() {
                    formatter.write_str(if index > 0 { "," } else { "" })?;
                    item.fmt(formatter)?;
                }
                formatter.write_char(']')
            }
            Self::Object(members) => {
                formatter.write_char('{')?;
                for (index, (key, value)) in members.iter().enumerate() {
                    formatter.write_str(if index > 0 { "," } else { "" })?;
                    quote(key, formatter)?;
                    write!(formatter, ":{value}")?;
                }
                formatter.write_char('}')
            }
        }
    }
}

fn is_special(byte: u8) -> bool {
    matches!(byte, b'"' | b'\\' | ..b' ')
}

fn quote(mut text: &str, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
    formatter.write_char('"')?;
    while let Some(at) = text.bytes().position(is_special) {
        formatter.write_str(&text[..at])?;
        match text.as_bytes()[at] {
            b'\n' => formatter.write_str("\\n")?,
            control @ ..b' ' => write!(formatter, "\\u{control:04x}")?,
            other => write!(formatter, "\\{}", char::from(other))?,
        }
        text = &text[at + 1..];
    }
    write!(formatter, "{text}\"")
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    values: usize,
}

impl<'a> Parser<'a> {
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        while let [b' ' | b'\t' | b'\n' | b'\r', ..] = self.rest() {
            self.at += 1;
        }
        self.rest().first().copied()
    }

    fn take(&mut self, word: &str) -> bool {
        let is_next = self.rest().starts_with(word.as_bytes());
        self.at += if is_next { word.len() } else { 0 };
        is_next
    }

    fn expect(&mut self, mark: &str) -> Result<(), InvalidJson> {
        self.peek();
        if self.take(mark) { Ok(()) } else { Err(self.unexpected()) }
    }

    fn unexpected(&self) -> InvalidJson {
        InvalidJson::Syntax(self.at + 1)
    }

    fn value(&mut self, depth: usize) -> Result<Json<'a>, InvalidJson> {
        self.values += 1;
        match self.peek() {
            _ if self.values > Json::MAX_VALUES => Err(InvalidJson::TooMany),
            Some(b'[' | b'{') if depth == Json::MAX_DEPTH => Err(InvalidJson::TooDeep),
            Some(b'[') => self.sequence(b']', |it| it.value(depth + 1)).map(Json::List),
            Some(b'{') => self.object(depth + 1),
            Some(b'"') => self.string().map(Json::Text),
            Some(b'-' | b'0'..=b'9') => self.number(),
            _ if self.take("null") => Ok(Json::Null),
            _ if self.take("true") => Ok(Json::Bool(true)),
            _ if self.take("false") => Ok(Json::Bool(false)),
            _ => Err(self.unexpected()),
        }
    }

    fn sequence<T>(
        &mut self,
        end: u8,
        item: impl Fn(&mut Self) -> Result<T, InvalidJson>,
    ) -> Result<Vec<T>, InvalidJson> {
        self.at += 1;
        let mut items = Vec::new();
        while self.peek() != Some(end) {
            if !items.is_empty() {
                self.expect(",")?;
            }
            items.push(item(self)?);
        }
        self.at += 1;
        items.shrink_to_fit();
        Ok(items)
    }

    fn object(&mut self, depth: usize) -> Result<Json<'a>, InvalidJson> {
        let members = self.sequence(b'}', |parser| {
            let key = parser.string()?;
            parser.expect(":")?;
            Ok((key, parser.value(depth)?))
        })?;
        let mut keys: Vec<&str> = members.iter().map(|(key, _)| &**key).collect();
        keys.sort_unstable();
        match keys.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => {
                Err(InvalidJson::RepeatedKey(shortened(pair[0], EXCERPT_CHARACTERS).to_owned()))
            }
            None => Ok(Json::Object(members)),
        }
    }

    fn number(&mut self) -> Result<Json<'a>, InvalidJson> {
        let start = self.at;
        self.take("-");
        if !self.take("0") {
            self.digits()?;
        }
        if self.take(".") {
            self.digits()?;
        }
        if self.take("e") || self.take("E") {
            let _ = self.take("+") || self.take("-");
            self.digits()?;
        }
        let text = &self.text[start..self.at];
        Ok(Json::Number(text, text.parse().map_err(|_| self.unexpected())?))
    }

    fn digits(&mut self) -> Result<(), InvalidJson> {
        let count = self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        if count > 0 { Ok(()) } else { Err(self.unexpected()) }
    }

    fn string(&mut self) -> Result<Cow<'a, str>, InvalidJson> {
        self.expect("\"")?;
        let mut text = Cow::Borrowed(self.plain_text());
        while self.take("\\") {
            text.to_mut().push(self.escape()?);
            text.to_mut().push_str(self.plain_text());
        }
        if self.take("\"") { Ok(text) } else { Err(self.unexpected()) }
    }

    fn plain_text(&mut self) -> &'a str {
        let start = self.at;
        self.at += self.rest().iter().take_while(|&&byte| !is_special(byte)).count();
        &self.text[start..self.at]
    }

    fn escape(&mut self) -> Result<char, InvalidJson> {
        if !self.take("u") {
            let mut known = b"\"\\/bfnrt".iter().zip("\"\\/\x08\x0c\n\r\t".chars());
            let found = known.find(|(letter, _)| self.rest().first() == Some(letter));
            let (_, meaning) = found.ok_or_else(|| self.unexpected())?;
            self.at += 1;
            return Ok(meaning);
        }
        let first = self.code_unit()?;
        let is_pair = (0xd800..0xdc00).contains(&first) && self.take("\\u");
        let second = is_pair.then(|| self.code_unit()).transpose()?;
        let decoded = char::decode_utf16([first].into_iter().chain(second)).next();
        decoded.and_then(Result::ok).ok_or(InvalidJson::NotUnicode)
    }

    fn code_unit(&mut self) -> Result<u16, InvalidJson> {
        let digits = self.text.get(self.at..self.at + 4).filter(|it| !it.starts_with('+'));
        let unit = digits.and_then(|digits| u16::from_str_radix(digits, 16).ok());
        let unit = unit.ok_or_else(|| self.unexpected())?;
        self.at += 4;
        Ok(unit)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn rewritten(text: &str) -> Result<String, InvalidJson> {
        Json::parse(text.as_bytes()).map(|value| value.to_string())
    }

    #[test]
    fn a_value_is_written_one_way_and_keeps_its_digits_and_its_order() {
        let sent = r#" { "b" : [ 1.50E+400, -0, null ], "a": "\ud83d\ude00\t\/\n\"" } "#;
        assert_eq!(rewritten(sent).unwrap(), r#"{"b":[1.50E+400,-0,null],"a":"😀\u0009/\n\""}"#);
    }

    #[test]
    fn what_is_not_json_is_refused() {
        for text in
            ["", "[1,]", "[1 2]", "{1:2}", "01", "1.", "-", "NaN", "\"a", "\"\\é\"", "[", "1 1"]
        {
            assert!(matches!(rewritten(text), Err(InvalidJson::Syntax(_))), "{text}");
        }
        assert_eq!(rewritten(r#""\ud83d""#), Err(InvalidJson::NotUnicode));
        assert_eq!(rewritten(r#"{"a":1,"a":1}"#), Err(InvalidJson::RepeatedKey("a".into())));
    }

    #[test]
    fn depth_count_and_size_are_limited() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        assert!(rewritten(&nested(100)).is_ok());
        assert_eq!(rewritten(&nested(101)), Err(InvalidJson::TooDeep));
        let many = format!("[{}[]]", "[],".repeat(Json::MAX_VALUES - 1));
        assert_eq!(rewritten(&many), Err(InvalidJson::TooMany));
        assert_eq!(rewritten(&"1".repeat(Json::MAX_BYTES + 1)), Err(InvalidJson::TooLarge));
    }

    proptest! {
        #[test]
        fn any_text_comes_back(text in "(?s).*") {
            let value = Json::Text(text.into());
            let written = value.to_string();
            prop_assert_eq!(Json::parse(written.as_bytes()), Ok(value));
        }

        #[test]
        fn what_is_read_is_read_again_from_its_own_text(text in r#"[\[\]{}",:\\u0-2d8eé.-]{0,12}"#) {
            if let Ok(written) = rewritten(&text) {
                prop_assert_eq!(rewritten(&written), Ok(written));
            }
        }
    }
}
