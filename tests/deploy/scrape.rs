//! Reads a process's metrics.

use crate::support::{Client, Process, eventually};

pub struct Scrape(pub String);

impl Scrape {
    pub async fn of(client: &Client) -> Self {
        let reply = client.get("/metrics").await;
        assert_eq!(reply.status, 200, "{}", reply.text);
        assert!(reply.header("content-type").unwrap().starts_with("text/plain; version=0.0.4"));
        Self(reply.text)
    }

    /// The first in which `series` has this value.
    pub async fn once(client: &Client, series: &str, value: f64) -> Self {
        eventually(&format!("{series} to be {value}"), async || {
            Some(Self::of(client).await).filter(|scrape| scrape.get(series) == Some(value))
        })
        .await
    }

    /// `series` is a name with all its labels, as exported.
    pub fn get(&self, series: &str) -> Option<f64> {
        self.samples().find(|(found, _)| *found == series).map(|(_, value)| value.parse().unwrap())
    }

    pub fn samples(&self) -> impl Iterator<Item = (&str, &str)> {
        let lines = self.0.lines().filter(|line| !line.starts_with('#'));
        lines.map(|line| line.rsplit_once(' ').unwrap())
    }

    #[track_caller]
    pub fn expect(&self, samples: &[(&str, f64)]) {
        for &(series, value) in samples {
            assert_eq!(self.get(series), Some(value), "{series} in\n{}", self.0);
        }
    }
}

/// A client of the process's `METRICS_LISTEN`.
pub async fn monitor_of(process: &mut Process) -> Client {
    let line = process.wait_for_log("/metrics").await;
    Client::new(line.split_whitespace().last().unwrap().trim_end_matches("/metrics"))
}
