//! Too much, too large, too slow: each gets its own refusal, and costs others nothing.

use std::fs;
use std::net::TcpListener;

use reqwest::Method;
use serde_json::json;
use tokio::io::AsyncReadExt;
use tokio::time::{Duration, sleep, timeout};

use crate::support::{Connection, Deployment, PATIENCE, Response, Setup, eventually};
use crate::{bash, stored, with, without_worker};

fn head(length: &str) -> String {
    format!("POST /submissions HTTP/1.1\r\nHost: localhost\r\n{length}\r\n\r\n")
}

#[tokio::test]
async fn a_full_queue_takes_a_batch_whole_or_not_at_all() {
    let gavel = without_worker().set("MAX_QUEUE_SIZE", "3").start_cold().await;
    let pair = json!({ "submissions": [bash("true"), bash("true")] });
    let keyed = gavel.with_header("Idempotency-Key", "first");
    let first = keyed.post("/submissions/batch", &pair).await.expect(201);
    let refused = gavel.post("/submissions/batch", &pair).await;
    assert_eq!(
        (refused.error(503).as_str(), refused.header("Retry-After")),
        ("queue is full", Some("1"))
    );
    assert_eq!(stored(&gavel).await, 2);
    assert_eq!(keyed.post("/submissions/batch", &pair).await.expect(201), first);
}

#[tokio::test]
async fn each_caller_has_its_own_cap_on_unfinished_submissions() {
    let setup = without_worker().set("MAX_UNFINISHED_PER_CALLER", "1").set("AUTHN_TOKEN", "a b");
    let gavel = setup.start_cold().await;
    let [a, b] = ["a", "b"].map(|token| gavel.with_header("X-Auth-Token", token));
    let token = a.submit(bash("true")).await;
    let refused = a.post("/submissions", &bash("true")).await;
    assert!(refused.error(429).contains("unfinished") && refused.header("Retry-After").is_some());
    b.submit(bash("true")).await;

    a.post(&format!("/submissions/{token}/cancel"), &json!({})).await.expect(200);
    a.submit(bash("true")).await;
}

#[tokio::test]
async fn each_caller_has_its_own_request_rate() {
    let setup = without_worker().set("MAX_REQUESTS_PER_MINUTE_PER_CALLER", "1");
    let gavel = setup.set("AUTHN_TOKEN", "a b").start_cold().await;
    assert_eq!(gavel.get("/version?X-Auth-Token=a").await.status, 200);
    let refused = gavel.get("/version?X-Auth-Token=a").await;
    assert!(refused.error(429).contains("a minute"));
    assert!((1..=60).contains(&refused.header("Retry-After").unwrap().parse::<u32>().unwrap()));
    assert_eq!(gavel.get("/version?X-Auth-Token=b").await.status, 200);
    assert_eq!(gavel.get("/healthz").await.status, 200);
}

#[tokio::test]
async fn a_body_past_the_limit_is_refused_before_its_end() {
    let gavel = without_worker().set("MAX_REQUEST_SIZE", "1").start_cold().await;
    let chunks = format!("400\r\n{}\r\n1\r\n \r\n", " ".repeat(1024));
    for unfinished in [head("Content-Length: 1025"), head("Transfer-Encoding: chunked") + &chunks] {
        let mut connection = Connection::open(gavel.address()).await;
        connection.send(unfinished).await.unwrap();
        let refusal = connection.receive().await.unwrap();
        assert_eq!(refusal.status(), 413);
        assert!(refusal.json()["error"].as_str().unwrap().contains("MAX_REQUEST_SIZE"));
    }
    let largest = format!("{:1024}", bash("true").to_string());
    Response::of(gavel.request(Method::POST, "/submissions").body(largest))
        .await
        .unwrap()
        .expect(201);
}

#[tokio::test]
async fn large_bodies_cannot_fill_the_memory_or_shut_out_small_ones() {
    let gavel = without_worker().set("SERVER_MEMORY", "32 MB").start_cold().await;
    let mut stalled = Connection::open(gavel.address()).await;
    stalled.send(head("Content-Length: 20000000")).await.unwrap();
    stalled.send(vec![b' '; 19_999_999]).await.unwrap();
    let large = with(bash("true"), json!({ "stdin": "x".repeat(3 << 20) }));
    let refused = gavel.post("/submissions", &large).await;
    assert!(
        refused.error(503).contains("SERVER_MEMORY") && refused.header("Retry-After").is_some()
    );
    gavel.submit(bash("true")).await;

    drop(stalled);
    gavel.submit(large).await;
}

