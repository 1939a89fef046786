//! Sets a server with many stored submissions against one with few.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::resources::cpu_time_at_rest;
use crate::client::{self, Client, Server};
use crate::rounds::{Contender, Pace, Samples, interleave};
use crate::{programs, report, table};

const TARGET: &str = "1.3";
/// Gavel sweeps once in this time.
const SWEEP_PERIOD: Duration = Duration::from_secs(3);
const SWEEPS: usize = 9;

pub fn history(servers: &[Server], samples: Option<usize>) -> Result<()> {
    let (pairs, odd) = servers.as_chunks::<2>();
    ensure!(odd.is_empty(), "history takes its servers in pairs");
    let sweeps = (0..SWEEPS).map(|_| cpu_time_at_rest(servers, SWEEP_PERIOD));
    let sweeps = sweeps.collect::<Result<Vec<_>>>()?;
    let mut sweeps = servers.iter().enumerate().map(|(index, server)| {
        Samples::new(&server.name, sweeps.iter().map(|times| times[index]).collect())
    });

    let pace = Pace { samples: samples.unwrap_or(1000), burst: 50, clients: 1 };
    for [few, many] in pairs {
        let pair = [(&few.name, &few.connect()?), (&many.name, &many.connect()?)];
        let compare = |work, sample: fn(&Client) -> Result<Duration>| {
            let contenders =
                pair.map(|(name, client)| Contender::new(name, move |_| sample(client)));
            interleave(&contenders, pace).map(|all| report::against_first(work, &all, TARGET))
        };
        compare("Submit", submit)?;
        let getters = pair.iter().map(|(name, client)| table::getter(name, client));
        let gets = interleave(&getters.collect::<Result<Vec<_>>>()?, pace)?;
        report::against_first("GET by token", &gets, TARGET);
        compare("First page of the list", first_page)?;
        report::against_first("Sweep, CPU time", &Vec::from_iter(sweeps.by_ref().take(2)), TARGET);
    }
    Ok(())
}

/// Times the wait for the token. The run is over before the next is sent.
pub fn submit(client: &Client) -> Result<Duration> {
    let program = programs::text();
    let case = &program.cases[0];
    let reply = client.post("/submissions", &client::submission(&program, case))?.successful()?;
    client::check(&client.wait_for(&[client::token(&reply.body)?])?[0], case)?;
    Ok(reply.took)
}

fn first_page(client: &Client) -> Result<Duration> {
    let reply = client.get("/submissions")?.successful()?;
    let listed = reply.body["submissions"].as_array().map_or(0, Vec::len);
    ensure!(listed == 20, "the first page has {listed} submissions");
    Ok(reply.took)
}
