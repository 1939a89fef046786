use std::time::Duration;

use gavel_core::{InstalledLanguage, Kilobytes, LanguageId};
use gavel_languages::Catalogue;
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::Config;
use crate::languages::Offer;
use crate::testing::{any_json, seeded};

type Json = serde_json::Value;

/// Checks a C program with `attributes` added, on a server that has only C.
fn checked(config: &Config, attributes: Json) -> Result<Order, Json> {
    static OFFER: std::sync::LazyLock<Offer> = std::sync::LazyLock::new(|| {
        let c = InstalledLanguage::new(LanguageId(50), None);
        Offer::new(Catalogue::builtin().unwrap(), Some(vec![c]))
    });
    let parse = |json: Json| Params::from_body("", &json.to_string().into()).unwrap();
    let params =
        parse(json!({ "language_id": 50, "source_code": "x" })).overridden_by(parse(attributes));
    let services = &["127.0.0.1:5432".parse().unwrap()];
    let reader = Reader { config, offer: &OFFER, base64: false };
    check(&params, &Rules { reader, services, problems: &[], wait: false, is_authorized: false })
        .map_err(|complaints| json!(complaints))
}

fn complaint(config: &Config, name: &str, value: Json) -> String {
    let complaints = checked(config, json!({ name: value })).unwrap_err();
    assert_eq!(complaints.as_object().unwrap().len(), 1, "{complaints}");
    complaints[name][0].as_str().unwrap().to_owned()
}

#[test]
fn a_language_that_is_not_installed_says_so() {
    let complaint = complaint(&Config::default(), "language_id", json!("Python"));
    assert!(complaint.starts_with("language with id 71 is not installed; "), "{complaint}");
}

#[test]
fn compiler_options_go_by_the_first_word_of_the_name() {
    let mut config = Config::default();
    for (allowed, sentence) in
        [("C++", "C++"), ("C++ Go", "C++ and Go"), ("D C# Go", "D, C# and Go")]
    {
        config.features.compiler_options_languages =
            allowed.split(' ').map(str::to_owned).collect();
        assert_eq!(
            complaint(&config, "compiler_options", json!("-O2")),
            format!("setting compiler options is only allowed for {sentence}")
        );
    }
    config.features.compiler_options_languages.push("C".to_owned());
    assert!(checked(&config, json!({ "compiler_options": "-O2" })).is_ok());
}

#[test]
fn a_length_counts_characters() {
    let config = Config::default();
    assert!(checked(&config, json!({ "command_line_arguments": "é".repeat(512) })).is_ok());
    assert_eq!(
        complaint(&config, "command_line_arguments", json!("é".repeat(513))),
        "is too long (maximum is 512 characters)"
    );
}

#[test]
fn a_tiny_limit_does_not_become_the_maximum() {
    let order = checked(&Config::default(), json!({ "cpu_time_limit": 1e-12 })).unwrap();
    assert_eq!(order.request.options.limits.cpu_time, Duration::from_nanos(1));
}

#[test]
fn private_callbacks_are_for_trusted_callers_and_some_targets_for_nobody() {
    let private = || json!({ "callback_url": "http://10.0.0.1/done" });
    let local = Config::default();
    assert!(checked(&local, private()).unwrap().callback.unwrap().allow_private);
    for url in ["http://169.254.169.254/", "http://127.0.0.1:5432/", "ftp://app.example/"] {
        complaint(&local, "callback_url", json!(url));
    }

    let mut proxied = Config::default();
    proxied.access.trusted_proxies.push("127.0.0.1/32".parse().unwrap());
    let mut open = Config { listen: vec!["0.0.0.0:2358".parse().unwrap()], ..Config::default() };
    for untrusted in [&proxied, &open] {
        let complaints = checked(untrusted, private()).unwrap_err().to_string();
        assert!(complaints.contains("CALLBACKS_ALLOW_PRIVATE"), "{complaints}");
        let public = checked(untrusted, json!({ "callback_url": "https://app.example/" }));
        assert!(!public.unwrap().callback.unwrap().allow_private);
    }

    proxied.callbacks.allow_private = Some(true);
    assert!(checked(&proxied, private()).is_ok());
    open.access.authentication.tokens.push("secret".to_owned());
    assert!(checked(&open, private()).is_ok());
    open.callbacks.allow_private = Some(false);
    assert!(checked(&open, private()).is_err());
}

const NAMES: &[&str] = &[
    "language_id",
    "source_code",
    "stdin",
    "additional_files",
    "callback_url",
    "compiler_options",
    "number_of_runs",
    "cpu_time_limit",
    "cpu_extra_time",
    "wall_time_limit",
    "memory_limit",
    "stack_limit",
    "max_processes_and_or_threads",
    "max_file_size",
    "enable_network",
    "store",
    "files",
    "output_files",
    "test_cases",
    "stop_on_failure",
    "checker",
    "interactor",
    "problem",
];

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_value_is_refused_by_name_or_within_the_maxima(
        name in prop::sample::select(NAMES),
        value in any_json(),
    ) {
        let config = Config::default();
        match checked(&config, json!({ name: value })) {
            Err(complaints) => prop_assert!(complaints[name][0].is_string(), "{}", complaints),
            Ok(Order { request: Request { options, .. }, .. }) => {
                let (limits, most) = (options.limits, config.maxima.ceilings);
                prop_assert!(!options.network && (1..=20).contains(&options.runs));
                prop_assert!(limits.cpu_time <= most.cpu_time && limits.stack <= most.stack);
                prop_assert!(limits.cpu_extra_time <= config.maxima.cpu_extra_time);
                prop_assert!((Duration::from_secs(1)..=most.wall_time).contains(&limits.wall_time));
                prop_assert!((Kilobytes(2048)..=most.memory).contains(&limits.memory));
                prop_assert!((1..=most.processes).contains(&limits.processes));
                prop_assert!(limits.file_size <= config.maxima.file_size);
            }
        }
    }
}
