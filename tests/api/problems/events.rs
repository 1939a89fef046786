use std::fs;

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use super::setup;
use crate::support::{Client, Deployment};
use crate::{bash, in_both_deployments, with, without_worker};

in_both_deployments!(cases_are_told_as_they_finish_and_a_late_reader_gets_all);

pub(super) struct Events {
    response: reqwest::Response,
    unread: Vec<u8>,
}

impl Events {
    pub async fn of(client: &Client, token: &str) -> Self {
        let request = client.request(Method::GET, &format!("/submissions/{token}/events"));
        let response = request.send().await.unwrap();
        assert_eq!(response.headers()["Content-Type"], "text/event-stream");
        Self { response, unread: Vec::new() }
    }

    /// The next event's name and data. `None` when the stream has ended.
    pub async fn next(&mut self) -> Option<(String, Value)> {
        loop {
            let Some(end) = self.unread.windows(2).position(|pair| pair == b"\n\n") else {
                self.unread.extend(self.response.chunk().await.unwrap()?);
                continue;
            };
            let event = String::from_utf8(self.unread.drain(..end + 2).collect()).unwrap();
            let field = |name| event.lines().find_map(|line| line.strip_prefix(name));
            if let (Some(name), Some(data)) = (field("event: "), field("data: ")) {
                return Some((name.to_owned(), data.parse().unwrap()));
            }
        }
    }

    async fn expect(&mut self, name: &str) -> Value {
        let (found, data) = self.next().await.unwrap();
        assert_eq!(found, name, "{data}");
        data
    }

    pub async fn rest(mut self) -> Vec<(String, Value)> {
        let mut events = Vec::new();
        while let Some(event) = self.next().await {
            events.push(event);
        }
        events
    }
}

fn names(events: &[(String, Value)]) -> Vec<&str> {
    events.iter().map(|(name, _)| name.as_str()).collect()
}

async fn cases_are_told_as_they_finish_and_a_late_reader_gets_all(deployment: Deployment) {
    let gavel = setup(deployment, "bash").set("COUNT", "1").set("MAX_WALL_TIME_LIMIT", "600");
    let gavel = gavel.start().await;
    let sleeping = |cases: Value| {
        with(
            bash("read n; sleep $n; echo $n"),
            json!({ "wall_time_limit": 600, "test_cases": cases }),
        )
    };
    let cancel =
        async |token| gavel.post(&format!("/submissions/{token}/cancel"), &json!({})).await;
    let blocker = gavel.submit(sleeping(json!([{ "stdin": "600" }]))).await;
    let token = gavel.submit(sleeping(json!([{ "stdin": "0" }, { "stdin": "600" }]))).await;

    let mut events = Events::of(&gavel, &token).await;
    assert_eq!(events.expect("status").await, json!({ "id": 1, "description": "In Queue" }));
    cancel(&blocker).await;
    assert_eq!(events.expect("status").await["id"], 2);
    let first = events.expect("test").await;
    assert_eq!((&first["index"], &first["stdout"]), (&json!(0), &json!("0\n")));
    let mut joined = Events::of(&gavel, &token).await;
    assert_eq!(joined.expect("status").await["id"], 2);
    assert_eq!(joined.expect("test").await, first);
    cancel(&token).await;
    assert_eq!(events.expect("result").await["verdict"], "cancelled");
    assert_eq!(events.next().await, None);

    let result = gavel.run(sleeping(json!([{ "stdin": "0" }, { "stdin": "0.0" }]))).await;
    let token = result["token"].as_str().unwrap();
    let late = Events::of(&gavel, token).await.rest().await;
    assert_eq!(names(&late), ["status", "test", "test", "result"]);
    assert_eq!(late[3].1, gavel.get(&format!("/submissions/{token}")).await.expect(200));
    let resumed = Events::of(&gavel.with_header("Last-Event-ID", "1"), token).await.rest().await;
    assert_eq!(resumed[1..], late[2..]);
    let path = format!("/submissions/{token}/events");
    assert_eq!(gavel.with_header("Last-Event-ID", "end").get(&path).await.status, 204);
}

#[tokio::test]
async fn waiting_readers_hold_no_thread_and_no_connection() {
    let gavel = without_worker().start_cold().await;
    let token = gavel.submit(bash("echo")).await;
    let readers = join_all((0..300).map(|_| Events::of(&gavel, &token))).await;
    let threads = fs::read_dir(format!("/proc/{}/task", gavel.server.id())).unwrap().count();
    assert!(threads < 20 + 2 * std::thread::available_parallelism().unwrap().get(), "{threads}");

    // The store has far fewer connections than there are readers.
    gavel.post(&format!("/submissions/{token}/cancel"), &json!({})).await.expect(200);
    for events in join_all(readers.into_iter().map(Events::rest)).await {
        assert_eq!(names(&events), ["status", "result"]);
    }
    let unknown = gavel.get("/submissions/00000000-0000-4000-8000-000000000000/events").await;
    assert_eq!(unknown.error(404), "no submission has this token");
}
