//! Reads the structured attributes that submissions and stored problems share.
//!
//! A reading stops at the first thing that is wrong, and its complaint says where that is. Unknown
//! keys are refused: a misspelt `expected_output` would otherwise let every program pass.

mod cases;
mod files;
mod jury;
mod language;
mod object;
#[cfg(test)]
mod tests;

use bytes::Bytes;
use gavel_core::split_words;

pub use self::cases::{MAX_AMOUNT, MAX_NAME_LENGTH};
pub use self::files::{MAX_PATTERN_LENGTH, MAX_PATTERNS, patterns};
pub use self::jury::PROTOCOLS;
pub use self::language::language_field;
pub use self::object::Object;
use super::coerce;
use super::params::Value;
use crate::Config;
use crate::languages::Offer;

/// In characters, for compiler options and command line arguments.
pub const MAX_OPTIONS_LENGTH: usize = 512;

/// A value, or what is wrong with it, worded to follow its name.
pub type Reading<T> = Result<T, String>;

pub struct Reader<'a> {
    pub config: &'a Config,
    pub offer: &'a Offer,
    /// Whether sources, inputs and expected outputs are in Base64.
    pub base64: bool,
}

impl Reader<'_> {
    fn text(&self, value: &Value) -> Result<Option<Bytes>, coerce::Complaint> {
        if self.base64 { coerce::base64(value) } else { coerce::text(value) }
    }
}

/// Text of at most `most` characters.
pub fn short_text(value: &Value, most: usize) -> Reading<Option<String>> {
    match coerce::string(value)? {
        Some(text) if text.chars().nth(most).is_some() => {
            Err(format!("is too long (maximum is {most} characters)"))
        }
        text => Ok(text),
    }
}

/// Text that will be split into words.
fn words(value: &Value, is_allowed: bool) -> Reading<Option<String>> {
    let Some(text) = short_text(value, MAX_OPTIONS_LENGTH)? else { return Ok(None) };
    if !split_words(&text).map_err(|error| error.to_string())?.is_empty() && !is_allowed {
        return Err("is not allowed on this server".to_owned());
    }
    Ok(Some(text))
}

/// A number, where anything else that is not null is an error.
pub fn number(value: &Value) -> Reading<Option<f64>> {
    Ok(coerce::number(scalar(value)?)?)
}

fn boolean(value: &Value) -> Reading<Option<bool>> {
    Ok(coerce::boolean(scalar(value)?)?)
}

fn scalar(value: &Value) -> Reading<&Value> {
    match value {
        Value::List(_) | Value::Object(_) => Err("must not be an array or an object".to_owned()),
        _ => Ok(value),
    }
}

fn list<T>(value: &Value, most: usize, read: impl Fn(&Value) -> Reading<T>) -> Reading<Vec<T>> {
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
