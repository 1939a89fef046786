//! Who may open the socket, and when.

use base64::prelude::*;
use serde_json::json;

use super::with_bash;
use crate::support::{Client, Deployment, Socket, init};

async fn handshake(server: &Client, query: &str, headers: &[(&'static str, &str)]) -> u16 {
    Socket::try_open(server, query, headers).await.err().unwrap_or(101)
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn the_socket_needs_the_token_and_an_allowed_origin() {
    let setup = with_bash(Deployment::Single).set("AUTHN_TOKEN", "s3cr3t/?");
    let gavel = setup.set("ALLOW_ORIGIN", "app.example").set("LOG_LEVEL", "debug").start().await;
    let offer = |token| format!("gavel, gavel.token.{}", BASE64_URL_SAFE_NO_PAD.encode(token));
    let token = ("X-Auth-Token", "s3cr3t/?");

    for (query, header, status) in [
        ("", ("X-Other", "s3cr3t/?"), 401),
        ("", ("X-Auth-Token", "wrong"), 401),
        ("", ("Sec-WebSocket-Protocol", &*offer("wrong")), 401),
        ("", ("Sec-WebSocket-Protocol", "gavel, gavel.token.!"), 401),
        ("", token, 101),
        ("", ("Authorization", "Bearer s3cr3t/?"), 101),
        ("", ("Sec-WebSocket-Protocol", &*offer("s3cr3t/?")), 101),
        ("?X-Auth-Token=s3cr3t%2F%3F", ("X-Other", ""), 101),
    ] {
        assert_eq!(handshake(&gavel, query, &[header]).await, status, "{query} {header:?}");
    }
    for (origin, status) in [
        ("https://app.example", 101),
        (&gavel.url, 101),
        ("https://other.example", 403),
        ("http://127.0.0.1:1", 403),
        ("null", 403),
    ] {
        assert_eq!(handshake(&gavel, "", &[token, ("Origin", origin)]).await, status, "{origin}");
    }
    let log = gavel.server.log();
    assert!(!log.contains("s3cr3t") && !log.contains("gavel.token."), "{log}");
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_run_obeys_maintenance_mode_and_the_caps() {
    let cat = init("bash", "cat", json!({}));
    let refusal = async |server: &Client| {
        let (socket, answer) = Socket::open(server, &cat).await;
        assert_eq!(socket.rest().await.code, 4002);
        answer["message"].as_str().unwrap().to_owned()
    };
    let closed = with_bash(Deployment::Single).set("MAINTENANCE_MODE", "true").start().await;
    assert_eq!(refusal(&closed).await, "Gavel is currently in maintenance.");
    // With no token, only pages on this machine may call.
    assert_eq!(handshake(&closed, "", &[("Origin", "https://other.example")]).await, 403);
    assert_eq!(handshake(&closed, "", &[("Origin", "http://localhost:3000")]).await, 101);

    let setup = with_bash(Deployment::Single).set("MAX_LIVE_RUNS", "0").set("MAX_QUEUE_SIZE", "1");
    let full = setup.set("MAX_WAIT_TIME", "999").start().await;
    let _waiting = Socket::queue(&full, &cat).await;
    assert_eq!(refusal(&full).await, "queue is full");

    let setup = with_bash(Deployment::Single).set("MAX_LIVE_RUNS", "0");
    let hopeless = setup.set("MAX_WAIT_TIME", "0.1").start().await;
    assert!(Socket::queue(&hopeless, &cat).await.rest().await.error().contains("MAX_WAIT_TIME"));
}
