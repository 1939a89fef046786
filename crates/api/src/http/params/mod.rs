//! A request's parameters, which may come as JSON, a form, multipart data or a query string.

pub mod coerce;
mod form;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use bytes::Bytes;
use gavel_core::Json;
use serde::Deserialize;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use crate::http::json::{self, Malformed};

/// These are the rough sizes in memory of a value, and of one node of a `BTreeMap`.
const VALUE_BYTES: usize = 64;
const OBJECT_BYTES: usize = 700;
const LARGE_BODY: usize = 1 << 20;
/// A function's values can be far larger and deeper than the rest of a request.
const KEPT_WHOLE: [&str; 3] = ["arguments", "calls", "expected"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Null,
    Bool(bool),
    /// A number stays as it was written, since an integer given for text may have any number of digits.
    Number(String),
    Text(Bytes),
    List(Vec<Value>),
    Object(Params),
    /// The text of an array or an object that a function takes or returns.
    Json(Bytes),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Params(BTreeMap<String, Value>);

impl Params {
    pub fn from_query(query: &str) -> Result<Self, Malformed> {
        form::parse(query.as_bytes())
    }

    /// Reads JSON whatever the content type says: `curl -d` calls everything a form.
    pub fn from_body(content_type: &str, body: &Bytes) -> Result<Self, Malformed> {
        let media_type = content_type.split(';').next().unwrap_or_default();
        match media_type.trim().to_ascii_lowercase().as_str() {
            _ if body.trim_ascii().is_empty() => Ok(Self::default()),
            _ if looks_like_json(body) => Self::from_json(body),
            media_type if media_type.contains("json") => Self::from_json(body),
            "multipart/form-data" => form::parse_multipart(content_type, body),
            "application/x-www-form-urlencoded" | "" => form::parse(body),
            _ => Ok(Self::default()),
        }
    }

    /// JSON that is not an object has no parameters.
    pub fn from_json(body: &Bytes) -> Result<Self, Malformed> {
        let Value::Object(params) = Value::from_json(body)? else { return Ok(Self::default()) };
        Ok(params)
    }

    /// These parameters, with `others` in the place of any that have the same name.
    pub fn overridden_by(mut self, mut others: Self) -> Self {
        self.0.append(&mut others.0);
        self
    }

    pub fn get(&self, name: &str) -> &Value {
        self.0.get(name).unwrap_or(&Value::Null)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// A parameter's bytes, if it is text or a number.
    pub fn bytes(&self, name: &str) -> Option<&[u8]> {
        match self.get(name) {
            Value::Text(text) => Some(text),
            Value::Number(digits) => Some(digits.as_bytes()),
            _ => None,
        }
    }

    /// Roughly the memory that these take beyond their text, which can be far more than the text.
    pub fn overhead(&self) -> usize {
        OBJECT_BYTES + self.0.values().map(Value::overhead).sum::<usize>()
    }

    /// The memory that it takes to check a function's values, which are parsed one case at a time.
    pub fn room_to_check(&self) -> usize {
        self.0.values().map(Value::room_to_check).max().unwrap_or(0)
    }

    /// Feeds all but the `ignored` parameters to `digest`, whatever their order and spacing were.
    ///
    /// Digests are stored, so this must give the same bytes in every version.
    pub fn digest(&self, ignored: &[&str], digest: &mut Sha256) {
        for (name, value) in self.0.iter().filter(|(name, _)| !ignored.contains(&name.as_str())) {
            feed(digest, b'k', name.as_bytes());
            value.digest(digest);
        }
        feed(digest, b'}', &[]);
    }
}

impl Value {
    pub fn from_json(body: &Bytes) -> Result<Self, Malformed> {
        Self::from_raw(json::parse_except(body, &KEPT_WHOLE)?, body)
    }

    /// A string with no escapes stays in the body's own buffer, unless it is so small a part that it
    /// would keep a large buffer from being freed.
    fn from_raw(raw: &RawValue, body: &Bytes) -> Result<Self, Malformed> {
        Ok(match raw.get().as_bytes() {
            b"null" => Self::Null,
            word @ (b"true" | b"false") => Self::Bool(word == b"true"),
            [b'"', plain @ .., b'"'] if !plain.contains(&b'\\') => {
                let is_small = body.len() > LARGE_BODY && plain.len() < body.len() / 2;
                Self::Text(if is_small { plain.to_vec().into() } else { body.slice_ref(plain) })
            }
            [b'"', ..] => Self::Text(open::<String>(raw)?.into()),
            [b'[', ..] => {
                let items = open::<Vec<&RawValue>>(raw)?.into_iter();
                Self::List(items.map(|item| Self::from_raw(item, body)).collect::<Result<_, _>>()?)
            }
            [b'{', ..] => {
                let members = open::<BTreeMap<String, &RawValue>>(raw)?.into_iter();
                let members = members.map(|(name, value)| match value.get().as_bytes() {
                    whole @ [b'[' | b'{', ..] if KEPT_WHOLE.contains(&name.as_str()) => {
                        Ok((name, Self::Json(body.slice_ref(whole))))
                    }
                    _ => Ok((name, Self::from_raw(value, body)?)),
                });
                Self::Object(Params(members.collect::<Result<_, _>>()?))
            }
            _ => Self::Number(raw.get().to_owned()),
        })
    }

    fn overhead(&self) -> usize {
        VALUE_BYTES
            + match self {
                Self::List(items) => items.iter().map(Self::overhead).sum(),
                Self::Object(params) => params.overhead(),
                _ => 0,
            }
    }

    fn room_to_check(&self) -> usize {
        match self {
            Self::List(items) => items.iter().map(Self::room_to_check).max().unwrap_or(0),
            Self::Object(params) => params.room_to_check(),
            // A value takes at least two bytes of text.
            Self::Json(text) => VALUE_BYTES * (text.len() / 2).min(Json::MAX_VALUES),
            _ => 0,
        }
    }

    fn digest(&self, digest: &mut Sha256) {
        match self {
            Self::Null => feed(digest, b'-', &[]),
            Self::Bool(flag) => feed(digest, b'b', &[u8::from(*flag)]),
            Self::Number(digits) => feed(digest, b'n', digits.as_bytes()),
            Self::Text(text) => feed(digest, b't', text),
            Self::List(items) => {
                feed(digest, b'[', &(items.len() as u64).to_be_bytes());
                items.iter().for_each(|item| item.digest(digest));
            }
            Self::Object(params) => params.digest(&[], digest),
            Self::Json(text) => feed(digest, b'j', text),
        }
    }
}

/// A form's first name has no brace, so JSON behind a quote or a comment is known too.
fn looks_like_json(body: &[u8]) -> bool {
    body.iter().find(|byte| b"{=&".contains(byte)) == Some(&b'{')
        || body.trim_ascii_start().starts_with(b"[")
}

fn open<'a, T: Deserialize<'a>>(raw: &'a RawValue) -> Result<T, Malformed> {
    // The syntax has been checked, so only this can still go wrong.
    serde_json::from_str(raw.get())
        .map_err(|_| Malformed::Json("a string holds half of a surrogate pair".to_owned()))
}

fn feed(digest: &mut Sha256, tag: u8, bytes: &[u8]) {
    digest.update([tag]);
    digest.update((bytes.len() as u64).to_be_bytes());
    digest.update(bytes);
}
