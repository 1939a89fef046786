//! Whole problems over HTTP: test cases, stored problems and the events stream.

mod events;
mod hidden;
mod inline;
mod large;
mod manual;
mod packages;
mod secrets;
mod stored;
mod terms;
mod verdicts;
mod verification;

use std::io::{Cursor, Write};

use reqwest::Method;
use serde_json::{Value, json};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::support::{Client, Deployment, Response, Setup};
use crate::{bash, with};

/// Solves [`doubling`].
const DOUBLE: &str = "read n; echo $((n * 2))";

fn setup(deployment: Deployment, languages: &str) -> Setup {
    Setup::new(deployment).set("WORKER_LANGUAGES", languages).set("AUTHZ_TOKEN", "setter")
}

fn doubling(numbers: impl IntoIterator<Item = u32>) -> Value {
    let case =
        |n: u32| json!({ "stdin": format!("{n}\n"), "expected_output": format!("{}\n", n * 2) });
    numbers.into_iter().map(case).collect()
}

fn solving(problem: &str, source: &str) -> Value {
    with(bash(source), json!({ "problem": problem }))
}

/// One field of each case's result.
fn each(result: &Value, field: &str) -> Value {
    let cases = result["test_results"].as_array().unwrap_or_else(|| panic!("no cases: {result}"));
    cases.iter().map(|case| case[field].clone()).collect()
}

/// The name, the verdict, the score and the maximum of each group.
fn groups(result: &Value) -> Value {
    let groups =
        result["group_results"].as_array().unwrap_or_else(|| panic!("no groups: {result}"));
    groups
        .iter()
        .map(|it| json!([it["name"], it["verdict"], it["score"], it["max_score"]]))
        .collect()
}

fn keys(reply: &Value) -> Vec<&str> {
    reply.as_object().unwrap().keys().map(String::as_str).collect()
}

async fn put(client: &Client, id: &str, body: impl Into<reqwest::Body>) -> Response {
    let request = client.request(Method::PUT, &format!("/problems/{id}"));
    Response::of(request.header("X-Auth-User", "setter").body(body)).await.unwrap()
}

async fn delete(client: &Client, id: &str) -> Response {
    let request = client.request(Method::DELETE, &format!("/problems/{id}"));
    Response::of(request.header("X-Auth-User", "setter")).await.unwrap()
}

fn zip(files: impl IntoIterator<Item = (impl ToString, impl AsRef<[u8]>)>) -> Vec<u8> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for (name, content) in files {
        zip.start_file(name.to_string(), options).unwrap();
        zip.write_all(content.as_ref()).unwrap();
    }
    zip.finish().unwrap().into_inner()
}
