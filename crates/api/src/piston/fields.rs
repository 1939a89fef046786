//! Reads a JSON object field by field, so that a large body never becomes a larger tree.

use std::fmt;

use serde::de::{self, DeserializeOwned, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use crate::error::{Error, Result};

/// Starts the cause of a refusal that Piston gives as a `stack`.
pub const MALFORMED: &str = "the body is not valid JSON";
/// Of a language's name or a version selector.
pub const MAX_NAME_BYTES: usize = 256;

/// The wanted fields that an object has. Null counts as absent, and the last of a name wins.
#[derive(Default)]
pub struct Fields<'a>(Vec<(String, &'a RawValue)>);

impl<'a> Fields<'a> {
    /// An empty body, like any value that is no object, has no fields.
    pub fn of_body(json: &'a [u8], is_wanted: fn(&str) -> bool) -> Result<Self> {
        let json = json.strip_prefix(crate::json::BYTE_ORDER_MARK).unwrap_or(json);
        if json.is_empty() {
            return Ok(Self::default());
        }
        Self::of(serde_json::from_slice(json).map_err(malformed)?, is_wanted)
    }

    pub fn of(value: &'a RawValue, is_wanted: fn(&str) -> bool) -> Result<Self> {
        if !value.get().starts_with('{') {
            return Ok(Self::default());
        }
        value.deserialize_map(Picker(is_wanted)).map_err(malformed)
    }

    pub fn get(&self, name: &str) -> Option<&'a RawValue> {
        let (_, value) = self.0.iter().find(|(key, _)| key == name)?;
        Some(*value).filter(|value| value.get() != "null")
    }

    /// A field that may be absent. `kind` goes on from "must be".
    pub fn optional<T: DeserializeOwned>(&self, name: &str, kind: &str) -> Result<Option<T>> {
        let value = self.get(name).map(|value| serde_json::from_str(value.get())).transpose();
        value.map_err(|_| Error::bad_request(format!("If specified, {name} must be {kind}")))
    }

    /// `None` unless the field is a string.
    pub fn text(&self, name: &str) -> Result<Option<String>> {
        self.get(name).map_or(Ok(None), text)
    }

    /// `language` and `version`, which every request has.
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

    /// `None` unless the field is an array.
    pub fn items(&self, name: &str, most: usize) -> Result<Option<Vec<&'a RawValue>>> {
        let array = self.get(name).filter(|value| value.get().starts_with('['));
        let items = array.map(|array| array.deserialize_seq(Items { most })).transpose();
        items.map_err(|_| Error::bad_request(format!("{name} cannot have more than {most} items")))
    }
}

pub fn text(value: &RawValue) -> Result<Option<String>> {
    let string = Some(value.get()).filter(|json| json.starts_with('"'));
    string.map(serde_json::from_str).transpose().map_err(malformed)
}

fn malformed(error: serde_json::Error) -> Error {
    Error::bad_request(format!("{MALFORMED}: {error}"))
}

struct Picker(fn(&str) -> bool);

impl<'a> Visitor<'a> for Picker {
    type Value = Fields<'a>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut fields: Vec<(String, _)> = Vec::new();
        while let Some(key) = object.next_key::<String>()? {
            if self.0(&key) {
                fields.retain(|(earlier, _)| *earlier != key);
                fields.push((key, object.next_value()?));
            } else {
                object.next_value::<IgnoredAny>()?;
            }
        }
        Ok(Fields(fields))
    }
}

struct Items {
    most: usize,
}

impl<'a> Visitor<'a> for Items {
    type Value = Vec<&'a RawValue>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut array: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = array.next_element()? {
            if items.len() == self.most {
                return Err(de::Error::custom("too many items"));
            }
            items.push(item);
        }
        Ok(items)
    }
}
