use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::http::json::{MAX_DEPTH, MAX_VALUES};
use crate::testing::{any_json, seeded};

const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data; boundary=\"b0undary\"";

fn read(content_type: &str, body: impl Into<Bytes>) -> Result<Params, Malformed> {
    Params::from_body(content_type, &body.into())
}

fn of(json: &serde_json::Value) -> Params {
    read("application/json", json.to_string()).unwrap()
}

fn back(value: &Value) -> serde_json::Value {
    match value {
        Value::Json(text) => serde_json::from_slice(text).unwrap(),
        Value::Null => json!(null),
        Value::Bool(flag) => json!(flag),
        Value::Number(digits) => digits.parse().unwrap(),
        Value::Text(text) => json!(str::from_utf8(text).unwrap()),
        Value::List(items) => items.iter().map(back).collect(),
        Value::Object(params) => params.0.iter().map(|(name, it)| (name, back(it))).collect(),
    }
}

fn fingerprint(params: &Params) -> Vec<u8> {
    let mut digest = Sha256::new();
    params.digest(&["wait"], &mut digest);
    digest.finalize().to_vec()
}

#[test]
fn json_is_read_under_any_content_type_but_only_in_utf8() {
    let text = "\u{feff}\r\n{\"a\": \"é&b=c\"}\r\n";
    let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content_type in ["", FORM, "text/plain", "Application/JSON; charset=utf-8"] {
        for body in [text, &text[3..]] {
            assert_eq!(read(content_type, body), Ok(of(&json!({ "a": "é&b=c" }))));
        }
        assert_eq!(read(content_type, utf16.clone()), Err(Malformed::NotUtf8));
    }
}

