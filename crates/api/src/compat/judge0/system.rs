//! The routes that describe the host and the workers.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Map, Value, json};

use super::info::{PLAIN_TEXT, VERSION};
use crate::http::{AuthenticatedRequest, Error, Reply, reply};

static HOST: LazyLock<Map<String, Value>> = LazyLock::new(describe_host);

pub async fn host(request: AuthenticatedRequest) -> Reply {
    let mut host = tokio::task::spawn_blocking(|| HOST.clone()).await.map_err(Error::internal)?;
    host.insert("Sandbox".to_owned(), levels(&request).await?.into());
    Ok(reply::ok(&host))
}

pub async fn sandbox(request: AuthenticatedRequest) -> Reply {
    let (version, levels) = (env!("CARGO_PKG_VERSION"), levels(&request).await?);
    Ok(reply::text(
        PLAIN_TEXT,
        format!("Gavel's own sandbox\nVersion: {version}\nLevel: {levels}\n"),
    ))
}

/// There is one queue, which is listed once it has had a submission. A slot counts as a worker.
pub async fn workers(request: AuthenticatedRequest) -> Reply {
    let load = request.service.backends.load(&request.principal).await?;
    let Some((waiting, workers)) = load else { return Ok(reply::ok(&json!([]))) };
    let (mut idle, mut working, mut paused) = (0, 0, 0);
    for worker in workers {
        let free = worker.slots.saturating_sub(worker.busy);
        working += worker.busy;
        *if worker.draining { &mut paused } else { &mut idle } += free;
    }
    Ok(reply::ok(&json!([{
        "queue": VERSION,
        "size": waiting,
        "available": idle + working + paused,
        "idle": idle,
        "working": working,
        "paused": paused,
        "failed": 0,
    }])))
}

/// The sandbox levels of the workers that are alive.
async fn levels(request: &AuthenticatedRequest) -> Result<String, Error> {
    let workers = request.service.backends.workers().await?;
    let levels: BTreeSet<_> = workers.into_iter().map(|worker| worker.sandbox).collect();
    Ok(if levels.is_empty() { "no worker".to_owned() } else { Vec::from_iter(levels).join(", ") })
}

fn describe_host() -> Map<String, Value> {
    let mut host = Map::new();
    // This much is known on a host without `lscpu`.
    host.insert("Architecture".to_owned(), std::env::consts::ARCH.into());
    if let Ok(lscpu) = Command::new("lscpu").env("LC_ALL", "C").output() {
        let lines = String::from_utf8_lossy(&lscpu.stdout);
        host.extend(pairs(&lines).map(|(key, value)| (key.to_owned(), value.into())));
    }
    let memory = fs::read_to_string("/proc/meminfo").unwrap_or_default();
    for (name, line) in [("Mem", "MemTotal"), ("Swap", "SwapTotal")] {
        let total = pairs(&memory).find(|(key, _)| *key == line);
        let kilobytes = total.and_then(|(_, total)| total.strip_suffix(" kB")?.parse().ok());
        host.extend(kilobytes.map(|kilobytes| (name.to_owned(), as_free_writes(kilobytes).into())));
    }
    host
}

fn pairs(lines: &str) -> impl Iterator<Item = (&str, &str)> {
    lines.lines().filter_map(|line| line.split_once(':')).map(|(a, b)| (a.trim(), b.trim()))
}

fn as_free_writes(kilobytes: f64) -> String {
    let gibibytes = kilobytes / 1024.0 / 1024.0;
    match gibibytes {
        0.0 => "0B".to_owned(),
        ..1.0 => format!("{:.0}Mi", kilobytes / 1024.0),
        ..10.0 => format!("{gibibytes:.1}Gi"),
        _ => format!("{gibibytes:.0}Gi"),
    }
}
