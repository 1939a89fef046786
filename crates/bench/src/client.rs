//! Judge0's API, from the outside.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderName};
use reqwest::{RequestBuilder, StatusCode};
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};

use crate::programs::{Case, Program};

const ACCEPTED: u64 = 3;
/// The client polls this often on servers that do not wait on a GET.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

pub struct Server {
    pub name: String,
    pub pids: Vec<u32>,
    pub service_pids: Vec<u32>,
    url: String,
    headers: HeaderMap,
}

impl Server {
    /// Takes a URL, or `NAME=URL`.
    pub fn new(named: &str, header_lines: &[String]) -> Result<Self> {
        let (name, url) = named.split_once('=').unwrap_or((named, named));
        let mut headers = HeaderMap::new();
        for line in header_lines {
            let (name, value) = line.split_once(':').context("--header takes \"NAME: VALUE\"")?;
            headers.append(name.parse::<HeaderName>()?, value.trim().parse()?);
        }
        let url = url.trim_end_matches('/').to_owned();
        Ok(Self { name: name.to_owned(), pids: Vec::new(), service_pids: Vec::new(), url, headers })
    }

    pub fn connect(&self) -> Result<Client> {
        self.connect_with(self.headers.clone())
    }

    /// A client that sends only this API key, or none.
    pub fn connect_as(&self, key: Option<&str>) -> Result<Client> {
        let bearer = key.map(|key| format!("Bearer {key}").parse()).transpose()?;
        self.connect_with(bearer.into_iter().map(|it| (AUTHORIZATION, it)).collect())
    }

    fn connect_with(&self, headers: HeaderMap) -> Result<Client> {
        // Installing the provider fails only when an earlier client has done it.
        #[expect(deprecated, reason = "it lacks only post-quantum key exchange")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut http = reqwest::Client::builder()
            .no_proxy()
            .default_headers(headers)
            .timeout(Duration::from_secs(600))
            // Nothing watches an idle connection, so it must go before the server closes it.
            .pool_idle_timeout(Duration::from_secs(2));
        if !self.url.starts_with("https:") {
            http = http.tls_certs_only([]);
        }
        let runtime = Builder::new_current_thread().enable_all().build()?;
        Ok(Client { url: self.url.clone(), http: http.build()?, runtime })
    }
}

/// One connection, driven by the thread that asks, so that no hand-over is timed.
pub struct Client {
    url: String,
    http: reqwest::Client,
    runtime: Runtime,
}

pub struct Reply {
    pub status: StatusCode,
    pub body: Value,
    /// The time from the request's first byte to the reply's last.
    pub took: Duration,
}

impl Client {
    pub fn get(&self, path: &str) -> Result<Reply> {
        self.send(self.http.get(format!("{}{path}", self.url)))
    }

    pub fn post(&self, path: &str, body: &Value) -> Result<Reply> {
        let request = self.http.post(format!("{}{path}", self.url));
        self.send(request.header(CONTENT_TYPE, "application/json").body(body.to_string()))
    }

    pub fn put(&self, path: &str, body: &Value) -> Result<Reply> {
        self.send(self.http.put(format!("{}{path}", self.url)).body(body.to_string()))
    }

    /// Hands each chunk of a reply to `take` as it arrives, and keeps none.
    pub fn stream(&self, path: &str, mut take: impl FnMut(&[u8])) -> Result<()> {
        self.runtime.block_on(async {
            let request = self.http.get(format!("{}{path}", self.url));
            let mut response = request.send().await?.error_for_status()?;
            while let Some(chunk) = response.chunk().await? {
                take(&chunk);
            }
            Ok(())
        })
    }

