use reqwest::Method;
use serde_json::Value;

use super::{cancel, initialize, patient, run_bash, stdout};
use crate::sleeper::Sleeper;
use crate::support::{Client, Deployment, Response, Setup};

crate::support::in_both_deployments!(a_call_is_cancelled_by_its_own_client_alone);

pub async fn post(client: Client, message: Value) -> Response {
    client.with_header("Accept", "application/json, text/event-stream").post("/mcp", &message).await
}

async fn new_session(server: &Client) -> Client {
    let reply = post(server.clone(), initialize()).await;
    server.with_header("Mcp-Session-Id", reply.header("Mcp-Session-Id").unwrap())
}

async fn a_call_is_cancelled_by_its_own_client_alone(deployment: Deployment) {
    let gavel = patient(deployment).start().await;
    let (one, other) = (new_session(&gavel).await, new_session(&gavel).await);
    let (ones, others) = (Sleeper::new(), Sleeper::new());
    let ones_call = tokio::spawn(post(one.clone(), run_bash(1, &ones.code())));
    let others_call = tokio::spawn(post(other, run_bash(1, &others.code())));
    tokio::join!(ones.started(), others.started());

    assert_eq!(post(one.clone(), cancel(1)).await.status, 202);
    assert_eq!(ones_call.await.unwrap().expect(200)["error"]["code"], -32800);
    ones.stopped().await;
    assert_eq!(stdout(&post(one, run_bash(2, "echo on")).await.expect(200)), "on\n");
    assert!(others.is_running());

    others_call.abort();
    others.stopped().await;
}

#[tokio::test]
#[ignore = "needs a sandbox, toolchains, PostgreSQL and Redis"]
async fn any_server_carries_on_what_another_began() {
    let gavel = patient(Deployment::Split).start().await;
    let session = post(gavel.client.clone(), initialize()).await;
    let (_process, second) = gavel.another_server().await;
    let second = second.with_header("Mcp-Session-Id", session.header("Mcp-Session-Id").unwrap());
    assert_eq!(stdout(&post(second, run_bash(1, "echo hi")).await.expect(200)), "hi\n");
}

#[tokio::test]
async fn a_foreign_host_or_origin_needs_a_server_with_a_token() {
    let setup = || Setup::new(Deployment::Single).set("COUNT", "0");
    let open = setup().start_cold().await;
    let locked = setup().set("AUTHN_TOKEN", "secret").start_cold().await;
    for (name, value) in [("Host", "gavel.example"), ("Origin", "https://app.example")] {
        assert_eq!(post(open.with_header(name, value), initialize()).await.status, 403);
        let holder = locked.with_header(name, value).with_header("X-Auth-Token", "secret");
        let reply = post(holder, initialize()).await.expect(200);
        assert_eq!(reply["result"]["serverInfo"]["name"], "gavel");
    }
    for method in [Method::GET, Method::DELETE] {
        assert_eq!(Response::of(open.request(method, "/mcp")).await.unwrap().status, 405);
    }
    let too_large = post(open.client.clone(), run_bash(1, &"#".repeat(16 << 20))).await;
    assert!(too_large.error(413).contains("16384 KB"));
}
