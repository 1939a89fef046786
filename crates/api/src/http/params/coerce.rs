//! Reads a parameter as the type that it should have. `None` means that it was not given.

use bytes::Bytes;
use gavel_core::abridged;

use super::Value;
use crate::http::base64;

/// What is wrong with a value, worded to follow its name.
pub type Complaint = &'static str;

pub fn text(value: &Value) -> Result<Option<Bytes>, Complaint> {
    match value {
        Value::Null => Ok(None),
        Value::Text(text) => Ok(Some(text.clone())),
        Value::Number(digits) => Ok(Some(spell(digits).into())),
        Value::Bool(_) => Err("must be text, not a boolean"),
        Value::List(_) => Err("must be text, not an array"),
        Value::Object(_) | Value::Json(_) => Err("must be text, not an object"),
    }
}

/// An integer keeps all its digits; any other number takes its shortest form, `4.5` or `1000.0`.
fn spell(digits: &str) -> String {
    match digits.parse::<f64>() {
        Ok(number) if number.is_finite() && digits.contains(['.', 'e', 'E']) => {
            format!("{number:?}")
        }
        _ => digits.to_owned(),
    }
}

pub fn base64(value: &Value) -> Result<Option<Bytes>, Complaint> {
    if let Value::Number(_) = value {
        return Err("must be Base64 text, not a number");
    }
    let decode = |text: Bytes| base64::decode(&text).map(Bytes::from).ok_or("is not valid Base64");
    text(value)?.map(decode).transpose()
}

/// Reads text that is handed to a program or a database, neither of which takes a NUL.
pub fn string(value: &Value) -> Result<Option<String>, Complaint> {
    let Some(text) = text(value)? else { return Ok(None) };
    if text.contains(&0) {
        return Err("can't contain a NUL character");
    }
    String::from_utf8(text.into()).map(Some).map_err(|_| "is not valid UTF-8")
}

pub fn number(value: &Value) -> Result<Option<f64>, Complaint> {
    let Some(word) = word(value) else { return Ok(None) };
    let number = str::from_utf8(word).ok().and_then(|word| word.parse::<f64>().ok());
    number.filter(|number| number.is_finite()).map(Some).ok_or("is not a number")
}

pub fn boolean(value: &Value) -> Result<Option<bool>, Complaint> {
    let Some(word) = word(value) else { return Ok(None) };
    let is_any_of =
        |words: [&str; 6]| words.iter().any(|it| word.eq_ignore_ascii_case(it.as_bytes()));
    if is_any_of(["true", "t", "1", "yes", "y", "on"]) {
        Ok(Some(true))
    } else if is_any_of(["false", "f", "0", "no", "n", "off"]) {
        Ok(Some(false))
    } else {
        Err("must be true or false")
    }
}

/// A scalar as it was written, trimmed. Blank text, arrays and objects count as not given.
pub fn word(value: &Value) -> Option<&[u8]> {
    match value {
        Value::Bool(true) => Some(b"true"),
        Value::Bool(false) => Some(b"false"),
        Value::Number(digits) => Some(digits.as_bytes()),
        Value::Text(text) => Some(text.trim_ascii()).filter(|word| !word.is_empty()),
        Value::Null | Value::List(_) | Value::Object(_) | Value::Json(_) => None,
    }
}

/// The integer that `text` starts with, else 0. Pages and the ids in paths are read this way.
pub fn leading_integer(text: &[u8]) -> i64 {
    let (sign, digits) = match text.trim_ascii_start() {
        [b'-', digits @ ..] => (-1, digits),
        [b'+', digits @ ..] | digits => (1, digits),
    };
    let digits = digits.iter().take_while(|byte| byte.is_ascii_digit());
    sign * digits
        .fold(0_i64, |sum, digit| sum.saturating_mul(10).saturating_add((digit - b'0').into()))
}

/// The trimmed items of a comma-separated list, without the empty ones at its end.
pub fn items(list: &str) -> impl Iterator<Item = &str> {
    let list = list.trim_end_matches(|it: char| it == ',' || it.is_whitespace());
    list.split_terminator(',').map(str::trim)
}

/// The start of something that a caller sent, short enough to quote in an error.
pub fn excerpt(sent: &[u8]) -> String {
    const CHARACTERS: usize = 60;
    let start = String::from_utf8_lossy(&sent[..sent.len().min(4 * CHARACTERS + 1)]);
    abridged(&start, CHARACTERS)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sent(text: &'static str) -> Value {
        Value::Text(text.into())
    }

    #[test]
    fn a_number_given_for_text_loses_no_digit() {
        let spelt = |digits: &str| text(&Value::Number(digits.to_owned())).unwrap().unwrap();
        assert_eq!(spelt("15511210043330985984000000"), "15511210043330985984000000");
        assert_eq!(spelt("4.50"), "4.5");
        assert_eq!(spelt("1e3"), "1000.0");
        assert_eq!(spelt("1e999"), "1e999");
    }

    #[test]
    fn only_finite_decimals_are_numbers() {
        assert_eq!(number(&sent(" 1e1 ")), Ok(Some(10.0)));
        assert_eq!(number(&sent(" ")), Ok(None));
        for word in ["inf", "NaN", "1e999", "1,5", "0x10", "2s"] {
            assert_eq!(number(&sent(word)), Err("is not a number"), "{word}");
        }
    }

    #[test]
    fn lists_keep_inner_gaps_only() {
        assert_eq!(items(" a, b,,c , ,").collect::<Vec<_>>(), ["a", "b", "", "c"]);
        assert_eq!(items(",,").count(), 0);
    }

    #[test]
    fn a_huge_integer_saturates() {
        assert_eq!(leading_integer(b"99999999999999999999999x"), i64::MAX);
        assert_eq!(leading_integer(b" -3.7"), -3);
        assert_eq!(leading_integer(b"abc"), 0);
    }
}
