//! Replays `cases.json`, which was recorded from Judge0 1.13.1 and is never edited.
//!
//! Where Gavel differs on purpose, `changes.json` has the reply that is expected instead, and names
//! its rows of the table in `docs/from-judge0.md`. A change that is not needed fails the replay.

mod cases;
mod matching;

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use serde_json::Value;

use self::cases::{Case, Request, Step};
use crate::in_both_deployments;
use crate::support::{Connection, Deployment, Message, Setup, eventually};

in_both_deployments!(every_case_replays);

async fn every_case_replays(deployment: Deployment) {
    let cases = cases::load();
    let replays =
        stream::iter(by_server(&cases)).map(|cases| replay_on_one_server(deployment, cases));
    let replayed: Vec<Vec<String>> = replays.buffer_unordered(3).concat().await;
    assert_eq!(replayed.len(), 194);
    let failures = replayed.concat();
    assert!(failures.is_empty(), "{} steps failed:\n{}", failures.len(), failures.join("\n"));
}

/// Cases with the same settings share a server, unless they depend on its store or its queue.
fn by_server(cases: &[Case]) -> impl Iterator<Item = Vec<&Case>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for case in cases {
        let is_alone = case.requires_empty_database
            || case.config.contains_key("COUNT")
            || case.steps.iter().any(|step| step.sleep_before > 0.0);
        groups.entry((is_alone.then_some(&case.name), &case.config)).or_default().push(case);
    }
    groups.into_values()
}

/// Gives the failures of each case.
async fn replay_on_one_server(deployment: Deployment, cases: Vec<&Case>) -> Vec<Vec<String>> {
    let config = &cases[0].config;
    let setup = Setup::new(deployment).set("COUNT", "1");
    let setup = config.iter().fold(setup, |setup, (key, value)| setup.set(key, value));
    let gavel = match config.get("COUNT").map(String::as_str) {
        Some("0") => setup.workers(0).start_cold().await,
        _ => setup.start().await,
    };
    let failures = stream::iter(cases).then(|case| replay(gavel.address(), case)).collect().await;
    // Stopping blocks, which would upset the pauses of the cases on other servers.
    tokio::task::spawn_blocking(|| drop(gavel)).await.unwrap();
    failures
}

async fn replay(address: &str, case: &Case) -> Vec<String> {
    let (mut tokens, mut failures) = (Vec::new(), Vec::new());
    for (number, step) in case.steps.iter().enumerate() {
        let reply = perform(address, step, &tokens).await;
        let body = serde_json::from_slice(&reply.body).unwrap_or(Value::Null);
        if step.request.method == "POST" {
            let items = body.as_array().map_or(std::slice::from_ref(&body), Vec::as_slice);
            tokens.extend(items.iter().filter_map(|item| Some(item["token"].as_str()?.to_owned())));
        }
        let as_recorded = matching::check(&step.response, &reply);
        let checked = match &step.changed {
            None => as_recorded,
            Some(_) if as_recorded.is_ok() => Err("its change is not needed".to_owned()),
            Some(changed) => matching::check(changed, &reply),
        };
        let body = String::from_utf8_lossy(&reply.body);
        failures.extend(
            checked.err().map(|why| format!("{} {number}: {why}, in {body:.400}", case.name)),
        );
    }
    failures
}

async fn perform(address: &str, step: &Step, tokens: &[String]) -> Message {
    tokio::time::sleep(Duration::from_secs_f64(step.sleep_before)).await;
    eventually("a polled submission", async || {
        let reply = exchange(address, &step.request, tokens).await;
        let is_pending = |it: &Value| it["status"]["id"].as_u64().is_some_and(|id| id <= 2);
        let goes_on = step.poll && {
            let body = reply.json();
            is_pending(&body)
                || body["submissions"].as_array().is_some_and(|all| all.iter().any(is_pending))
        };
        (!goes_on).then_some(reply)
    })
    .await
}

/// Sends only the headers that were recorded.
async fn exchange(address: &str, request: &Request, tokens: &[String]) -> Message {
    let Request { method, path, headers, json, body } = request;
    let body = json.as_ref().map(Value::to_string).or(body.clone()).unwrap_or_default();
    let mut head =
        format!("{method} {path} HTTP/1.1\r\nHost: {address}\r\nAccept-Encoding: identity\r\n");
    head.extend(headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
    for (number, token) in tokens.iter().enumerate() {
        head = head.replace(&format!("{{token{number}}}"), token);
    }
    let head = head.replace("{token}", tokens.last().map_or("none", String::as_str));

    let mut connection = Connection::open(address).await;
    connection.send(format!("{head}Content-Length: {}\r\n\r\n{body}", body.len())).await.unwrap();
    if method == "HEAD" { connection.receive_head().await } else { connection.receive().await }
        .unwrap()
}

#[test]
fn the_manual_counts_the_changed_cases_of_each_row() {
    let manual = include_str!("../../../docs/from-judge0.md");
    let cases = cases::load();
    let changed = cases.iter().filter(|case| !case.rows.is_empty()).count();
    let totals = format!("{} replay as recorded and {changed} differ", cases.len() - changed);
    assert!(manual.contains(&totals), "{totals}");

    let mut by_row = BTreeMap::<&str, usize>::new();
    for row in cases.iter().flat_map(|case| &case.rows) {
        *by_row.entry(row).or_default() += 1;
    }
    let documented = manual.lines().filter_map(|line| {
        let (row, rest) = line.strip_prefix("| `")?.split_once('`')?;
        let count = rest.strip_suffix(" |")?.rsplit(' ').next()?.parse().ok()?;
        (count > 0).then_some((row, count))
    });
    assert_eq!(BTreeMap::from_iter(documented), by_row);
}
