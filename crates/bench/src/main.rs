//! Measures Judge0-compatible servers over HTTP, against the same programs with no server.
//!
//! `scripts/bench` starts Gavel and runs this. `docs/performance.md` has the method.

mod client;
mod functions;
mod local;
mod processes;
mod programs;
mod report;
mod rounds;
mod row;
mod scale;
mod suites;
mod table;

use anyhow::{Context, Result};
use clap::Parser;

use crate::client::Server;
use crate::row::Row;

/// Measures Judge0-compatible servers against the same programs run bare on this machine
#[derive(Parser)]
#[command(name = "gavel-bench")]
struct Arguments {
    /// What to measure [default: all from python to get]
    rows: Vec<Row>,
    /// A server to measure; may be repeated
    #[arg(long = "server", value_name = "[NAME=]URL", required = true)]
    servers: Vec<String>,
    /// A process of that server, counted with its descendants; may be repeated
    #[arg(long = "pid", value_name = "NAME=PID")]
    pids: Vec<String>,
    /// A process of that server's database or queue, which only `disk` counts; may be repeated
    #[arg(long = "service-pid", value_name = "NAME=PID")]
    service_pids: Vec<String>,
    /// Sent with every request; may be repeated
    #[arg(long = "header", value_name = "NAME: VALUE")]
    headers: Vec<String>,
    /// How many samples each row takes of each contender, in place of its own number
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    samples: Option<u32>,
    /// Leave bubblewrap out
    #[arg(long)]
    no_peer: bool,
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let servers = arguments.servers()?;
    let samples = arguments.samples.map(|samples| samples as usize);
    let rows = if arguments.rows.is_empty() { &table::ROWS[..] } else { &arguments.rows };

    println!("{}", report::hardware());
    let table = table::Table::new(&servers, samples, !arguments.no_peer);
    for &row in rows {
        match row {
            Row::Functions => functions::against_programs(&servers, samples),
            Row::Shared => functions::in_one_process(&servers, samples),
            Row::Suites => suites::against_own_commands(&servers, samples),
            Row::Idle => scale::idle(&servers, samples),
            Row::Disk => scale::disk(&servers, samples),
            Row::Soak => scale::soak(&servers, samples),
            Row::History => scale::history(&servers, samples),
            Row::Lists => scale::lists(&servers, samples),
            Row::Keys => scale::keys(&servers, samples),
            Row::Stdin => scale::stdin(&servers, samples),
            Row::Timing => scale::timing(&servers, samples),
            row => table.measure(row),
        }?;
    }
    table.print_toolchains();
    Ok(())
}

impl Arguments {
    fn servers(&self) -> Result<Vec<Server>> {
        let servers = self.servers.iter().map(|server| Server::new(server, &self.headers));
        let mut servers = servers.collect::<Result<Vec<_>>>()?;
        for named in &self.pids {
            let (server, pid) = owner_of(named, &mut servers)?;
            server.pids.push(pid);
        }
        for named in &self.service_pids {
            let (server, pid) = owner_of(named, &mut servers)?;
            server.service_pids.push(pid);
        }
        Ok(servers)
    }
}

/// Reads `NAME=PID`.
fn owner_of<'a>(named: &str, servers: &'a mut [Server]) -> Result<(&'a mut Server, u32)> {
    let parsed = named.rsplit_once('=').and_then(|(name, pid)| Some((name, pid.parse().ok()?)));
    let (name, pid) = parsed.with_context(|| format!("{named:?} is not NAME=PID"))?;
    let server = servers.iter_mut().find(|server| server.name == name);
    Ok((server.with_context(|| format!("no --server is named {name:?}"))?, pid))
}
