//! The one reader of a caller's JSON. It bounds the depth and the number of values.

use std::ops::Range;

use gavel_core::{BYTE_ORDER_MARK, shortened};
use serde::{Deserialize, Deserializer};

pub const MAX_DEPTH: usize = 16;
/// A value costs far more memory than its few bytes of text, so their number is limited too.
pub const MAX_VALUES: usize = 250_000;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    #[error("the request's values are nested more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("the request has more than {MAX_VALUES} values")]
    TooMany,
    #[error("the request's body is not UTF-8; convert it, or send the texts as Base64")]
    NotUtf8,
    #[error("{0}")]
    Json(String),
    #[error("the request's body is not valid multipart data: {0}")]
    Multipart(String),
}

pub fn parse<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T, Malformed> {
    parse_except(json, &[])
}

/// Parses for a `T` that keeps the arrays and objects under the keys `kept_whole` as text. Their
/// content is then no cost, and is left to limits of its own.
pub fn parse_except<'a, T: Deserialize<'a>>(
    json: &'a [u8],
    kept_whole: &[&str],
) -> Result<T, Malformed> {
    let json = json.strip_prefix(BYTE_ORDER_MARK).unwrap_or(json);
    let text = str::from_utf8(json).map_err(|_| Malformed::NotUtf8)?;
    check_shape(json, kept_whole)?;
    let mut reader = serde_json::Deserializer::from_str(text);
    let parsed = read(&mut reader).map_err(Malformed::Json)?;
    reader.end().map(|()| parsed).map_err(|error| Malformed::Json(error.to_string()))
}

/// Reads a `T` from JSON that is already parsed or bounded. An error names the field.
pub fn read<'a, T: Deserialize<'a>>(from: impl Deserializer<'a>) -> Result<T, String> {
    serde_path_to_error::deserialize(from).map_err(|error| quoted(&error.to_string()).to_owned())
}

/// As much of a caller's own text as an error may quote.
pub fn quoted(text: &str) -> &str {
    shortened(text, 300)
}

/// Applies the limits in one pass, before anything is allocated.
fn check_shape(text: &[u8], kept_whole: &[&str]) -> Result<(), Malformed> {
    let (mut depth, mut values, mut in_string) = (0_usize, 0, false);
    // These are the last string, and the number of open brackets in a value that is kept whole.
    let (mut string, mut uncounted) = (0..0, 0_usize);
    let follows_kept_key = |key: &Range<usize>, at| {
        kept_whole.iter().any(|kept| text.get(key.clone()) == Some(kept.as_bytes()))
            && text.get(key.end + 1..at).is_some_and(|between| between.trim_ascii() == b":")
    };
    let mut bytes = text.iter().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match (byte, in_string) {
            (b'"', false) => (in_string, string.start) = (true, at + 1),
            (b'"', true) => (in_string, string.end) = (false, at),
            (b'\\', true) => _ = bytes.next(),
            (b'[' | b'{', false) if uncounted > 0 || follows_kept_key(&string, at) => {
                uncounted += 1
            }
            (b']' | b'}', false) if uncounted > 0 => (uncounted, string) = (uncounted - 1, 0..0),
            (b'[' | b'{', false) => (depth, values, string) = (depth + 1, values + 1, 0..0),
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            (b',', false) if uncounted == 0 => values += 1,
            _ => continue,
        }
        if depth > MAX_DEPTH {
            return Err(Malformed::TooDeep);
        }
        if values > MAX_VALUES {
            return Err(Malformed::TooMany);
        }
    }
    Ok(())
}
