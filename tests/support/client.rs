//! An HTTP client of one server.

use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use serde_json::Value;

use super::{PATIENCE, eventually};

const EVERYTHING: &str = "fields=*,verdict,started_at,language_version";

#[derive(Clone)]
pub struct Client {
    /// Such as `http://127.0.0.1:40123`.
    pub url: String,
    http: reqwest::Client,
    pub(super) headers: HeaderMap,
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Client {
    pub fn new(url: &str) -> Self {
        // Fails only when another test has installed it.
        #[expect(deprecated, reason = "these clients speak no TLS, but reqwest wants a provider")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let http = reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(PATIENCE);
        // While a test blocks on a command, nothing notices that the server closes idle connections.
        let http = http.pool_idle_timeout(Duration::from_secs(5));
        Self { url: url.to_owned(), http: http.build().unwrap(), headers: HeaderMap::new() }
    }

    /// A client that also sends this header.
    pub fn with_header(&self, name: &'static str, value: &str) -> Self {
        let mut client = self.clone();
        client
            .headers
            .insert(name.parse::<reqwest::header::HeaderName>().unwrap(), value.parse().unwrap());
        client
    }

    /// The host and port.
    pub fn address(&self) -> &str {
        self.url.trim_start_matches("http://")
    }

    /// For anything unusual; [`Response::of`] sends it.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url)).headers(self.headers.clone())
    }

    pub async fn get(&self, path: &str) -> Response {
        Response::of(self.request(Method::GET, path)).await.unwrap()
    }

    pub async fn post(&self, path: &str, body: &Value) -> Response {
        self.try_post(path, body).await.unwrap()
    }

    pub async fn put(&self, path: &str, body: &Value) -> Response {
        Response::of(self.request(Method::PUT, path).body(body.to_string())).await.unwrap()
    }

    pub async fn delete(&self, path: &str) -> Response {
        Response::of(self.request(Method::DELETE, path)).await.unwrap()
    }

    pub async fn try_post(&self, path: &str, body: &Value) -> reqwest::Result<Response> {
        let request = self.request(Method::POST, path).header("Content-Type", "application/json");
        Response::of(request.body(body.to_string())).await
    }

    /// Submits with `wait=true`, and gives every field of the result.
    pub async fn run(&self, submission: Value) -> Value {
        self.post(&format!("/submissions?wait=true&{EVERYTHING}"), &submission).await.expect(201)
    }

    /// Submits, and gives the token.
    pub async fn submit(&self, submission: Value) -> String {
        let reply = self.post("/submissions", &submission).await.expect(201);
        reply["token"].as_str().unwrap().to_owned()
    }

    /// Polls until the submission is finished, and gives every field of it.
    pub async fn result(&self, token: &str) -> Value {
        self.wait_for_status(token, 3).await
    }

    /// Polls until the status page counts this many jobs that wait, and this many that run.
    pub async fn wait_for_jobs(&self, waiting: u64, running: u64) {
        eventually(&format!("{waiting} waiting and {running} running jobs"), async || {
            let status = self.get("/pages/status.json").await.expect(200);
            let workers = status["workers"].as_array().unwrap();
            let counts = workers.iter().flat_map(|it| [&it["busy"], &it["live_runs"]]);
            let busy: u64 = counts.map(|it| it.as_u64().unwrap()).sum();
            (status["queue"]["waiting"] == waiting && busy == running).then_some(())
        })
        .await;
    }

    /// Polls until the submission's status id is at least `id`.
    pub async fn wait_for_status(&self, token: &str, id: u64) -> Value {
        eventually(&format!("{token} to reach status {id}"), async || {
            let found = self.get(&format!("/submissions/{token}?{EVERYTHING}")).await.expect(200);
            (found["status_id"].as_u64().unwrap() >= id).then_some(found)
        })
        .await
    }
}

impl Response {
    pub async fn of(request: RequestBuilder) -> reqwest::Result<Self> {
        let response = request.send().await?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Ok(Self { status, headers, text: response.text().await? })
    }

    /// The JSON body, if the status is this one.
    #[track_caller]
    pub fn expect(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        self.text.parse().unwrap_or_else(|_| panic!("not JSON: {}", self.text))
    }

    /// The cause of a refusal with this status.
    #[track_caller]
    pub fn error(&self, status: u16) -> String {
        self.expect(status)["error"].as_str().unwrap().to_owned()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }
}
