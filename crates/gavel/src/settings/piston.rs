//! Reads Piston's limits, which are in milliseconds and bytes.

use std::collections::BTreeMap;

use gavel_api::config::{PistonLimit, PistonLimits};
use serde_json::Value;

use super::Result;
use super::parse::Parsed;
use super::values::Values;

/// The largest limit is a terabyte in bytes, or 31 years in milliseconds.
const MAX_LIMIT: i64 = 1_000_000_000_000;

pub(super) fn read(values: &mut Values, limits: &mut PistonLimits) -> Result<()> {
    for (name, key) in PistonLimit::ALL {
        let value = values.get(key, |text| limit(text.trim().parse().ok()))?;
        limits.general.extend(value.map(|value| (name, value)));
    }
    values.set(&mut limits.overrides, "PISTON_LIMIT_OVERRIDES", overrides)
}

fn limit(number: Option<i64>) -> Parsed<u64> {
    match number {
        Some(-1) => Ok(0),
        Some(number @ 0..=MAX_LIMIT) => Ok(number.unsigned_abs()),
        _ => Err(format!("a whole number up to {MAX_LIMIT}, or -1 or 0 for the server's maximum")),
    }
}

fn overrides(text: &str) -> Parsed<BTreeMap<String, BTreeMap<PistonLimit, u64>>> {
    let shape = || r#"JSON that names Piston's limits by language: {"c++":{"run_timeout":5000}}"#;
    let entry = |(name, value): (String, Value)| {
        let value =
            limit(value.as_i64()).map_err(|each| format!("JSON whose every limit is {each}"));
        Ok((PistonLimit::from_name(&name).ok_or_else(shape)?, value?))
    };
    let languages: BTreeMap<String, BTreeMap<_, _>> =
        serde_json::from_str(text).map_err(|_| shape())?;
    (languages.into_iter())
        .map(|(language, limits)| {
            Ok((language, limits.into_iter().map(entry).collect::<Parsed<_>>()?))
        })
        .collect()
}
