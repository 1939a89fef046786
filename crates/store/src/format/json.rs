//! How a type is written as JSON and read back. serde cannot derive that for another crate's types.

use std::collections::BTreeMap;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use bytes::Bytes;
use gavel_core::{
    Amount, Argument, Digest, FilePath, Kilobytes, Labels, LanguageId, Token, Type, Verbatim,
    Verdict,
};
use serde::Deserialize;
use serde_json::{Map, Value};

pub(crate) trait Stored: Sized + PartialEq {
    fn write(&self) -> Value;

    /// Returns `None` for invalid JSON. Null is read as the type's empty value, if it has one.
    fn read(json: &Value) -> Option<Self>;
}

/// A JSON object that is being written. It leaves out each field that has its default value.
#[derive(Default)]
pub(crate) struct Object(pub Map<String, Value>);

impl Object {
    pub fn with<T: Stored>(self, key: &str, value: &T) -> Self {
        self.with_unless(key, value, None)
    }

    /// Without a `default`, the type's empty value is the default.
    pub fn with_unless<T: Stored>(mut self, key: &str, value: &T, default: Option<T>) -> Self {
        if default.or_else(|| T::read(&Value::Null)).as_ref() != Some(value) {
            self.0.insert(key.to_owned(), value.write());
        }
        self
    }

    pub fn unless_empty(self) -> Option<Value> {
        (!self.0.is_empty()).then_some(Value::Object(self.0))
    }
}

/// Reads what [`Object::with`] wrote.
pub(crate) fn field<T: Stored>(object: &Value, key: &str) -> Option<T> {
    field_or(object, key, None)
}

/// Reads what [`Object::with_unless`] wrote.
pub(crate) fn field_or<T: Stored>(object: &Value, key: &str, default: Option<T>) -> Option<T> {
    match object {
        Value::Object(_) | Value::Null if object[key].is_null() && default.is_some() => default,
        Value::Object(_) | Value::Null => T::read(&object[key]),
        _ => None,
    }
}

/// Stores a struct as an object. A field is written `name`, `name = default` or `name as "key"`.
/// The fields after `except` are not stored, and are empty when they are read.
macro_rules! stored_struct {
    ($type:ident { $($field:ident $(as $key:literal)? $(= $default:expr)?),* $(,)? }
        $(except { $($other:ident),* })?
    ) => {
        impl $crate::format::Stored for $type {
            fn write(&self) -> serde_json::Value {
                let object = $crate::format::Object::default();
                $(let key = [$($key,)? stringify!($field)][0];
                let object = object.with_unless(key, &self.$field, None$(.or(Some($default)))?);)*
                object.0.into()
            }

            fn read(json: &serde_json::Value) -> Option<Self> {
                $(let key = [$($key,)? stringify!($field)][0];
                let $field = $crate::format::field_or(json, key, None$(.or(Some($default)))?)?;)*
                Some(Self { $($field,)* $($($other: Default::default(),)*)? })
            }
        }
    };
}
pub(crate) use stored_struct;

/// Stores a variant as `"name"` or, if it has content, as `{"name": content}`.
macro_rules! stored_enum {
    ($type:ident {
        $($name:literal => $variant:ident $(($inner:ident))? $({ $($field:ident),* })?),* $(,)?
    }) => {
        impl Stored for $type {
            fn write(&self) -> serde_json::Value {
                match self {
                    $(Self::$variant $(($inner))? $({ $($field),* })? => json::variant($name, [
                        $($inner.write())?
                        $(Object::default()$(.with(stringify!($field), $field))*.0.into())?
                    ]),)*
                }
            }

            fn read(json: &serde_json::Value) -> Option<Self> {
                $(if json == $name || json.get($name).is_some() {
                    $(let $inner = field(json, $name)?;)?
                    $($(let $field = field(&json[$name], stringify!($field))?;)*)?
                    return Some(Self::$variant $(($inner))? $({ $($field),* })?);
                })*
                None
            }
        }
    };
}
pub(super) use stored_enum;

