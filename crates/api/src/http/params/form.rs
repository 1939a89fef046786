//! Reads forms, whose names may nest: `submissions[][stdin]` or `submissions[0][stdin]`.

use std::convert::Infallible;

use bytes::Bytes;
use futures_util::{FutureExt, stream};
use percent_encoding::percent_decode;

use super::{Params, Value};
use crate::http::json::{MAX_DEPTH, MAX_VALUES, Malformed};

/// Reads a query string or a URL-encoded body. Values are bytes, and need not be UTF-8.
pub fn parse(text: &[u8]) -> Result<Params, Malformed> {
    let mut form = Form::default();
    for pair in text.split(|byte| *byte == b'&').filter(|pair| !pair.is_empty()) {
        let mut halves = pair.splitn(2, |byte| *byte == b'=').map(unescape);
        let name = halves.next().unwrap_or_default();
        let value = halves.next().map_or(Value::Null, |value| Value::Text(value.into()));
        form.add(&String::from_utf8_lossy(&name), value)?;
    }
    Ok(form.params)
}

fn unescape(text: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(text.len());
    for word in text.split(|byte| *byte == b'+') {
        plain.extend(percent_decode(word).chain([b' ']));
    }
    plain.pop();
    plain
}

pub fn parse_multipart(content_type: &str, body: &Bytes) -> Result<Params, Malformed> {
    let invalid = |error: multer::Error| Malformed::Multipart(error.to_string());
    let boundary = multer::parse_boundary(content_type).map_err(invalid)?;
    let mut parts =
        multer::Multipart::new(stream::iter([Ok::<_, Infallible>(body.clone())]), boundary);
    let read = async {
        let mut form = Form::default();
        while let Some(part) = parts.next_field().await.map_err(invalid)? {
            let name = part.name().unwrap_or_default().to_owned();
            form.add(&name, Value::Text(part.bytes().await.map_err(invalid)?))?;
        }
        Ok(form.params)
    };
    // The whole body is at hand, so there is nothing to wait for.
    read.now_or_never().unwrap_or_else(|| Err(invalid(multer::Error::IncompleteStream)))
}

#[derive(Default)]
struct Form {
    params: Params,
    values: usize,
}

impl Form {
    fn add(&mut self, name: &str, value: Value) -> Result<(), Malformed> {
        let nested = name.strip_suffix(']').and_then(|name| name.split_once('['));
        let (head, path): (_, Vec<_>) = match nested {
            Some((head, path)) => (head, path.split("][").take(MAX_DEPTH).collect()),
            None => (name, Vec::new()),
        };
        if path.len() >= MAX_DEPTH {
            return Err(Malformed::TooDeep);
        }
        self.values += 1 + path.len();
        if self.values > MAX_VALUES {
            return Err(Malformed::TooMany);
        }
        let top = self.params.0.entry(head.to_owned()).or_insert(Value::Null);
        put(top, &path, value);
        Ok(())
    }
}

/// Puts `value` at `path` below `place`, replacing whatever has another shape.
fn put(place: &mut Value, path: &[&str], value: Value) {
    let Some((step, rest)) = path.split_first() else {
        *place = value;
        return;
    };
    let index = step.parse::<usize>().ok();
    let is_item = step.is_empty() || index.is_some();
    match place {
        Value::List(items) if is_item => {
            // `[]` goes on with the last item until a name repeats.
            let last = items.len().checked_sub(1).filter(|last| has_room(&items[*last], rest));
            let index = index.or(last).unwrap_or(usize::MAX).min(items.len());
            if index == items.len() {
                items.push(Value::Null);
            }
            put(&mut items[index], rest, value);
        }
        Value::Object(params) if !is_item => {
            put(params.0.entry((*step).to_owned()).or_insert(Value::Null), rest, value);
        }
        _ => {
            *place =
                if is_item { Value::List(Vec::new()) } else { Value::Object(Params::default()) };
            put(place, path, value);
        }
    }
}

fn has_room(item: &Value, path: &[&str]) -> bool {
    match (item, path) {
        (Value::Object(params), [name, rest @ ..]) if !name.is_empty() => {
            params.0.get(*name).is_none_or(|member| has_room(member, rest))
        }
        (Value::List(_), ["", ..]) => true,
        _ => false,
    }
}
