use std::sync::LazyLock;

use gavel_core::{Data, TestCase};
use serde_json::json;

use super::*;
use crate::http::params::Params;
use crate::testing::languages;

type Json = serde_json::Value;

/// The reader of a server that has only Python.
fn reader(base64: bool) -> Reader<'static> {
    static POLICY: LazyLock<Policy> = LazyLock::new(Policy::default);
    static LANGUAGES: LazyLock<AvailableLanguages> =
        LazyLock::new(|| languages(&[(71, &["3.12.1", "3.9.2", "3.13.10", "3.13.9"])]));
    Reader { policy: &POLICY, languages: &LANGUAGES, base64 }
}

fn params(json: &Json) -> Params {
    Params::from_body("", &json.to_string().into()).unwrap()
}

fn value(json: Json) -> Value {
    params(&json!({ "it": json })).get("it").clone()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(reading: Reading<T>, start: &str) {
    let complaint = reading.unwrap_err();
    assert!(complaint.starts_with(start), "{complaint}");
}

#[test]
fn a_language_is_named_in_any_case_and_a_version_must_be_installed() {
    let find = |json| reader(false).language(&params(&json)).map(|(language, _)| language.id().0);
    for name in ["python", "PYTHON", "python@3", "Python@3.12", "python@3.12.1", "71"] {
        assert_eq!(find(json!({ "language": name })), Ok(71), "{name}");
    }
    assert_eq!(find(json!({ "language": "nonsense", "language_id": 50 })), Ok(50));
    assert_refused(find(json!({ "language": "python@3.1" })), "python@3.1 is not installed; the");
    assert!(find(json!({ "language": "py@3.1" })).unwrap_err().ends_with("install python@3.1`"));
    let version = |name| reader(false).language(&params(&json!({ "language": name }))).unwrap().1;
    assert_eq!(version("python"), None);
    let chosen = ["py@3", "py@3.9", "py@3.13", "py@latest"].map(|name| version(name).unwrap());
    assert_eq!(chosen, ["3.12.1", "3.9.2", "3.13.10", "3.13.10"]);
    assert_refused(find(json!({ "language": "pyhton" })), "\"pyhton\" is not the name");
}

#[test]
fn base64_covers_a_cases_texts_but_a_file_follows_its_own_encoding() {
    let cases = reader(true).cases(&value(json!([{ "stdin": "aGk=", "expected_output": "" }])));
    assert_eq!(cases.unwrap(), [TestCase::new("hi", "")]);
    let files = json!([
        { "name": "a", "content": "aGk=" },
        { "name": "b", "content": "aGk=", "encoding": "base64" },
    ]);
    for base64 in [false, true] {
        let files = reader(base64).files(&value(files.clone())).unwrap();
        assert_eq!([&files[0].content, &files[1].content], [&Data::from("aGk="), &"hi".into()]);
    }
}

#[test]
fn a_wrong_case_is_refused_with_its_place() {
    for (cases, start) in [
        (json!([]), "can't be empty"),
        (json!({}), "must be an array"),
        (json!(vec![json!({}); 10_001]), "has too many items (maximum is 10000)"),
        (json!([{}, 1]), "at index 1: must be an object"),
        (json!([{ "expected": "1" }]), "at index 0: has the unknown key \"expected\""),
        (json!([{ "points": -1 }]), "at index 0: points must be from 0 to 1000000000"),
        (json!([{ "hidden": [true] }]), "at index 0: hidden must not be an array"),
        (json!([{ "name": "n".repeat(256) }]), "at index 0: name is too long"),
        (json!([{ "command_line_arguments": "'" }]), "at index 0: command_line_arguments "),
    ] {
        assert_refused(reader(false).cases(&value(cases)), start);
    }
}

#[test]
fn wrong_files_and_patterns_are_refused() {
    let named =
        |names: &[&str]| names.iter().map(|it| json!({ "name": it, "content": "" })).collect();
    for (files, start) in [
        (named(&["../a"]), "at index 0: name leaves the working folder"),
        (named(&["a", "./a"]), "have \"a\" twice"),
        (named(&["a/b", "a"]), "have \"a\" both as a file and as a folder"),
        (json!([{ "name": "a" }]), "at index 0: content can't be blank"),
        (json!([{ "name": "a", "content": "", "encoding": "hex" }]), "at index 0: encoding must"),
    ] {
        assert_refused(reader(false).files(&value(files)), start);
    }
    assert_eq!(patterns(&value(json!(["./out/*.txt"]))).unwrap(), ["out/*.txt"]);
    assert_refused(patterns(&value(json!(["/etc/*"]))), "at index 0: leaves the working folder");
    assert_refused(patterns(&value(json!(["[a"]))), "at index 0: is no glob pattern");
}

#[test]
fn a_wrong_checker_is_refused() {
    let program = |language| json!({ "type": "program", "protocol": "icpc", "language": language });
    for (checker, start) in [
        (json!("tokens"), "must be an object"),
        (json!({ "type": "float" }), "type must be one of lines, exact, tokens, json, program"),
        (json!({ "type": "lines", "case_sensitive": false }), "has the unknown key"),
        (json!({ "type": "tokens", "absolute_tolerance": -1 }), "absolute_tolerance must be"),
        (json!({ "type": "program" }), "protocol must be testlib or icpc"),
        (program(""), "needs a language"),
        (program("c"), "language with id 50 is not installed"),
        (program("python"), "source_code can't be blank"),
    ] {
        assert_refused(reader(false).checker(&value(checker)), start);
    }
}
