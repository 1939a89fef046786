//! Reads a JSON body. A string with no escapes stays in the body's own buffer, unless it is so
//! small a part that it would keep a large buffer from being freed.

use std::borrow::Cow;
use std::collections::BTreeMap;

use bytes::Bytes;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{MAX_DEPTH, MAX_VALUES, Malformed, Params, Value};

const LARGE_BODY: usize = 1 << 20;

/// A form's first name has no brace, so JSON behind a quote or a comment is known too.
pub fn is_meant(body: &[u8]) -> bool {
    encoding_rs::Encoding::for_bom(body).is_some()
        || body.iter().find(|byte| b"{=&".contains(byte)) == Some(&b'{')
        || body.trim_ascii_start().starts_with(b"[")
}

/// JSON that is no object has no parameters.
pub fn parse(body: &Bytes) -> Result<Params, Malformed> {
    let text = match encoding_rs::UTF_8.decode(body) {
        (_, _, true) => return Err(Malformed::NotUtf8),
        (Cow::Borrowed(text), ..) => body.slice_ref(text.as_bytes()),
        (Cow::Owned(text), ..) => text.into(),
    };
    check_shape(&text)?;
    let document = serde_json::from_slice(&text).map_err(invalid)?;
    match convert(document, &text)? {
        Value::Object(params) => Ok(params),
        _ => Ok(Params::default()),
    }
}

/// Applies the limits in one pass, before anything is allocated.
fn check_shape(text: &[u8]) -> Result<(), Malformed> {
    let (mut depth, mut values, mut in_string) = (0_usize, 0, false);
    let mut bytes = text.iter();
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => _ = bytes.next(),
            (b'[' | b'{', false) => (depth, values) = (depth + 1, values + 1),
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            (b',', false) => values += 1,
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

fn convert(raw: &RawValue, body: &Bytes) -> Result<Value, Malformed> {
    Ok(match raw.get().as_bytes() {
        b"null" => Value::Null,
        b"true" => Value::Bool(true),
        b"false" => Value::Bool(false),
        [b'"', plain @ .., b'"'] if !plain.contains(&b'\\') => {
            let is_small_part = body.len() > LARGE_BODY && plain.len() < body.len() / 2;
            Value::Text(if is_small_part {
                Bytes::copy_from_slice(plain)
            } else {
                body.slice_ref(plain)
            })
        }
        [b'"', ..] => Value::Text(open::<String>(raw)?.into()),
        [b'[', ..] => {
            let items = open::<Vec<&RawValue>>(raw)?.into_iter().map(|item| convert(item, body));
            Value::List(items.collect::<Result<_, _>>()?)
        }
        [b'{', ..] => {
            let members = open::<BTreeMap<String, &RawValue>>(raw)?.into_iter();
            let members = members.map(|(name, value)| Ok((name, convert(value, body)?)));
            Value::Object(Params(members.collect::<Result<_, _>>()?))
        }
        _ => Value::Number(raw.get().to_owned()),
    })
}

fn open<'a, T: Deserialize<'a>>(raw: &'a RawValue) -> Result<T, Malformed> {
    // The syntax has been checked; only this is left to go wrong.
    serde_json::from_str(raw.get())
        .map_err(|_| Malformed::Json("a string holds half of a surrogate pair".to_owned()))
}

fn invalid(error: serde_json::Error) -> Malformed {
    Malformed::Json(error.to_string())
}
