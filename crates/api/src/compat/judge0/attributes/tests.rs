use std::sync::LazyLock;
use std::time::Duration;

use gavel_core::Kilobytes;
use gavel_service::{AvailableLanguages, Policy};
use proptest::prelude::*;
use serde_json::{Value as Json, json};

use super::*;
use crate::config::Config;
use crate::testing::{any_json, languages, seeded};

/// Checks a C program with `attributes` added, on a server that has only C.
fn checked(attributes: Json) -> Result<Draft, Json> {
    static LANGUAGES: LazyLock<AvailableLanguages> = LazyLock::new(|| languages(&[(50, &[])]));
    let parse = |json: Json| Params::from_json(&json.to_string().into()).unwrap();
    let params = parse(json!({ "language_id": 50, "source_code": "x" }));
    let reader = Reader { policy: &Policy::default(), languages: &LANGUAGES, base64: false };
    let (reported, wait, is_authorized) = (&Config::default().reported, false, false);
    let rules = Rules {
        reader,
        edition: super::Edition::Ce,
        reported,
        services: &[],
        problems: &[],
        wait,
        is_authorized,
        tenant: &Default::default(),
    };
    check(&params.overridden_by(parse(attributes)), &rules).map_err(|complaints| json!(complaints))
}

#[test]
fn a_language_that_is_not_installed_says_so() {
    let complaints = checked(json!({ "language_id": "Python" })).unwrap_err().to_string();
    assert!(complaints.starts_with(r#"{"language_id":["language with id 71 is not installed; "#));
}

#[test]
fn a_length_counts_characters() {
    let with = |length| checked(json!({ "command_line_arguments": "é".repeat(length) }));
    let complaints =
        json!({ "command_line_arguments": ["is too long (maximum is 512 characters)"] });
    assert_eq!((with(512).is_ok(), with(513)), (true, Err(complaints)));
}

#[test]
fn only_zero_becomes_the_maximum() {
    let with = |time: f64| checked(json!({ "cpu_time_limit": time })).unwrap();
    let read = [with(1e-12), with(0.0)].map(|it| (it.request.limits.cpu_time, it.verbatim.len()));
    assert_eq!(read, [(Duration::from_nanos(1), 0), (Duration::from_secs(15), 1)]);
}

const NAMES: &str = "language_id source_code stdin additional_files callback_url compiler_options \
    number_of_runs cpu_time_limit cpu_extra_time wall_time_limit memory_limit stack_limit \
    max_processes_and_or_threads max_file_size enable_network store files output_files test_cases \
    stop_on_failure checker interactor problem";

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_value_is_refused_by_name_or_within_the_maxima(
        name in prop::sample::select(Vec::from_iter(NAMES.split(' '))),
        value in any_json(),
    ) {
        match checked(json!({ name: value })) {
            Err(complaints) => prop_assert!(complaints[name][0].is_string(), "{}", complaints),
            Ok(Draft { request: Request { run, limits, .. }, .. }) => {
                let most = Policy::default().maxima.limits;
                prop_assert!(!run.network && (1..=20).contains(&run.repeats));
                prop_assert!(limits.cpu_time <= most.cpu_time && limits.stack <= most.stack);
                prop_assert!(limits.kill_cpu_time <= most.kill_cpu_time);
                prop_assert!((Duration::from_secs(1)..=most.wall_time).contains(&limits.wall_time));
                prop_assert!((Kilobytes(2048)..=most.memory).contains(&limits.memory));
                prop_assert!((1..=most.processes).contains(&limits.processes));
                prop_assert!(limits.file_size <= most.file_size);
            }
        }
    }
}
