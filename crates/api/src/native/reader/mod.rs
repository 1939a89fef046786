//! Reads the structured attributes that submissions and stored problems share.
//!
//! A reading stops at the first thing that is wrong, and its complaint says where that is. Unknown
//! keys are refused: a misspelt `expected_output` would otherwise let every program pass.

mod cases;
mod files;
pub mod function;
mod jury;
mod language;
mod object;
mod suite;
#[cfg(test)]
mod tests;

use bytes::Bytes;
use gavel_core::{Labels, is_identifier};
use gavel_service::{AvailableLanguages, Policy};

pub use self::cases::{MAX_AMOUNT, MAX_NAME_LENGTH};
pub use self::files::{MAX_PATTERN_LENGTH, MAX_PATTERNS, patterns};
pub use self::jury::PROTOCOLS;
pub use self::language::language_field;
pub use self::object::Object;
pub use self::suite::NOT_WITH_SUITE;
use crate::http::params::{Value, coerce};

/// The most characters in compiler options, and in command line arguments.
pub const MAX_OPTIONS_LENGTH: usize = 512;
pub const MAX_ID_LENGTH: usize = 128;

/// A value, or what is wrong with it, worded to follow its name.
pub type Reading<T> = Result<T, String>;

pub struct Reader<'a> {
    pub policy: &'a Policy,
    pub languages: &'a AvailableLanguages,
    /// Whether sources, inputs and expected outputs are in Base64.
    pub base64: bool,
}

impl Reader<'_> {
    pub fn text(&self, value: &Value) -> Result<Option<Bytes>, coerce::Complaint> {
        if self.base64 { coerce::base64(value) } else { coerce::text(value) }
    }
}

/// Reads text of at most `most` characters.
pub fn short_text(value: &Value, most: usize) -> Reading<Option<String>> {
    match coerce::string(value)? {
        Some(text) if text.chars().nth(most).is_some() => {
            Err(format!("is too long (maximum is {most} characters)"))
        }
        text => Ok(text),
    }
}

/// A problem's id goes into paths and logs as it is, so it has only characters that are safe there.
pub fn problem_id(sent: &[u8]) -> Option<String> {
    let is_valid = is_identifier(sent, MAX_ID_LENGTH);
    is_valid.then(|| String::from_utf8_lossy(sent).into_owned())
}

/// A label that is null counts as absent.
pub fn labels(value: &Value) -> Reading<Labels> {
    let Value::Object(sent) = value else { return Err("must be an object".to_owned()) };
    let mut labels = Labels::default();
    for name in sent.names() {
        let refuse = |cause: String| format!("at {:?}: {cause}", coerce::excerpt(name.as_bytes()));
        if let Some(text) = coerce::string(sent.get(name)).map_err(|it| refuse(it.to_owned()))? {
            labels.insert(name, &text).map_err(|it| refuse(it.to_string()))?;
        }
    }
    Ok(labels)
}

/// Reads a number. Anything else that is not null is an error.
pub fn number(value: &Value) -> Reading<Option<f64>> {
    Ok(coerce::number(scalar(value)?)?)
}

pub fn boolean(value: &Value) -> Reading<Option<bool>> {
    Ok(coerce::boolean(scalar(value)?)?)
}

fn scalar(value: &Value) -> Reading<&Value> {
    match value {
        Value::List(_) | Value::Object(_) => Err("must not be an array or an object".to_owned()),
        _ => Ok(value),
    }
}

pub fn list<T>(value: &Value, most: usize, read: impl Fn(&Value) -> Reading<T>) -> Reading<Vec<T>> {
    let Value::List(items) = value else { return Err("must be an array".to_owned()) };
    if items.len() > most {
        return Err(too_many(most));
    }
    let items = items.iter().enumerate();
    items.map(|(index, item)| read(item).map_err(|cause| in_item(index, &cause))).collect()
}

pub fn too_many(most: usize) -> String {
    format!("has too many items (maximum is {most})")
}

pub fn in_item(index: usize, complaint: &str) -> String {
    format!("at index {index}: {complaint}")
}