#[tokio::test]
async fn a_batch_that_is_sent_in_groups_is_the_same_as_one_that_is_not() {
    let gavel = without_worker().start_cold().await;
    let (text, encoded) = ("xxx".repeat(1 << 19), "eHh4".repeat(1 << 19));
    let large = gavel.submit(with(bash("true"), json!({ "stdin": text }))).await;
    let binary = json!({ "language_id": 46, "source_code": "dHJ1ZQ==", "stdin": "/w==" });
    let binary = gavel.post("/submissions?base64_encoded=true", &binary).await.expect(201);
    let path = format!("/submissions/batch?fields=stdin&tokens={large},none,{large},{large}");
    let shown = json!({ "stdin": text });
    let reply = gavel.get(&path).await;
    assert!(reply.expect(200) == json!({ "submissions": [shown, null, shown, shown] }));

    let path = format!("{path},{}", binary["token"].as_str().unwrap());
    assert!(gavel.get(&path).await.error(400).contains("one or more submissions"));
    let reply = gavel.get(&format!("{path}&base64_encoded=true")).await.expect(200);
    let stdin =
        |index: usize| reply["submissions"][index]["stdin"].as_str().unwrap().replace('\n', "");
    assert!(stdin(3) == encoded && stdin(4) == "/w==");
}

#[tokio::test]
async fn clients_that_stall_are_cut_off() {
    let gavel = without_worker().set("CLIENT_TIMEOUT", "2").start_cold().await;
    let last_words = async |first: String, drip: &str| {
        let mut connection = Connection::open(gavel.address()).await;
        connection.send(first).await.unwrap();
        let (mut reader, mut writer) = connection.0.into_inner().into_split();
        let drip = async {
            while tokio::io::AsyncWriteExt::write_all(&mut writer, drip.as_bytes()).await.is_ok() {
                sleep(Duration::from_millis(100)).await;
            }
            std::future::pending().await
        };
        let mut said = Vec::new();
        tokio::select! {
            () = drip => {}
            closed = timeout(PATIENCE, reader.read_to_end(&mut said)) => drop(closed.unwrap()),
        }
        String::from_utf8_lossy(&said[9..12]).into_owned()
    };
    let statuses = tokio::join!(
        last_words(String::new(), ""),
        last_words("GET /version HTTP/1.1\r\nSlow: ".to_owned(), "a"),
        last_words(head("Content-Length: 100000"), ""),
        last_words(head("Content-Length: 100000"), " "),
        last_words("GET /version HTTP/1.1\r\nHost: localhost\r\n\r\n".to_owned(), ""),
    );
    assert_eq!(<[_; 5]>::from(statuses), ["408", "408", "408", "408", "200"]);
}

#[tokio::test]
async fn a_client_that_stops_reading_is_cut_off() {
    let gavel = without_worker().set("CLIENT_TIMEOUT", "2").start_cold().await;
    let token = gavel.submit(with(bash("true"), json!({ "stdin": "x".repeat(1 << 20) }))).await;
    let tokens = vec![token; 20].join(",");
    let mut connection = Connection::open(gavel.address()).await;
    let request = format!(
        "GET /submissions/batch?fields=stdin&tokens={tokens} HTTP/1.1\r\nHost: localhost\r\n\r\n"
    );
    connection.send(request).await.unwrap();
    assert_eq!(connection.receive_head().await.unwrap().status(), 200);
    // Only a write shows that the other end is gone without reading from it.
    eventually("the connection to break", async || connection.send("\r\n").await.err()).await;
}

#[tokio::test]
async fn a_huge_reply_is_never_whole_in_memory() {
    let gavel = without_worker().start_cold().await;
    let token = gavel.submit(with(bash("true"), json!({ "stdin": "<".repeat(4 << 20) }))).await;
    let path = format!("/submissions/batch?fields=stdin&tokens={}", vec![token; 20].join(","));
    // The reply has 480 MB.
    let mut reply = gavel.request(Method::GET, &path).send().await.unwrap();
    let mut start = Vec::new();
    while start.len() < 100 {
        start.extend(reply.chunk().await.unwrap().unwrap());
    }
    assert!(start.starts_with(br#"{"submissions":[{"stdin":"\u003c"#));

    let status = fs::read_to_string(format!("/proc/{}/status", gavel.server.id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    assert!(peak.unwrap().trim().parse::<u32>().unwrap() < 200_000, "{status}");
}

#[tokio::test]
async fn a_server_whose_services_are_down_is_alive_but_not_ready() {
    // These accept connections and never answer.
    let silent = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [database, redis] = silent.each_ref().map(|listener| listener.local_addr().unwrap());
    let setup =
        Setup::new(Deployment::Split).workers(0).set("REDIS_URL", format!("redis://{redis}"));
    let gavel =
        setup.set("DATABASE_URL", format!("postgres://gavel@{database}/gavel")).start_cold().await;

    assert_eq!(gavel.get("/healthz").await.status, 200);
    let program = bash("true");
    let (probe, submission) =
        tokio::join!(gavel.get("/readyz"), gavel.post("/submissions", &program));
    for refused in [probe, submission] {
        assert_eq!(refused.error(503), "the database is unavailable");
        assert!(refused.header("Retry-After").is_some());
    }
}
