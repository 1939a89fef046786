//! Helpers that the unit tests share.

use gavel_core::{InstalledLanguage, LanguageId};
use gavel_languages::Catalogue;
use gavel_service::AvailableLanguages;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

/// The languages of a server whose workers have these ids, each in these versions.
pub fn languages(installed: &[(u32, &[&str])]) -> AvailableLanguages {
    let installed = installed.iter().map(|(id, versions)| {
        let mut language = InstalledLanguage::new(LanguageId(*id), versions.first().copied());
        language.add_versions(versions.iter().copied());
        language
    });
    AvailableLanguages::new(Catalogue::builtin().unwrap(), Some(installed.collect()))
}

/// Gives the same cases on every run. To fuzz, set `PROPTEST_RNG_SEED` and `PROPTEST_CASES`.
pub fn seeded() -> Config {
    let mut config = Config { failure_persistence: None, ..Config::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(2358);
    }
    config
}

pub fn any_json() -> impl Strategy<Value = Value> {
    let text = || prop::collection::vec(any::<char>(), 0..6).prop_map(String::from_iter);
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        (-2.0..22.0).prop_map(Value::from),
        text().prop_map(Value::from),
    ];
    scalar.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec((text(), inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}