    fn send(&self, request: RequestBuilder) -> Result<Reply> {
        let request = request.build()?;
        self.runtime.block_on(async {
            let start = Instant::now();
            let response = self.http.execute(request).await?;
            let status = response.status();
            let bytes = response.bytes().await?;
            let took = start.elapsed();
            let body = serde_json::from_slice(&bytes)
                .unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into());
            Ok(Reply { status, body, took })
        })
    }

    /// Whether the server has what Gavel adds to the API.
    pub fn is_gavel(&self) -> Result<bool> {
        Ok(self.get("/healthz")?.body["status"] == "alive")
    }

    pub fn submit_and_wait(&self, submission: &Value) -> Result<Reply> {
        self.post("/submissions?wait=true", submission)?.successful()
    }

    /// Runs a program's first case, and checks the answer.
    pub fn run(&self, program: &Program) -> Result<Reply> {
        let case = program.cases.first().context("the program has no case")?;
        let reply = self.submit_and_wait(&submission(program, case))?;
        check(&reply.body, case)?;
        Ok(reply)
    }

    /// Runs a Python program's first case through SandboxFusion's API, and checks the answer.
    pub fn run_code(&self, program: &Program) -> Result<Duration> {
        let case = program.cases.first().context("the program has no case")?;
        let body = json!({ "language": "python", "code": program.source, "stdin": case.stdin });
        let Reply { body, took, .. } = self.post("/run_code", &body)?.successful()?;
        ensure!(
            body["status"] == "Success" && body["run_result"]["stdout"] == case.answer.as_str(),
            "wrong answer: expected {:?}, got {body}",
            case.answer
        );
        Ok(took)
    }

    /// Runs each case as a submission of one batch.
    pub fn run_batch(&self, program: &Program) -> Result<Duration> {
        let all: Vec<_> = program.cases.iter().map(|case| submission(program, case)).collect();
        let start = Instant::now();
        let results = self.wait_for(&self.submit_batch(&all)?.context("the queue is full")?)?;
        let took = start.elapsed();
        results.iter().zip(&program.cases).try_for_each(|(result, case)| check(result, case))?;
        Ok(took)
    }

    /// Runs the cases as one submission's `test_cases`.
    pub fn run_cases(&self, program: &Program) -> Result<Duration> {
        let cases = program.cases.iter();
        let cases = cases.map(|it| json!({ "stdin": it.stdin, "expected_output": it.answer }));
        let reply = self.submit_and_wait(&json!({
            "language_id": program.language.id,
            "source_code": program.source,
            "test_cases": Vec::from_iter(cases),
        }))?;
        for (index, case) in program.cases.iter().enumerate() {
            check(&reply.body["test_results"][index], case)?;
        }
        Ok(reply.took)
    }

    /// Calls the function `median` of `source` with the numbers of each of a program's cases.
    pub fn call_median(&self, source: &str, program: &Program) -> Result<Duration> {
        let call = |case: &Case| -> Result<Value> {
            let numbers = case.stdin.split_whitespace().skip(1).map(str::parse);
            let numbers: Vec<u64> = numbers.collect::<Result<_, _>>()?;
            Ok(json!({ "arguments": [numbers], "expected": case.answer.trim().parse::<u64>()? }))
        };
        let reply = self.submit_and_wait(&json!({
            "language_id": program.language.id,
            "source_code": source,
            "function": "median",
            "test_cases": program.cases.iter().map(call).collect::<Result<Vec<_>>>()?,
        }))?;
        ensure!(reply.body["tests_passed"] == program.cases.len(), "wrong answer: {}", reply.body);
        Ok(reply.took)
    }

    /// Submits a batch and returns its tokens, or `None` when the queue is full.
    pub fn submit_batch(&self, submissions: &[Value]) -> Result<Option<Vec<String>>> {
        let reply = self.post("/submissions/batch", &json!({ "submissions": submissions }))?;
        if reply.body["error"] == "queue is full" {
            return Ok(None);
        }
        let body = reply.successful()?.body;
        (0..submissions.len()).map(|index| token(&body[index])).collect::<Result<_>>().map(Some)
    }

    /// The submissions as they are now, or with `wait` once the server has them all finished.
    pub fn read_batch(&self, tokens: &[String], wait: bool) -> Result<Vec<Value>> {
        let path = format!("/submissions/batch?wait={wait}&tokens={}", tokens.join(","));
        let mut body = self.get(&path)?.successful()?.body;
        let found: Vec<Value> = serde_json::from_value(body["submissions"].take())?;
        ensure!(found.len() == tokens.len() && !found.contains(&Value::Null), "a token is lost");
        Ok(found)
    }

    pub fn wait_for(&self, tokens: &[String]) -> Result<Vec<Value>> {
        loop {
            let found = self.read_batch(tokens, true)?;
            if found.iter().all(|result| status(result) >= ACCEPTED) {
                return Ok(found);
            }
            sleep(POLL_INTERVAL);
        }
    }
}

impl Reply {
    pub fn successful(self) -> Result<Self> {
        ensure!(self.status.is_success(), "the server said {}: {}", self.status, self.body);
        Ok(self)
    }
}

pub fn submission(program: &Program, case: &Case) -> Value {
    json!({
        "language_id": program.language.id,
        "source_code": program.source,
        "stdin": case.stdin,
        "expected_output": case.answer,
    })
}

pub fn token(body: &Value) -> Result<String> {
    Ok(body["token"].as_str().with_context(|| format!("no token in {body}"))?.to_owned())
}

pub fn status(result: &Value) -> u64 {
    result["status"]["id"].as_u64().unwrap_or_default()
}

/// Both the server's verdict and the output itself must be right.
pub fn check(result: &Value, case: &Case) -> Result<()> {
    ensure!(
        status(result) == ACCEPTED && result["stdout"] == case.answer.as_str(),
        "wrong answer: expected {:?}, got {result}",
        case.answer
    );
    Ok(())
}
