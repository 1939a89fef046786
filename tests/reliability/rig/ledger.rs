//! Keeps submitting through whatever goes wrong, and holds Gavel to every token it hands out.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{bash, pause, tokens_in, with};
use crate::support::{Answer, Client, Listener, Response, eventually};

/// The fields of a callback, in a callback's encoding.
const VIEW: &str = "base64_encoded=true";

pub struct Ledger {
    servers: Vec<Client>,
    receiver: Listener,
    /// How often each token's callback was answered with a 200.
    deliveries: Arc<Mutex<HashMap<String, u64>>>,
    books: Mutex<Books>,
}

#[derive(Default)]
struct Books {
    /// The number that each token's program was given.
    handed_out: HashMap<String, u64>,
    /// The first final result seen of each token.
    results: HashMap<String, Value>,
    counts: BTreeMap<&'static str, u64>,
}

impl Ledger {
    /// Its receiver fails the first try at about one callback in twenty.
    pub async fn new(servers: Vec<Client>) -> Self {
        let deliveries = Arc::<Mutex<HashMap<String, u64>>>::default();
        let record = Arc::clone(&deliveries);
        let receiver = Listener::answering(move |earlier, request| {
            let mut record = record.lock().unwrap();
            let token = request.json()["token"].as_str().unwrap().to_owned();
            let is_first_try = !record.contains_key(&token);
            let delivered = record.entry(token).or_default();
            match earlier % 40 {
                19 if is_first_try => Answer::Status(500),
                39 if is_first_try => Answer::Drop,
                _ => {
                    *delivered += 1;
                    Answer::Status(200)
                }
            }
        });
        Self { servers, receiver: receiver.await, deliveries, books: Mutex::default() }
    }

    fn count(&self, what: &'static str) {
        *self.books.lock().unwrap().counts.entry(what).or_default() += 1;
    }

    /// Each run prints a different nonce, so a result replaced by another attempt's would show.
    fn program(&self, number: u64) -> Value {
        let source = format!("read -r n; sleep 0.{:02}; echo \"$n $SRANDOM\"", number % 20);
        let [source, stdin] = [source, number.to_string()].map(|text| BASE64_STANDARD.encode(text));
        let submission = with(bash(&source), "stdin", stdin);
        with(submission, "callback_url", self.receiver.url("/"))
    }

    /// Sends the programs with these numbers until they are taken: several as a batch, and one
    /// sometimes with `wait=true`. Half the requests carry an idempotency key.
    pub async fn submit(&self, numbers: Vec<u64>) {
        let first = numbers[0];
        let programs: Vec<_> = numbers.iter().map(|&number| self.program(number)).collect();
        let (path, body) = match programs.as_slice() {
            [one] => (format!("/submissions?{VIEW}&wait={}", first.is_multiple_of(3)), one.clone()),
            _ => (format!("/submissions/batch?{VIEW}"), json!({ "submissions": programs })),
        };
        let reply = self
            .persist(201, async |server| {
                let keyed = server.with_header("Idempotency-Key", &first.to_string());
                if first.is_multiple_of(2) { &keyed } else { server }.try_post(&path, &body).await
            })
            .await;
        let tokens = tokens_in(&reply);
        assert_eq!(tokens.len(), numbers.len());
        for (token, number) in tokens.into_iter().zip(numbers) {
            assert_eq!(self.books.lock().unwrap().handed_out.insert(token, number), None);
        }
        if reply.get("status").is_some() {
            self.record(&reply);
        }
    }

    /// Tries the servers at random. Only a 503 or a broken connection is worth another try.
    async fn persist(
        &self,
        status: u16,
        request: impl AsyncFn(&Client) -> reqwest::Result<Response>,
    ) -> Value {
        let attempt = async || {
            match request(&self.servers[fastrand::usize(..self.servers.len())]).await {
                Ok(reply) if reply.status == 503 => self.count("503 replies"),
                Ok(reply) => return Some(reply.expect(status)),
                Err(_) => self.count("failed connections"),
            }
            pause(0.1).await;
            None
        };
        eventually("a server to answer", attempt).await
    }

    /// Checks one sighting of a submission against its program and every earlier sighting.
    fn record(&self, seen: &Value) {
        let token = seen["token"].as_str().expect("a token that was handed out is unknown");
        let Books { handed_out, results, .. } = &mut *self.books.lock().unwrap();
        if let Some(first) = results.get(token) {
            return assert_eq!(seen, first, "a final result changed");
        }
        if seen["status"]["id"].as_u64().unwrap() > 2 {
            assert_eq!(seen["status"]["id"], 3, "{seen}");
            let stdout = BASE64_STANDARD.decode(seen["stdout"].as_str().unwrap().trim()).unwrap();
            let stdout = String::from_utf8(stdout).unwrap();
            let (number, nonce) = stdout.trim().split_once(' ').unwrap();
            assert_eq!(number, handed_out[token].to_string(), "{token} has another's output");
            assert!(nonce.parse::<u32>().is_ok(), "{stdout}");
            results.insert(token.to_owned(), seen.clone());
        }
    }

    async fn read(&self, tokens: &[String]) {
        for chunk in tokens.chunks(20) {
            let path = format!("/submissions/batch?{VIEW}&tokens={}", chunk.join(","));
            let get = async |server: &Client| {
                Response::of(server.request(reqwest::Method::GET, &path)).await
            };
            let was_finished = |token| self.books.lock().unwrap().results.contains_key(token);
            let finished_before: Vec<_> = chunk.iter().map(was_finished).collect();
            let reply = self.persist(200, get).await;
            let sightings = reply["submissions"].as_array().unwrap();
            for (seen, finished_before) in sightings.iter().zip(finished_before) {
                // A reply that was under way when another showed the result may rightly lack it.
                if finished_before || !matches!(seen["status"]["id"].as_u64(), Some(1 | 2)) {
                    self.record(seen);
                }
            }
        }
    }

    /// Reads the submissions that have not been seen finished, and says how many they were.
    pub async fn read_unfinished(&self) -> usize {
        let unfinished: Vec<_> = {
            let Books { handed_out, results, .. } = &*self.books.lock().unwrap();
            handed_out.keys().filter(|token| !results.contains_key(*token)).cloned().collect()
        };
        self.read(&unfinished).await;
        unfinished.len()
    }

    pub async fn wait_until_finished(&self) {
        let finished = async || (self.read_unfinished().await == 0).then_some(());
        eventually("every token to finish", finished).await;
    }

    /// Waits for every result and callback, checks them all once more, and gives the figures.
    pub async fn audit(&self, expected: u64) -> BTreeMap<&'static str, u64> {
        self.wait_until_finished().await;
        let tokens: Vec<_> = self.books.lock().unwrap().handed_out.keys().cloned().collect();
        assert_eq!(tokens.len() as u64, expected);
        let all_called = async || {
            let deliveries = self.deliveries.lock().unwrap().clone();
            tokens.iter().all(|token| deliveries.get(token) > Some(&0)).then_some(deliveries)
        };
        let deliveries = eventually("every callback", all_called).await;
        self.read(&tokens).await;
        let bodies = self.receiver.received().into_iter().map(|request| request.json());
        let handed_out = |body: &Value| tokens.iter().any(|token| body["token"] == *token);
        bodies.filter(handed_out).for_each(|body| self.record(&body));

        let mut figures = self.books.lock().unwrap().counts.clone();
        let repeats = tokens.iter().map(|token| deliveries[token] - 1).sum();
        figures.insert("callbacks delivered again", repeats);
        figures.insert("stored with the reply lost", (deliveries.len() - tokens.len()) as u64);
        figures
    }
}
