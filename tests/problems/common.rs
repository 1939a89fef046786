use serde_json::{Value, json};

pub use crate::support::with;
use crate::support::{Deployment, Setup};

pub const BASH: u32 = 46;
pub const C: u32 = 50;
pub const CPP: u32 = 54;
pub const PYTHON: u32 = 71;

/// A server for these languages alone, so that it tries no others.
pub fn setup(languages: &str) -> Setup {
    Setup::new(Deployment::Single).set("WORKER_LANGUAGES", languages)
}

pub fn program(language: u32, source: &str) -> Value {
    json!({ "language_id": language, "source_code": source })
}

/// A C program under limits that only a spinning or a hungry run meets, however busy the host.
pub fn solution(source: &str) -> Value {
    let limits = json!({
        "cpu_time_limit": 0.2, "cpu_extra_time": 0, "wall_time_limit": 20, "memory_limit": 16_000,
    });
    with(program(C, source), limits)
}

pub fn jury(protocol: &str, language: u32, source: &str) -> Value {
    with(program(language, source), json!({ "protocol": protocol }))
}

pub fn checker(protocol: &str, language: u32, source: &str) -> Value {
    with(jury(protocol, language, source), json!({ "type": "program" }))
}

/// One field of every case's result.
pub fn each(result: &Value, field: &str) -> Vec<Value> {
    let cases = result["test_results"].as_array().unwrap_or_else(|| panic!("no cases in {result}"));
    cases.iter().map(|case| case[field].clone()).collect()
}

pub fn points(result: &Value) -> Vec<f64> {
    each(result, "points").iter().map(|points| points.as_f64().unwrap()).collect()
}
