//! Sets submitting with a tenant's key against submitting to a server that needs none.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::history::submit;
use crate::client::{Client, Server};
use crate::rounds::{Contender, Pace, interleave};
use crate::{programs, report};

pub fn keys(servers: &[Server], samples: Option<usize>) -> Result<()> {
    let (pairs, odd) = servers.as_chunks::<2>();
    ensure!(odd.is_empty(), "keys takes its servers in pairs");
    let pace = Pace { samples: samples.unwrap_or(4000), burst: 50, clients: 1 };
    let quotas = json!({
        "max_unfinished": 1000, "requests_per_minute": 1_000_000, "cpu_seconds_per_day": 1_000_000,
    });
    for [open, closed] in pairs {
        let clients = [
            (open.name.clone(), open.connect_as(None)?),
            (closed.name.clone(), new_tenant(closed, "plain", &json!({}))?),
            (format!("{} and quotas", closed.name), new_tenant(closed, "capped", &quotas)?),
        ];
        let compare = |work, sample: fn(&Client) -> Result<Duration>| {
            let contenders = clients
                .each_ref()
                .map(|(name, client)| Contender::new(name, move |_| sample(client)));
            interleave(&contenders, pace).map(|all| report::against_first(work, &all, "1.05"))
        };
        compare("Submit", submit)?;
        compare("Submit and wait", |client| Ok(client.run(&programs::text())?.took))?;
    }
    Ok(())
}

fn new_tenant(server: &Server, name: &str, settings: &Value) -> Result<Client> {
    let (operator, path) = (server.connect()?, format!("/tenants/{name}"));
    operator.put(&path, settings)?.successful()?;
    let made = operator.post(&format!("{path}/keys"), &json!({}))?.successful()?.body;
    server.connect_as(Some(made["key"].as_str().context("no key was given")?))
}
