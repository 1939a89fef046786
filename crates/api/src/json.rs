//! Reads a caller's JSON into a type.

use serde::de::DeserializeOwned;

pub const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
/// Of a caller's own text, when an error quotes it.
const MAX_QUOTED_CHARACTERS: usize = 300;

/// An error names the field.
pub fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, String> {
    let json = json.strip_prefix(BYTE_ORDER_MARK).unwrap_or(json);
    let mut reader = serde_json::Deserializer::from_slice(json);
    let parsed = read(&mut reader)?;
    reader.end().map(|()| parsed).map_err(|error| error.to_string())
}

pub fn read<'a, T: DeserializeOwned>(from: impl serde::Deserializer<'a>) -> Result<T, String> {
    serde_path_to_error::deserialize(from).map_err(|error| quoted(&error.to_string()))
}

pub fn quoted(text: &str) -> String {
    text.chars().take(MAX_QUOTED_CHARACTERS).collect()
}
