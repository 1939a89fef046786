//! A server under load, and the promises that it must keep under every one.

use std::cell::Cell;
use std::time::{Duration, Instant};

use reqwest::{Method, RequestBuilder, Response};
use serde_json::{Value, json};

use crate::rig::*;
use crate::support::{Client, Deployment, Gavel, eventually};

/// A full load can keep a request waiting for all of `MAX_WAIT_TIME`.
const LONGEST_REQUEST: Duration = Duration::from_secs(660);

/// The size of a load: its full one, or else one that is too much for a budget of 32 MB.
pub fn sized<T>(full: T, small: T) -> T {
    if from_env("GAVEL_TEST_FULL_LOAD", 0) == 1 { full } else { small }
}

pub struct LoadedServer {
    pub gavel: Gavel,
    /// The caller who makes the load has connections of its own, which close with it.
    flooder: Client,
    pub other: Client,
    name: String,
    idle_mb: u64,
    started: Instant,
    right: Cell<usize>,
    refused: Cell<usize>,
}

impl LoadedServer {
    /// Puts the `load` on a server of this deployment, or on one of each if the load is full.
    pub async fn check(name: &str, deployment: Deployment, load: impl AsyncFn(&Self)) {
        for deployment in sized(vec![Deployment::Single, Deployment::Split], vec![deployment]) {
            let server = Self::start(format!("{name}, {deployment:?}"), deployment).await;
            load(&server).await;
            server.check_memory().await;
        }
    }

    async fn start(name: String, deployment: Deployment) -> Self {
        raise_open_file_limit();
        let setup =
            setup(deployment).set("AUTHN_TOKEN", "flooder other").set("AUTHZ_TOKEN", "admin");
        let setup = match sized(true, false) {
            true => setup.wrapper(&["prlimit", "--nofile=20000"]),
            false => setup.set("SERVER_MEMORY", "32 MB"),
        };
        let gavel = setup.start().await;
        let [flooder, other] = ["flooder", "other"]
            .map(|key| Client::new(&gavel.url).with_header("X-Auth-Token", key));
        assert_printed(&other.run(bash("echo")).await, "\n");
        let idle_mb = megabytes(&gavel, "VmRSS");
        let (started, right, refused) = (Instant::now(), Cell::new(0), Cell::new(0));
        Self { gavel, flooder, other, name, idle_mb, started, right, refused }
    }

    pub fn flooder(&self) -> &Client {
        &self.flooder
    }

    pub fn get(&self, path: &str) -> RequestBuilder {
        self.flooder.request(Method::GET, path).timeout(LONGEST_REQUEST)
    }

    /// Makes requests that share one body, of which the test could not hold thousands.
    pub fn poster<'a>(
        &'a self,
        path: &'a str,
        body: &Value,
    ) -> impl Fn() -> RequestBuilder + use<'a> {
        let body: &'static str = body.to_string().leak();
        move || self.flooder.request(Method::POST, path).body(body).timeout(LONGEST_REQUEST)
    }

    /// Gives the reply with its body unread, unless it is a refusal that says to retry.
    pub async fn send(&self, request: RequestBuilder) -> Option<Response> {
        let reply = request.send().await.unwrap();
        if reply.status().is_success() {
            return Some(reply);
        }
        let retried = if reply.url().path() == "/run_code" { 504 } else { 503 };
        let (status, says_when) = (reply.status(), reply.headers().contains_key("Retry-After"));
        assert!(status == retried && says_when, "{status} {:?}", reply.text().await);
        self.refused.update(|count| count + 1);
        None
    }

    pub fn count_right(&self) {
        self.right.update(|count| count + 1);
    }

    pub fn refusals(&self) -> usize {
        self.refused.get()
    }

    /// Takes both slots until the submissions are [cancelled](Self::cancel).
    pub async fn block_slots(&self) -> [String; 2] {
        let block = || start_running(&self.flooder, bash("sleep 290"));
        [block().await, block().await]
    }

    pub async fn cancel(&self, token: &str) {
        self.other.post(&format!("/submissions/{token}/cancel"), &json!({})).await.expect(200);
    }

    pub async fn queue_length(&self) -> usize {
        self.other.get("/workers").await.expect(200)[0]["size"].as_u64().unwrap() as usize
    }

    pub async fn serves_the_other_caller(&self) {
        assert_printed(&self.other.run(bash("echo served")).await, "served\n");
    }

    /// Does `work`, while the other caller is served again and again.
    pub async fn beside_the_other_caller<T>(&self, work: impl Future<Output = T>) -> T {
        let is_done = Cell::new(false);
        let working = async { (work.await, is_done.set(true)).0 };
        let serving = async {
            while !is_done.get() {
                pause(0.5).await;
                self.serves_the_other_caller().await;
            }
        };
        tokio::join!(working, serving).0
    }

    async fn check_memory(self) {
        let Self { gavel, flooder, other, name, idle_mb, started, right, refused } = self;
        let (peak_mb, took) = (megabytes(&gavel, "VmHWM"), started.elapsed());
        println!(
            "{name}: {} right and {} refused in {took:.0?}; {idle_mb} MB idle, {peak_mb} MB at the peak",
            right.get(),
            refused.get()
        );
        let worker_mb = if gavel.workers.is_empty() { 20 } else { 0 };
        assert!(right.get() > 0 && peak_mb < sized(700, idle_mb + 32 + worker_mb));

        drop(flooder);
        let is_back = async || (megabytes(&gavel, "VmRSS") < idle_mb + sized(60, 25)).then_some(());
        eventually("memory to be given back", is_back).await;
        pause(sized(3.0, 0.0)).await;
        println!("{name}: {} MB afterwards", megabytes(&gavel, "VmRSS"));
        assert_printed(&other.run(bash("echo")).await, "\n");
    }
}

fn megabytes(gavel: &Gavel, figure: &str) -> u64 {
    process_status(gavel.server.id(), figure).unwrap() / 1024
}
