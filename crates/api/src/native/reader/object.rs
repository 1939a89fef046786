//! Reads the members of an object.

use std::fmt::Display;

use super::Reading;
use crate::http::params::{Params, Value, coerce};

/// An object that has only known keys.
pub struct Object<'a>(pub &'a Params);

impl<'a> Object<'a> {
    pub fn new(value: &'a Value, keys: &[&str]) -> Reading<Self> {
        let Value::Object(params) = value else { return Err("must be an object".to_owned()) };
        Self::of(params, keys)
    }

    /// A key that is null counts as absent.
    pub fn of(params: &'a Params, keys: &[&str]) -> Reading<Self> {
        match params.names().find(|name| !keys.contains(name) && *params.get(name) != Value::Null) {
            Some(unknown) => Err(format!(
                "has the unknown key {:?}; the keys are {}",
                coerce::excerpt(unknown.as_bytes()),
                keys.join(", ")
            )),
            None => Ok(Self(params)),
        }
    }

    pub fn optional<T, E: Display>(
        &self,
        key: &str,
        read: impl FnOnce(&Value) -> Result<Option<T>, E>,
    ) -> Reading<Option<T>> {
        match self.0.get(key) {
            Value::Null => Ok(None),
            value => read(value).map_err(|complaint| format!("{key} {complaint}")),
        }
    }

    pub fn required<T, E: Display>(
        &self,
        key: &str,
        read: impl FnOnce(&Value) -> Result<Option<T>, E>,
    ) -> Reading<T> {
        self.optional(key, read)?.ok_or_else(|| format!("{key} can't be blank"))
    }

    /// The meaning of whichever of the `choices` the key has.
    pub fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Reading<Option<T>> {
        self.optional(key, |value| {
            let sent = coerce::word(value).unwrap_or_default();
            let chosen =
                choices.iter().find(|(name, _)| sent.eq_ignore_ascii_case(name.as_bytes()));
            chosen.map(|(_, meaning)| Some(*meaning)).ok_or_else(|| {
                let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
                format!("must be one of {}", names.join(", "))
            })
        })
    }
}
