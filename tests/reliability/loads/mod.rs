//! Loads that are within every limit of a request, and together too much for a server to hold.
//!
//! They are small here, and so is the server's budget. With `GAVEL_TEST_FULL_LOAD=1` each has its
//! full size, and is put on both deployments with the default budget.

mod server;

use futures_util::future::join_all;
use reqwest::Response;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use self::server::{LoadedServer, sized};
use crate::rig::*;
use crate::support::Deployment::{Single, Split};
use crate::support::{Client, Connection, eventually};

async fn json_of(reply: Response) -> Value {
    serde_json::from_slice(&reply.bytes().await.unwrap()).unwrap()
}

/// Reads a reply that must hold `long` as a string, and gives the rest, which is quicker to parse.
async fn without(long: &str, reply: Response) -> String {
    let text = String::from_utf8(reply.bytes().await.unwrap().into()).unwrap();
    let start = text.find(&long[..60]).unwrap();
    assert!(text[start..].starts_with(long));
    [&text[..start], &text[start + long.len()..]].concat()
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_trainer_sends_its_whole_batch_at_once() {
    LoadedServer::check("A trainer's batch", Single, async |server| {
        let batch = join_all((0..sized(10_000, 50)).map(async |number| {
            let code = json!({ "language": "bash", "code": format!("echo {number}") });
            let reply = server.send(server.poster("/run_code", &code)()).await.unwrap();
            assert_eq!(json_of(reply).await["run_result"]["stdout"], format!("{number}\n"));
            server.count_right();
        }));
        server.beside_the_other_caller(batch).await;
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn connections_beyond_the_descriptors_are_refused_and_cost_the_others_nothing() {
    let gavel = setup(Single).wrapper(&["prlimit", "--nofile=256"]).start().await;
    let blockers = [
        start_running(&gavel, bash("sleep 290")).await,
        start_running(&gavel, bash("sleep 290")).await,
    ];
    // This connection is made while there is room.
    let mut early = Connection::open(gavel.address()).await;
    let mut ask = async |route: &str| {
        early.send(format!("{route} HTTP/1.1\r\nHost: localhost\r\n\r\n")).await.unwrap();
        let reply = early.receive().await.unwrap();
        assert_eq!(reply.status(), 200);
        reply.json()
    };
    ask("GET /workers").await;
    let trainer = Client::new(&gavel.url);
    let refused = std::cell::Cell::new(0);
    let batch = join_all((0..300).map(async |_| {
        let reply =
            trainer.post("/run_code", &json!({ "language": "bash", "code": "echo ran" })).await;
        if reply.status == 200 {
            return assert_eq!(reply.expect(200)["run_result"]["stdout"], "ran\n");
        }
        assert_eq!(reply.expect(504)["message"], "the server has too many connections");
        refused.update(|count| count + 1);
    }));
    let meanwhile = async {
        eventually("all to wait or be refused", async || {
            let waiting = ask("GET /workers").await[0]["size"].as_u64().unwrap();
            (waiting + refused.get() == 300).then_some(())
        })
        .await;
        let late = Client::new(&gavel.url);
        let refusal = late.post("/submissions", &bash("echo")).await;
        assert!(
            refusal.error(503).contains("connections") && refusal.header("Retry-After").is_some()
        );
        assert_eq!(late.get("/healthz").await.status, 200);
        // One that says nothing does not keep its descriptor for all of `CLIENT_TIMEOUT`.
        assert!(Connection::open(gavel.address()).await.receive().await.is_none());
        for token in blockers {
            ask(&format!("POST /submissions/{token}/cancel")).await;
        }
    };
    tokio::join!(batch, meanwhile);
    assert!((200..280).contains(&refused.get()), "{refused:?}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and a sandbox"]
async fn a_list_of_large_rows_is_streamed() {
    LoadedServer::check("A list of large rows", Split, async |server| {
        let stdin = "x".repeat(sized(2 << 20, 1 << 20));
        let (post, mut tokens) = (server.poster("/submissions", &with(bash(":"), "stdin", &*stdin)), Vec::new());
        for _ in 0..sized(1000, 36) {
            tokens.extend(tokens_in(&json_of(server.send(post()).await.unwrap()).await));
        }
        let mut expected = Sha256::new().chain_update(r#"{"submissions":["#);
        for (index, token) in tokens.iter().rev().enumerate() {
            let comma = if index > 0 { "," } else { "" };
            expected.update(format!(r#"{comma}{{"stdin":"{stdin}","token":"{token}"}}"#));
        }
        // The other caller's first submission is on the next page.
        let count = tokens.len();
        let meta = json!({
            "current_page": 1, "next_page": 2, "prev_page": null, "total_pages": 2, "total_count": count + 1,
        });
        expected.update(format!(r#"],"meta":{meta}}}"#));

        let path = format!("/submissions?per_page={count}&fields=stdin,token&X-Auth-User=admin");
        let (mut reply, mut got) = (server.send(server.get(&path)).await.unwrap(), Sha256::new());
        let reading = async {
            while let Some(chunk) = reply.chunk().await.unwrap() {
                got.update(chunk);
            }
        };
        server.beside_the_other_caller(reading).await;
        assert_eq!(got.finalize(), expected.finalize());
        server.count_right();
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn replies_full_of_escapes_go_unread() {
    LoadedServer::check("Unread replies", Single, async |server| {
        let length = sized(16 << 20, 2_200_000);
        let code = json!({ "language": "bash", "code": format!("head -c {length} /dev/zero") });
        let post = server.poster("/run_code", &code);
        let unread = join_all((0..sized(10, 4)).map(|_| server.send(post()))).await;
        server.serves_the_other_caller().await;
        let escaped = r"\u0000".repeat(length);
        join_all(unread.into_iter().flatten().map(async |reply| {
            let rest: Value = without(&escaped, reply).await.parse().unwrap();
            assert_eq!(
                (&rest["status"], &rest["run_result"]["stdout"]),
                (&json!("Success"), &json!(""))
            );
            server.count_right();
        }))
        .await;
    })
    .await;
}

/// While all of the bodies wait in the queue, there is room for another caller's large one.
async fn bodies_wait(
    server: &LoadedServer,
    count: usize,
    path: &str,
    body: Value,
    stdout_at: &str,
) {
    let (blockers, post) = (server.block_slots().await, server.poster(path, &body));
    let expected = json!(format!("{}\n", body["stdin"].as_str().unwrap().len()));
    let flood = join_all((0..count).map(async |_| {
        let Some(reply) = server.send(post()).await else { return };
        assert_eq!(json_of(reply).await.pointer(stdout_at), Some(&expected));
        server.count_right();
    }));
    let meanwhile = async {
        let all_are_in =
            async || (server.queue_length().await + server.refusals() == count).then_some(());
        eventually("the bodies to be stored", all_are_in).await;
        let token = server.other.submit(with(bash("wc -c"), "stdin", "x".repeat(1_100_000))).await;
        join_all(blockers.iter().map(|token| server.cancel(token))).await;
        assert_printed(&server.other.result(&token).await, "1100000\n");
    };
    tokio::join!(flood, meanwhile);
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn thousands_of_bodies_wait() {
    LoadedServer::check("Waiting bodies of 250 KB", Single, async |server| {
        let body = with(bash("wc -c"), "stdin", "x".repeat(250_000));
        bodies_wait(server, sized(3000, 150), "/submissions?wait=true", body, "/stdout").await;
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn large_bodies_that_wait_shut_nobody_out() {
    LoadedServer::check("Waiting bodies of 1.1 MB", Single, async |server| {
        let body = json!({ "language": "bash", "code": "wc -c", "stdin": "x".repeat(1_100_000) });
        bodies_wait(server, sized(512, 25), "/run_code", body, "/run_result/stdout").await;
    })
    .await;
}

/// A large job that runs until it is cancelled, and its input.
async fn large_job(server: &LoadedServer) -> (String, String) {
    let stdin = "x".repeat(sized(10 << 20, 6 << 20));
    (start_running(server.flooder(), with(bash("sleep 290"), "stdin", &*stdin)).await, stdin)
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn event_streams_go_unread() {
    LoadedServer::check("Unread event streams", Single, async |server| {
        let (token, stdin) = large_job(server).await;
        let path = format!("/submissions/{token}/events?fields=stdin,verdict");
        let mut unread =
            join_all((0..sized(100, 20)).map(|_| server.send(server.get(&path)))).await;
        server.cancel(&token).await;
        server.beside_the_other_caller(pause(sized(8.0, 2.0))).await;
        unread.truncate(sized(100, 2));
        join_all(unread.into_iter().flatten().map(async |stream| {
            let rest = without(&stdin, stream).await;
            assert!(
                rest.ends_with("data: {\"stdin\":\"\",\"verdict\":\"cancelled\"}\n\n"),
                "{rest}"
            );
            server.count_right();
        }))
        .await;
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn many_wait_for_one_large_job() {
    LoadedServer::check("Waiting GETs", Single, async |server| {
        let (token, stdin) = large_job(server).await;
        let path = format!("/submissions/{token}?wait=true&fields=stdin,verdict");
        let waiting = join_all((0..sized(100, 20)).map(|_| server.send(server.get(&path))));
        let meanwhile = async {
            server.beside_the_other_caller(pause(1.0)).await;
            server.cancel(&token).await;
        };
        // No reply is read until all have begun, so those that find no room are refused.
        let (unread, ()) = tokio::join!(waiting, meanwhile);
        server.serves_the_other_caller().await;
        join_all(unread.into_iter().flatten().map(async |reply| {
            assert_eq!(without(&stdin, reply).await, r#"{"stdin":"","verdict":"cancelled"}"#);
            server.count_right();
        }))
        .await;
    })
    .await;
}
