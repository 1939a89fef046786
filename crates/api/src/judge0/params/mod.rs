//! A request's parameters, which may come as JSON, a form, multipart data or a query string.

mod form;
mod json;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use bytes::Bytes;
use sha2::{Digest, Sha256};

/// How deep lists and objects may nest.
const MAX_DEPTH: usize = 16;
/// A value costs far more memory than its few bytes of text, so their number is limited too.
const MAX_VALUES: usize = 250_000;
const VALUE_BYTES: usize = 64;
/// One node of a `BTreeMap`.
const OBJECT_BYTES: usize = 700;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    #[error("the request's values are nested more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("the request has more than {MAX_VALUES} values")]
    TooMany,
    #[error("the request's body is not UTF-8; convert it, or send the texts as Base64")]
    NotUtf8,
    #[error("the request's body is not valid JSON: {0}")]
    Json(String),
    #[error("the request's body is not valid multipart data: {0}")]
    Multipart(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    Null,
    Bool(bool),
    /// As written, since an integer given for text may have any number of digits.
    Number(String),
    Text(Bytes),
    List(Vec<Value>),
    Object(Params),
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
            _ if json::is_meant(body) => json::parse(body),
            media_type if media_type.contains("json") => json::parse(body),
            "multipart/form-data" => form::parse_multipart(content_type, body),
            "application/x-www-form-urlencoded" | "" => form::parse(body),
            _ => Ok(Self::default()),
        }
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
    fn overhead(&self) -> usize {
        VALUE_BYTES
            + match self {
                Self::List(items) => items.iter().map(Self::overhead).sum(),
                Self::Object(params) => params.overhead(),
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
        }
    }
}

fn feed(digest: &mut Sha256, tag: u8, bytes: &[u8]) {
    digest.update([tag]);
    digest.update((bytes.len() as u64).to_be_bytes());
    digest.update(bytes);
}
