//! The whole application in process, on a SQLite store and the in-process queue, with no worker.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use std::{env, fs};

use actix_web::test::{TestRequest, call_service, init_service, read_body};
use gavel_api::{Application, Config};
use gavel_languages::Catalogue;
use gavel_queue::Queue;
use gavel_service::{Policy, Service};
use gavel_store::Store;
use serde_json::Value;
use tempfile::TempDir;

const SNAPSHOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/openapi.json");
const OPEN: &str =
    "/ /docs /healthz /openapi.json /pages/{asset:.+} /playground /readyz /robots.txt /status";

/// A server whose API keys are `one` and `t:wo`, sent under the name `header`.
struct Server(Application, #[expect(dead_code, reason = "it holds the store")] TempDir);

impl Server {
    async fn new(header: &str) -> Self {
        let (mut policy, folder) = (Policy::default(), TempDir::new().unwrap());
        policy.access.authentication.keys = vec!["one".to_owned(), "t:wo".to_owned()];
        policy.access.authentication.header = header.to_owned();
        let store = Store::sqlite(&folder.path().join("gavel.db")).await.unwrap();
        let service =
            Service::new(policy, store, Queue::in_process(), Catalogue::builtin().unwrap());
        Self(Application::new(Config::default(), service), folder)
    }

    async fn send(&self, request: TestRequest) -> (u16, bytes::Bytes) {
        let request = request.peer_addr(([127, 0, 0, 1], 1).into()).to_request();
        let response = call_service(&init_service(self.0.app()).await, request).await;
        (response.status().as_u16(), read_body(response).await)
    }
}

#[tokio::test]
async fn the_description_is_the_committed_one() {
    let (_, json) =
        Server::new("X-Auth-Token").await.send(TestRequest::with_uri("/openapi.json")).await;
    let served = format!("{:#}\n", serde_json::from_slice::<Value>(&json).unwrap());
    if env::var_os("GAVEL_UPDATE_SNAPSHOTS").is_some() {
        fs::write(SNAPSHOT, &served).unwrap();
    }
    let advice = "run the test with GAVEL_UPDATE_SNAPSHOTS=1, and read the diff";
    assert!(served == fs::read_to_string(SNAPSHOT).unwrap(), "the contract has changed: {advice}");
}

#[tokio::test]
async fn every_route_but_the_open_ones_refuses_a_caller_with_no_key() {
    let (server, mut open) = (Server::new("X-Auth-Token").await, Vec::new());
    for (method, path) in Application::routes() {
        let request = TestRequest::with_uri(&path.replace(['{', '}'], ""));
        if server.send(request.method(method.to_uppercase().parse().unwrap())).await.0 != 401 {
            open.push(path);
        }
    }
    open.sort_unstable();
    assert_eq!(open.join(" "), OPEN);
}

#[tokio::test]
async fn a_key_is_taken_from_every_place_but_its_own_header_has_the_last_word() {
    let (own, standard) = (Server::new("X-Key").await, Server::new("Authorization").await);
    let auth = |value| ("Authorization", value);
    for (server, headers, query, body, expected) in [
        (&own, vec![("X-Key", "t:wo")], "", "", 200),
        (&own, vec![], "", "X-Key=one", 200),
        (&own, vec![auth("bearer t:wo")], "", "", 200),
        (&own, vec![auth("Basic bWU6dDp3bw==")], "", "", 200),
        (&own, vec![auth("Bearer of-a-proxy")], "X-Key=t:wo", "", 200),
        (&standard, vec![auth("t:wo")], "", "", 200),
        (&standard, vec![auth("Bearer t:wo")], "", "", 200),
        (&own, vec![("X-Key", "wrong"), auth("Bearer one")], "X-Key=one", "X-Key=one", 401),
        (&own, vec![auth("Basic b25lOg==")], "X-Key=", "X-Key=one", 401),
    ] {
        let request = TestRequest::post().uri(&format!("/authenticate?{query}")).set_payload(body);
        let request = headers.iter().fold(request, |request, it| request.append_header(*it));
        assert_eq!(server.send(request).await.0, expected, "{headers:?} {query} {body}");
    }
}
