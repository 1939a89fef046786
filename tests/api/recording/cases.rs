//! Reads the recording, and applies the changes to it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Map, Value};

type Names = BTreeMap<String, String>;

#[derive(Deserialize)]
pub struct Case {
    pub name: String,
    pub config: Names,
    #[serde(default)]
    pub requires_empty_database: bool,
    pub steps: Vec<Step>,
    /// The differences that change it.
    #[serde(skip)]
    pub rows: BTreeSet<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub request: Request,
    pub response: Expected,
    #[serde(default)]
    pub poll: bool,
    #[serde(default)]
    pub sleep_before: f64,
    #[serde(skip)]
    pub changed: Option<Expected>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub headers: Names,
    pub json: Option<Value>,
    pub body: Option<String>,
}

#[derive(Clone, Deserialize)]
pub struct Expected {
    pub status: u16,
    #[serde(default)]
    pub headers: Names,
    pub json: Option<Value>,
    pub text: Option<String>,
    /// The reply may have more keys.
    #[serde(default)]
    pub partial: bool,
}

/// What differs in some steps of a case. Whatever it does not mention stays as recorded.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Change {
    case: String,
    rows: Vec<String>,
    /// Settings under which the recorded replies hold.
    #[serde(default)]
    config: Names,
    #[serde(default)]
    steps: Vec<usize>,
    status: Option<u16>,
    /// Null takes a header away.
    #[serde(default)]
    headers: BTreeMap<String, Option<String>>,
    /// A whole new body.
    json: Option<Value>,
    text: Option<String>,
    /// New values for parts of the recorded body, by JSON pointer.
    #[serde(default)]
    set: Map<String, Value>,
}

pub fn load() -> Vec<Case> {
    let mut cases: Vec<Case> = serde_json::from_str(include_str!("cases.json")).unwrap();
    for change in serde_json::from_str::<Vec<Change>>(include_str!("changes.json")).unwrap() {
        let case = cases.iter_mut().find(|case| case.name == change.case).expect(&change.case);
        assert!(!change.rows.is_empty(), "a change to {} names no row", change.case);
        case.rows.extend(change.rows.clone());
        case.config.extend(change.config.clone());
        for &number in &change.steps {
            let step = &mut case.steps[number];
            change.apply(step.changed.get_or_insert_with(|| step.response.clone()));
        }
    }
    cases
}

impl Change {
    fn apply(&self, expected: &mut Expected) {
        expected.status = self.status.unwrap_or(expected.status);
        if self.json.is_some() || self.text.is_some() {
            (expected.json, expected.text) = (self.json.clone(), self.text.clone());
        }
        if self.json.is_some() {
            let json = "application/json; charset=utf-8";
            expected.headers.insert("Content-Type".to_owned(), json.to_owned());
        }
        for (name, value) in self.headers.clone() {
            match value {
                Some(value) => expected.headers.insert(name, value),
                None => expected.headers.remove(&name),
            };
        }
        for (pointer, value) in &self.set {
            let place = expected.json.as_mut().and_then(|body| body.pointer_mut(pointer));
            *place.unwrap_or_else(|| panic!("{} has no {pointer}", self.case)) = value.clone();
        }
    }
}