#[test]
fn what_cannot_be_read_says_why() {
    let cause = |body: &'static [u8]| read("application/json", body).unwrap_err().to_string();
    assert!(cause(b"{\"a\": \"caf\xe9\"}").contains("not UTF-8"));
    assert!(cause(b"{\n\"a\": 1,\n}").contains("line 3 column 1"));
    assert!(cause(br#"{"a": "\ud83d"}"#).contains("half of a surrogate pair"));
    assert!(matches!(read(MULTIPART, "--b0undary\r\nx"), Err(Malformed::Multipart(_))));
    assert!(matches!(read("multipart/form-data", "x"), Err(Malformed::Multipart(_))));
}

#[test]
fn json_with_something_in_front_is_not_taken_for_a_form() {
    for body in ["'{a:1}'", "// a request\n{}", "```json\n{}\n```"] {
        assert!(matches!(read(FORM, body), Err(Malformed::Json(_))), "{body}");
    }
    assert_eq!(read(FORM, "a={}"), Ok(of(&json!({ "a": "{}" }))));
}

#[test]
fn a_small_string_does_not_keep_a_large_body() {
    let body = json!({ "source_code": "cat", "stdin": "1\n".repeat(1 << 20) }).to_string().into();
    let params = Params::from_body("", &body).unwrap();
    assert_eq!(params.bytes("source_code").unwrap(), b"cat");
    assert!(body.is_unique());
}

#[test]
fn a_plain_string_is_not_copied() {
    let body = Bytes::from(r#"{"stdin": "1 2 3"}"#.to_owned());
    let params = Params::from_body("", &body).unwrap();
    assert!(body.as_ptr_range().contains(&params.bytes("stdin").unwrap().as_ptr()));
}

#[test]
fn depth_and_count_are_limited_in_every_format() {
    let nested =
        |depth: usize| format!("{{\"a\":{}{}}}", "[".repeat(depth - 1), "]".repeat(depth - 1));
    assert!(read("", nested(MAX_DEPTH)).is_ok());
    assert_eq!(read("", nested(MAX_DEPTH + 1)), Err(Malformed::TooDeep));
    assert!(read(FORM, format!("a{}=1", "[b]".repeat(MAX_DEPTH - 1))).is_ok());
    assert_eq!(read(FORM, format!("a{}=1", "[b]".repeat(MAX_DEPTH))), Err(Malformed::TooDeep));

    assert_eq!(read("", format!("[{}0]", "0,".repeat(MAX_VALUES))), Err(Malformed::TooMany));
    assert_eq!(read(FORM, "a=1&".repeat(MAX_VALUES + 1)), Err(Malformed::TooMany));

    let punctuation = json!({ "a": "\\\"[,".repeat(MAX_VALUES + 1), "b": "\\" });
    assert_eq!(back(&Value::Object(of(&punctuation))), punctuation);
}

#[test]
fn a_form_can_hold_a_list_of_objects() {
    let expected = of(&json!({ "s": [{ "id": "1", "code": "a b" }, { "id": "2", "code": "+" }] }));
    for form in [
        "s[][id]=1&s[][code]=a+b&s[][id]=2&s[][code]=%2B",
        "s[0][id]=1&s[1][id]=2&s[0][code]=a%20b&s%5B1%5D%5Bcode%5D=%2b",
    ] {
        assert_eq!(read(FORM, form), Ok(expected.clone()));
    }
}

#[test]
fn a_fingerprint_ignores_order_and_is_the_same_in_every_version() {
    let params = read("", r#"{"b": [1, true, null], "wait": true, "a": "x"}"#).unwrap();
    assert_eq!(fingerprint(&params), fingerprint(&of(&json!({ "a": "x", "b": [1, true, null] }))));
    assert_eq!(fingerprint(&params)[..4], [130, 231, 27, 175]);
}

/// Bodies made of the pieces that the parsers treat specially.
fn hostile_body() -> impl Strategy<Value = Vec<u8>> {
    const PIECES: &[u8] = b"{|}|[|]|[]|[0]|[a]|[99999999999]|\"|\"a\":|\\|\\u|d800|,|&|=|%|+|a|\
        -1e9|null|\xef\xbb\xbf|\xff\xfe|\0|\r\n|--|--b0undary\r\n|\r\n--b0undary--|\
        Content-Disposition: form-data; name=\"|\"\r\n\r\n";
    let piece = prop::sample::select(Vec::from_iter(PIECES.split(|byte| *byte == b'|')));
    prop::collection::vec(piece, 0..30).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn json_is_read_as_serde_reads_it(value in any_json(), is_pretty: bool) {
        let document = json!({ "value": value });
        let text = if is_pretty { format!("{document:#}") } else { document.to_string() };
        let expected: serde_json::Value = text.parse().unwrap();
        prop_assert_eq!(back(&Value::Object(read(FORM, text).unwrap())), expected);
    }

    #[test]
    fn forms_carry_any_bytes(
        fields in prop::collection::btree_map("[a-z_]{1,8}", any::<Vec<u8>>(), 1..5),
    ) {
        let (mut form, mut parts, mut expected) = (String::new(), Vec::new(), Params::default());
        for (name, value) in fields {
            form += &format!("{name}={}&", percent_encode(&value, NON_ALPHANUMERIC));
            let head = format!("--b0undary\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n");
            parts.extend([head.as_bytes(), &value, b"\r\n"].concat());
            expected.0.insert(name, Value::Text(value.into()));
        }
        parts.extend(b"--b0undary--\r\n");
        prop_assert_eq!(&read(FORM, form).unwrap(), &expected);
        prop_assert_eq!(&read(MULTIPART, parts).unwrap(), &expected);
    }

    #[test]
    fn a_hostile_body_is_json_only_if_serde_agrees(body in hostile_body()) {
        for content_type in [FORM, MULTIPART] {
            let _ = read(content_type, body.clone());
        }
        let is_json = serde_json::from_slice::<serde::de::IgnoredAny>(&body).is_ok();
        let is_special = body.trim_ascii().is_empty() || body.starts_with(b"\xef");
        prop_assert!(read("application/json", body).is_err() || is_json || is_special);
    }

    #[test]
    fn different_requests_have_different_fingerprints(a in any_json(), b in any_json()) {
        let (a, b) = (of(&json!({ "value": a })), of(&json!({ "value": b })));
        prop_assert_eq!(a == b, fingerprint(&a) == fingerprint(&b));
    }
}

#[test]
fn nested_keys_count_for_the_memory_that_they_take() {
    let form: Vec<_> = (0..1000).map(|number| format!("a{number}[b][b][b][b]=")).collect();
    assert!(Params::from_query(&form.join("&")).unwrap().overhead() > 2_800_000);
    assert!(Params::from_query("language_id=71&source_code=x").unwrap().overhead() < 1000);
}

#[test]
fn a_functions_values_are_kept_whole_and_nothing_else_escapes_the_limits() {
    let deep = "[".repeat(40) + &"]".repeat(40);
    let read = |body: String| Params::from_json(&body.into());
    let params =
        read(format!(r#"{{"expected" : {deep}, "calls": ["]", {deep}], "a": [1]}}"#)).unwrap();
    assert_eq!(*params.get("expected"), Value::Json(deep.clone().into()));
    assert_eq!(back(params.get("a")), json!([1]));
    for body in
        [r#"{"a": ["expected", @]}"#, r#"{"expected": [], "a": @}"#, r#"{"a\"expected": @}"#]
    {
        assert_eq!(read(body.replace('@', &deep)), Err(Malformed::TooDeep), "{body}");
    }
}
