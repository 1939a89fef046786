//! Makes the JSON of requests.

use serde_json::{Value, json};

pub fn bash(source: &str) -> Value {
    json!({ "language_id": 46, "source_code": source })
}

/// `base` with the fields of `more`.
pub fn with(mut base: Value, mut more: Value) -> Value {
    base.as_object_mut().unwrap().append(more.as_object_mut().unwrap());
    base
}

pub fn with_field(mut base: Value, key: &str, value: impl Into<Value>) -> Value {
    base[key] = value.into();
    base
}
