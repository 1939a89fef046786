//! How many bytes a server and its services write to disk for each request.

use std::thread::sleep;
use std::time::Duration;

use anyhow::Result;

use crate::client::{Client, Server};
use crate::processes::Processes;
use crate::programs;
use crate::report::{self, figure};
use crate::rounds::side_by_side;

const CLIENTS: usize = 2;
/// The stored submissions are this many times fewer than the runs that are not kept.
const FEWER_STORED: usize = 20;
/// SQLite's erasing, PostgreSQL's log writer and a heartbeat all come round in this time.
const SETTLING: Duration = Duration::from_secs(4);

/// The stored submissions show that the count works: it is zero for a store that is in memory.
pub fn disk(servers: &[Server], requests: Option<usize>) -> Result<()> {
    let requests = requests.unwrap_or(10_000);
    let run_code = |client: &Client| client.run_code(&programs::python()).map(drop);
    let store = |client: &Client| client.run(&programs::python()).map(drop);
    for server in servers {
        run_code(&server.connect()?)?;
        sleep(SETTLING);
        measure(server, "`/run_code`", requests, run_code, "1000")?;
        measure(server, "`wait=true`, stored", requests.div_ceil(FEWER_STORED), store, "")?;
    }
    Ok(())
}

fn measure(
    server: &Server,
    work: &str,
    requests: usize,
    send: impl Fn(&Client) -> Result<()> + Sync,
    target: &str,
) -> Result<()> {
    let written = || Processes::with_services(server)?.bytes_written();
    let (before, each) = (written()?, requests.div_ceil(CLIENTS));
    side_by_side(0..CLIENTS, |_| {
        let client = server.connect()?;
        (0..each).try_for_each(|_| send(&client))
    })?;
    sleep(SETTLING);
    let (bytes, requests) = (written()?.saturating_sub(before), each * CLIENTS);
    report::line([
        ("Written to disk", work),
        ("Run by", &server.name),
        ("Requests", &requests.to_string()),
        ("Bytes each", &figure(bytes as f64 / requests as f64)),
        ("Target", target),
    ]);
    Ok(())
}
