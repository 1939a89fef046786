//! Reads the members of a JSON object one at a time, so that each error can have Piston's words.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::http::{Error, Result, json};

/// A refusal whose cause starts with this is one that Piston gives as a `stack`.
pub const MALFORMED: &str = "the body is not valid JSON";
/// The longest name of a language, and the longest version selector.
pub const MAX_NAME_BYTES: usize = 256;

/// An object's members. Null counts as absent, and the last of a name wins.
#[derive(Default)]
pub struct Fields<'a>(BTreeMap<String, &'a RawValue>);

impl<'a> Fields<'a> {
    /// An empty body, like any value that is not an object, has no fields.
    pub fn of_body(body: &'a [u8]) -> Result<Self> {
        if body.is_empty() {
            Ok(Self::default())
        } else {
            Self::of(json::parse(body).map_err(malformed)?)
        }
    }

    pub fn of(value: &'a RawValue) -> Result<Self> {
        Ok(Self(open(value, '{')?.unwrap_or_default()))
    }

    pub fn get(&self, name: &str) -> Option<&'a RawValue> {
        self.0.get(name).copied().filter(|value| value.get() != "null")
    }

    /// Reads a field that may be absent. `kind` follows "must be" in the error.
    pub fn optional<T: Deserialize<'a>>(&self, name: &str, kind: &str) -> Result<Option<T>> {
        let value = self.get(name).map(|value| serde_json::from_str(value.get())).transpose();
        value.map_err(|_| Error::bad_request(format!("If specified, {name} must be {kind}")))
    }

    /// Gives `None` unless the field is a string.
    pub fn text(&self, name: &str) -> Result<Option<String>> {
        self.get(name).map_or(Ok(None), |value| open(value, '"'))
    }

    /// Reads `language` and `version`, which every request has.
    pub fn language_and_version(&self) -> Result<(String, String)> {
        let required = |name| match self.text(name)?.unwrap_or_default() {
            text if text.is_empty() => {
                Err(Error::bad_request(format!("{name} is required as a string")))
            }
            text if text.len() > MAX_NAME_BYTES => {
                Err(Error::bad_request(format!("{name} is longer than {MAX_NAME_BYTES} bytes")))
            }
            text => Ok(text),
        };
        Ok((required("language")?, required("version")?))
    }

    /// Gives `None` unless the field is an array.
    pub fn items(&self, name: &str, most: usize) -> Result<Option<Vec<&'a RawValue>>> {
        let items: Option<Vec<_>> = self.get(name).map_or(Ok(None), |value| open(value, '['))?;
        if items.as_ref().is_some_and(|items| items.len() > most) {
            return Err(Error::bad_request(format!("{name} cannot have more than {most} items")));
        }
        Ok(items)
    }
}

/// Reads the value if it is of the kind whose JSON begins with `first`.
pub fn open<'a, T: Deserialize<'a>>(value: &'a RawValue, first: char) -> Result<Option<T>> {
    let json = Some(value.get()).filter(|json| json.starts_with(first));
    json.map(serde_json::from_str).transpose().map_err(malformed)
}

fn malformed(error: impl Display) -> Error {
    Error::bad_request(format!("{MALFORMED}: {error}"))
}
