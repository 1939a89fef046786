//! What every API has in common: the token, maintenance mode, the queue's cap, and no memory.

use futures_util::{SinkExt, StreamExt};
use reqwest::Method;
use serde_json::{Value, json};
use tokio_tungstenite::connect_async;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{Error, Message};

use crate::mcp;
use crate::sleeper::Sleeper;
use crate::support::{Client, Deployment, Response, Setup, Socket};

crate::support::in_both_deployments!(every_api_has_the_same_guards);

const TOKEN: &str = "secret";
/// Each with the status of a refusal by the queue. An API that has said yes to the request can
/// only refuse in its own protocol.
const RUNNING: [(&str, u16); 6] = [
    ("/run", 503),
    ("/eval/run", 503),
    ("/run_code", 504),
    ("/mcp", 200),
    ("/api/v2/execute", 503),
    ("/api/v2/connect", 101),
];
const READING: [&str; 5] =
    ["/health", "/eval/health", "/eval/languages", "/api/v2/runtimes", "/api/v2/packages"];

/// Asks a route to run Bash, and gives the status and all that it said.
async fn run_bash(url: String, route: &str, token: Option<&str>, code: String) -> (u16, String) {
    let client = Client::new(&url);
    let client = token.map_or(client.clone(), |token| client.with_header("X-Auth-Token", token));
    let piston = json!({ "language": "bash", "version": "*", "files": [{ "content": code }] });
    let Response { status, text, .. } = match route {
        "/mcp" => mcp::post(client, mcp::run_bash(1, &code)).await,
        "/api/v2/connect" => return connect(&client, token, piston).await,
        "/api/v2/execute" => client.post(route, &piston).await,
        _ => {
            let limits = json!({ "wallClockSeconds": 60 });
            let body =
                json!({ "language": "bash", "code": code, "limits": limits, "run_timeout": 600 });
            client.post(route, &body).await
        }
    };
    (status, text)
}

async fn connect(server: &Client, token: Option<&str>, mut init: Value) -> (u16, String) {
    let url = format!("ws://{}/api/v2/connect", server.address());
    let mut request = url.into_client_request().unwrap();
    if let Some(token) = token {
        request.headers_mut().insert("X-Auth-Token", token.parse().unwrap());
    }
    let mut socket = match connect_async(request).await {
        Ok((socket, _)) => socket,
        Err(Error::Http(refusal)) => return (refusal.status().as_u16(), String::new()),
        Err(error) => panic!("{error}"),
    };
    init["type"] = json!("init");
    socket.send(Message::text(init.to_string())).await.unwrap();
    let mut said = String::new();
    while let Some(Ok(message)) = socket.next().await {
        said += message.to_text().unwrap();
    }
    (101, said)
}

async fn every_api_has_the_same_guards(deployment: Deployment) {
    let mut setup = Setup::new(deployment);
    for (key, value) in [
        ("WORKER_LANGUAGES", "bash"),
        ("COUNT", "1"),
        ("MAX_QUEUE_SIZE", "1"),
        ("AUTHN_TOKEN", TOKEN),
        ("AUTHZ_TOKEN", "keeper"),
        ("WALL_TIME_LIMIT", "600"),
        ("MAX_WALL_TIME_LIMIT", "600"),
        ("PISTON_RUN_TIMEOUT", "600000"),
    ] {
        setup = setup.set(key, value);
    }
    let mut gavel = setup.start().await;
    strangers_are_refused(&gavel).await;
    let holder = gavel.with_header("X-Auth-Token", TOKEN);
    runs_are_made_or_stopped_and_not_kept(&holder).await;

    let sleeper = Sleeper::new();
    let submission = json!({ "language": "bash", "source_code": sleeper.code() });
    holder.submit(submission.clone()).await;
    sleeper.started().await;
    holder.submit(submission).await;
    runs_are_refused(&holder, "queue is full").await;

    gavel.server.launch.settings.insert("MAINTENANCE_MODE".to_owned(), "true".to_owned());
    gavel.restart_server().await;
    let holder = gavel.with_header("X-Auth-Token", TOKEN);
    runs_are_refused(&holder, "in maintenance").await;
    for method in [Method::POST, Method::DELETE] {
        let refusal = change_packages(&holder.with_header("X-Auth-User", "keeper"), method).await;
        assert!(refusal.status == 503 && refusal.text.contains("in maintenance"), "{refusal:?}");
    }
    for route in READING {
        holder.get(route).await.expect(200);
    }
}

#[tokio::test]
async fn with_no_api_key_no_setting_lets_a_foreign_page_into_any_api() {
    let rebound = [("Host", "page.example"), ("Origin", "http://page.example")];
    for (key, value) in [
        ("ALLOW_ORIGIN", "one.example"),
        ("DISALLOW_ORIGIN", "bad.example"),
        ("TRUSTED_PROXIES", "127.0.0.1"),
    ] {
        let setup = Setup::new(Deployment::Single).set("COUNT", "0");
        let gavel = setup.set(key, value).start_cold().await;
        for headers in [&rebound[..], &rebound[..1], &rebound[1..], &[("Origin", "null")]] {
            let page = (headers.iter()).fold(gavel.client.clone(), |client, (name, value)| {
                client.with_header(name, value)
            });
            for path in RUNNING.map(|(path, _)| path).into_iter().chain(["/submissions"]) {
                let reply = page.post(path, &json!({})).await;
                assert_eq!(reply.status, 403, "{key} {headers:?} {path}");
            }
            let handshake = Socket::try_open(&gavel, "", headers).await;
            assert_eq!(handshake.err(), Some(403), "{key} {headers:?}");
        }
    }
}

async fn change_packages(client: &Client, method: Method) -> Response {
    let package = json!({ "language": "no-such-language", "version": "*" });
    Response::of(client.request(method, "/api/v2/packages").body(package.to_string()))
        .await
        .unwrap()
}

async fn strangers_are_refused(server: &Client) {
    for (route, _) in RUNNING {
        for token in [None, Some("wrong")] {
            let (status, said) =
                run_bash(server.url.clone(), route, token, "echo".to_owned()).await;
            assert_eq!(status, 401, "{route}: {said}");
        }
    }
    for route in READING {
        assert_eq!(server.get(route).await.status, 401, "{route}");
        assert_eq!(
            server.get(&format!("{route}?X-Auth-Token={TOKEN}")).await.status,
            200,
            "{route}"
        );
    }
    for method in [Method::POST, Method::DELETE] {
        assert_eq!(change_packages(server, method.clone()).await.status, 401);
        let holder = server.with_header("X-Auth-Token", TOKEN);
        assert_eq!(change_packages(&holder, method).await.status, 403);
    }
}

async fn runs_are_made_or_stopped_and_not_kept(holder: &Client) {
    for (route, _) in RUNNING {
        let ask = |code| run_bash(holder.url.clone(), route, Some(TOKEN), code);
        let (_, said) = ask("echo got $((6 * 7))".to_owned()).await;
        assert!(said.contains("got 42"), "{route}: {said}");

        let sleeper = Sleeper::new();
        let left = tokio::spawn(ask(sleeper.code()));
        sleeper.started().await;
        left.abort();
        sleeper.stopped().await;
        holder.wait_for_jobs(0, 0).await;
    }
}

async fn runs_are_refused(holder: &Client, cause: &str) {
    for (route, expected) in RUNNING {
        let (status, said) =
            run_bash(holder.url.clone(), route, Some(TOKEN), "echo".to_owned()).await;
        assert!(status == expected && said.contains(cause), "{route}: {status} {said}");
        assert!(route != "/run_code" || said.contains("SandboxError"), "{said}");
    }
}
