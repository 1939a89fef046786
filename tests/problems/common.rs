use serde_json::{Value, json};

pub use crate::support::with;
use crate::support::{Deployment, Setup};

pub const BASH: u32 = 46;

/// A server for these languages alone, so that it tries no others.
pub fn setup(languages: &str) -> Setup {
    Setup::new(Deployment::Single).set("WORKER_LANGUAGES", languages)
}

pub fn program(language: u32, source: &str) -> Value {
    json!({ "language_id": language, "source_code": source })
}

/// One field of every case's result.
pub fn each(result: &Value, field: &str) -> Vec<Value> {
    let cases = result["test_results"].as_array().unwrap_or_else(|| panic!("no cases in {result}"));
    cases.iter().map(|case| case[field].clone()).collect()
}

pub fn points(result: &Value) -> Vec<f64> {
    each(result, "points").iter().map(|points| points.as_f64().unwrap()).collect()
}
