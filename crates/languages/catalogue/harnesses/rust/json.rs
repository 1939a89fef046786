//! Reads the judge's JSON, which is valid and has no white space, and writes the answers.

use std::fmt::{Display, Write};
use std::str::Chars;

use crate::give_up;

pub enum Value {
    Null,
    Bool(bool),
    Number(String),
    Text(String),
    /// A key is text that may also be read as a number.
    Key(String),
    List(Vec<Value>),
    /// The keys and the values come in turn.
    Object(Vec<Value>),
}

impl Value {
    pub(crate) fn parse(line: &str) -> Self {
        Self::read(&mut line.chars())
    }

    fn read(rest: &mut Chars) -> Self {
        let whole = rest.as_str();
        match rest.next() {
            Some('"') => {
                let text = read_text(rest);
                if rest.as_str().starts_with(':') {
                    Self::Key(text)
                } else {
                    Self::Text(text)
                }
            }
            Some(bracket @ ('[' | '{')) => {
                let mut items = Vec::new();
                while !rest.as_str().starts_with([']', '}']) {
                    if !items.is_empty() {
                        rest.next();
                    }
                    items.push(Self::read(rest));
                }
                rest.next();
                if bracket == '[' {
                    Self::List(items)
                } else {
                    Self::Object(items)
                }
            }
            _ => {
                let (word, after) = whole.split_at(whole.find([',', ']', '}']).unwrap_or(0));
                *rest = after.chars();
                match word {
                    "null" => Self::Null,
                    "true" | "false" => Self::Bool(word == "true"),
                    _ => Self::Number(word.to_owned()),
                }
            }
        }
    }

    pub(crate) fn text(&self) -> &str {
        match self {
            Self::Number(text) | Self::Text(text) | Self::Key(text) => text,
            _ => "",
        }
    }

    pub(crate) fn member(&self, name: &str) -> &Self {
        let items = if let Self::Object(items) = self { &items[..] } else { &[] };
        items.chunks(2).find(|pair| pair[0].text() == name).map_or(&Self::Null, |pair| &pair[1])
    }

    pub(crate) fn items(&self) -> &[Self] {
        if let Self::List(items) = self {
            items
        } else {
            self.misfit("an array")
        }
    }

    pub(crate) fn into_items(self) -> Vec<Self> {
        if let Self::List(items) = self {
            items
        } else {
            self.misfit("an array")
        }
    }

    pub(crate) fn misfit(&self, wanted: &str) -> ! {
        let found = match self {
            Self::Null => "null",
            Self::Bool(_) => "a bool",
            Self::Number(text) => text,
            Self::Text(_) | Self::Key(_) => "a string",
            Self::List(_) => "an array",
            Self::Object(_) => "an object",
        };
        give_up(&format!("?it takes {wanted} where it is given {found}"))
    }
}

fn read_text(rest: &mut Chars) -> String {
    let mut text = String::new();
    while let Some(next) = rest.next().filter(|next| *next != '"') {
        text.push(match (next == '\\').then(|| rest.next()).flatten() {
            None => next,
            Some('n') => '\n',
            Some('u') => {
                u8::from_str_radix(&String::from_iter(rest.take(4)), 16).unwrap_or(0).into()
            }
            Some(other) => other,
        });
    }
    text
}

/// Each value is written with a comma after it, which [`Self::close`] takes back.
pub struct Output(pub(crate) String);

impl Output {
    pub(crate) fn word(&mut self, word: &dyn Display) {
        let _ = write!(self.0, "{word},");
    }

    pub(crate) fn text(&mut self, text: &str) {
        self.0.push('"');
        for next in text.chars() {
            match next {
                '"' | '\\' | '\0'..='\x1f' => drop(write!(self.0, "\\u{:04x}", u32::from(next))),
                _ => self.0.push(next),
            }
        }
        self.0.push_str("\",");
    }

    pub fn open(&mut self, bracket: char) {
        self.0.push(bracket);
    }

    pub fn close(&mut self, bracket: char) {
        self.0.truncate(self.0.trim_end_matches(',').len());
        self.0.extend([bracket, ',']);
    }

    /// Makes a key of the value that was written from `start` on.
    pub(crate) fn end_key(&mut self, start: usize) {
        self.0.pop();
        match self.0.as_bytes()[start] {
            b'[' | b'{' => give_up("!holds an array as a key, which JSON cannot"),
            b'"' => {}
            _ => {
                self.0.insert(start, '"');
                self.0.push('"');
            }
        }
        self.0.push(':');
    }
}
