//! Compares a reply with what is expected: its status, headers, keys in their order, and values.
//!
//! The recording has the placeholders `<uuid>`, `<time>`, `<int>`, `<timestamp>`, `<text>` and
//! `<date>`. Changes add `<version>`, `<locale>`, `<underscore>`, `<any>` and two for lists of languages.

use regex_lite::Regex;
use serde_json::Value;

use super::cases::Expected;
use crate::support::Message;

type Checked = Result<(), String>;

const PATTERNS: [(&str, &str); 9] = [
    ("<uuid>", "[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"),
    ("<time>", r"[0-9]+\.(0|[0-9]*[1-9])"),
    ("<timestamp>", r"[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}\.[0-9]{3}Z"),
    ("<date>", "[0-9]{4}-[0-9]{2}-[0-9]{2}"),
    ("<text>", ".+"),
    ("<version>", r"[0-9]+(\.[0-9]+)*"),
    ("<locale>", r"(en_US|C)\.UTF-8"),
    // The variable `_`, which sorts first or last by the locale.
    ("<underscore>", "(_\n)?"),
    ("<any>", ".*"),
];

pub fn check(expected: &Expected, reply: &Message) -> Checked {
    require(reply.status() == expected.status, || format!("status {}", reply.status()))?;
    for (name, value) in &expected.headers {
        let found = reply.header(name);
        require(found.is_some_and(|found| fits(value, found)), || format!("{name} is {found:?}"))?;
    }
    for (name, _) in reply.headers.iter().filter(|(name, _)| name.starts_with("access-control-")) {
        let is_expected = expected.headers.keys().any(|known| known.eq_ignore_ascii_case(name));
        require(is_expected, || format!("{name} is present"))?;
    }
    match (&expected.json, &expected.text) {
        (Some(json), _) => {
            let mut found: Value = serde_json::from_slice(&reply.body).map_err(|_| "no JSON")?;
            if let Some(found) = found.as_object_mut().filter(|_| expected.partial) {
                found.retain(|key, _| json.get(key).is_some());
            }
            check_json("", json, &found)
        }
        (None, text) => {
            let found = String::from_utf8_lossy(&reply.body);
            require(fits(text.as_ref().unwrap(), &found), || "another text".to_owned())
        }
    }
}

fn check_json(at: &str, expected: &Value, found: &Value) -> Checked {
    let holds = match (expected, found) {
        (Value::String(it), _) if it == "<int>" => found.is_u64(),
        (Value::String(it), Value::Array(found)) if it == "<installed languages>" => {
            return check_languages(found, false);
        }
        (Value::String(it), Value::Array(found)) if it == "<all languages>" => {
            return check_languages(found, true);
        }
        (Value::String(pattern), Value::String(text)) => fits(pattern, text),
        (Value::Array(expected), Value::Array(found)) if expected.len() == found.len() => {
            let mut pairs = expected.iter().zip(found).enumerate();
            return pairs
                .try_for_each(|(index, (a, b))| check_json(&format!("{at}/{index}"), a, b));
        }
        (Value::Object(expected), Value::Object(found)) if expected.contains_key("<date>") => {
            found.len() == 30
                && found.keys().rev().is_sorted()
                && found
                    .iter()
                    .all(|(day, count)| fits("<date>", day) && *count == expected["<date>"])
        }
        (Value::Object(expected), Value::Object(found)) if expected.keys().eq(found.keys()) => {
            let mut keys = expected.keys();
            return keys.try_for_each(|key| {
                check_json(&format!("{at}/{key}"), &expected[key], &found[key])
            });
        }
        _ => expected == found,
    };
    require(holds, || format!("{at} is not {:.200}", expected.to_string()))
}

/// The list is Judge0's with later ids added, but for the versions in the names of what is installed on this host.
fn check_languages(found: &[Value], is_whole: bool) -> Checked {
    let cases = super::cases::load();
    let name = if is_whole { "languages-all" } else { "languages-active" };
    let recorded = &cases.iter().find(|case| case.name == name).unwrap().steps[0].response.json;
    let recorded = recorded.as_ref().unwrap().as_array().unwrap();

    let own = Vec::from_iter(found.iter().filter(|it| it["id"].as_u64().is_some_and(|id| id < 90)));
    for language in &own {
        let known = recorded.iter().find(|known| known["id"] == language["id"]);
        let mut expected = known.ok_or(format!("{language} is not Judge0's"))?.clone();
        if let Some((family, _)) = expected["name"].as_str().unwrap().split_once(" (")
            && expected["is_archived"] != true
        {
            expected["name"] = format!("{family} (<any><version>)").into();
        }
        check_json("", &expected, language)?;
    }
    let core = [43, 44, 46, 48, 49, 50, 52, 53, 54, 60, 62, 63, 71, 73, 89];
    let is_complete = core.iter().all(|id| own.iter().any(|language| language["id"] == *id));
    require(is_complete && (!is_whole || own.len() == recorded.len()), || {
        "some are missing".to_owned()
    })?;
    let key = |it: &Value| {
        it["name"]
            .as_str()
            .map(|name| name.to_lowercase().replace(|it: char| !it.is_alphanumeric(), ""))
    };
    require(found.is_sorted_by_key(key), || "not in order".to_owned())
}

fn fits(pattern: &str, text: &str) -> bool {
    let regex = (PATTERNS.iter())
        .fold(regex_lite::escape(pattern), |regex, (name, meaning)| regex.replace(name, meaning));
    match pattern {
        // Spares the matcher a megabyte of output.
        "<text>" => !text.is_empty(),
        _ if !pattern.contains('<') => pattern == text,
        _ => Regex::new(&format!("(?s)^{regex}$")).unwrap().is_match(text),
    }
}

fn require(holds: bool, why_not: impl FnOnce() -> String) -> Checked {
    if holds { Ok(()) } else { Err(why_not()) }
}

#[test]
fn a_near_miss_is_no_match() {
    use serde_json::json;

    let expected =
        json!({ "time": "<time>", "memory": "<int>", "name": "C (<version>)", "limit": 5.0 });
    let good = json!({ "time": "0.02", "memory": 7, "name": "C (1.2)", "limit": 5.0 });
    assert_eq!(check_json("", &expected, &good), Ok(()));
    for (key, bad) in [
        ("time", json!("0.020")),
        ("time", json!(0.02)),
        ("memory", json!(null)),
        ("name", json!("C++ (1.2)")),
        ("limit", json!(5)),
        ("extra", json!(1)),
    ] {
        assert!(
            check_json("", &expected, &crate::with(good.clone(), json!({ key: bad }))).is_err()
        );
    }
    let reordered = good.as_object().unwrap().clone().into_iter().rev().collect();
    assert!(check_json("", &expected, &reordered).is_err());
}