pub(super) fn variant(name: &str, content: impl IntoIterator<Item = Value>) -> Value {
    match content.into_iter().next() {
        Some(content) => Value::from_iter([(name, content)]),
        None => name.into(),
    }
}

/// Stores each type as one JSON value, with the two conversions that follow it.
macro_rules! stored_values {
    ($($type:ty: $write:expr, $read:expr;)*) => {$(
        impl Stored for $type {
            fn write(&self) -> Value {
                let write: fn(&Self) -> Value = $write;
                write(self)
            }

            fn read(json: &Value) -> Option<Self> {
                let read: fn(&Value) -> Option<Self> = $read;
                read(json)
            }
        }
    )*};
}

stored_values! {
    bool: |it| (*it).into(), |json| plain(json);
    i32: |it| (*it).into(), |json| plain(json);
    i64: |it| (*it).into(), |json| plain(json);
    u32: |it| (*it).into(), |json| plain(json);
    u64: |it| (*it).into(), |json| plain(json);
    usize: |it| (*it).into(), |json| plain(json);
    String: |it| it.as_str().into(), |json| plain(json);
    Verbatim: |it| it.clone().into_iter().collect(), |json| plain(json);
    Kilobytes: |it| it.0.into(), |json| plain(json).map(Kilobytes);
    Amount: |it| it.get().into(), |json| Amount::new(plain(json)?).ok();
    LanguageId: |it| it.0.into(), |json| u32::deserialize(json).ok().map(LanguageId);
    Verdict: |it| it.name().into(), |json| Verdict::from_name(json.as_str()?);
    FilePath: |it| it.as_str().into(), |json| FilePath::new(json.as_str()?).ok();
    Type: |it| it.to_string().into(), |json| json.as_str()?.parse().ok();
    Token: |it| it.to_string().into(), |json| json.as_str()?.parse().ok();
    Labels:
        |it| it.iter().collect(),
        |json| {
            let (stored, mut labels) = (plain::<BTreeMap<&str, &str>>(json)?, Labels::default());
            stored.into_iter().try_for_each(|(name, value)| labels.insert(name, value)).ok()?;
            Some(labels)
        };
    Digest: |it| it.to_string().into(), |json| json.as_str()?.parse().ok();
    Bytes:
        |it| STANDARD.encode(it).into(),
        |json| STANDARD.decode(plain::<&str>(json)?).ok().map(Bytes::from);
    Duration:
        |it| Object::default().with("secs", &it.as_secs()).with("nanos", &it.subsec_nanos()).0.into(),
        |json| Duration::from_secs(field(json, "secs")?)
            .checked_add(Duration::from_nanos(field(json, "nanos")?));
    Argument:
        |it| match &it.pattern {
            None => it.text.write(),
            Some(pattern) => Object::default().with("text", &it.text).with("pattern", pattern).0.into(),
        },
        |json| match json.as_str() {
            Some(text) => Some(Argument::literal(text)),
            None => Some(Argument { text: field(json, "text")?, pattern: field(json, "pattern")? }),
        };
}

fn plain<'a, T: Deserialize<'a> + Default>(json: &'a Value) -> Option<T> {
    Option::deserialize(json).ok().map(Option::unwrap_or_default)
}

impl<T: Stored> Stored for Option<T> {
    fn write(&self) -> Value {
        self.as_ref().map(T::write).into()
    }

    fn read(json: &Value) -> Option<Self> {
        if json.is_null() { Some(None) } else { T::read(json).map(Some) }
    }
}

impl<T: Stored> Stored for Vec<T> {
    fn write(&self) -> Value {
        self.iter().map(T::write).collect()
    }

    fn read(json: &Value) -> Option<Self> {
        if json.is_null() {
            Some(Vec::new())
        } else {
            json.as_array()?.iter().map(T::read).collect()
        }
    }
}
