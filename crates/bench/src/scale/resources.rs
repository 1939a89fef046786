//! What a server holds at rest, and whether that grows.

use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::client::Server;
use crate::processes::Processes;
use crate::programs::{self, Program};
use crate::report::{self, figure};
use crate::rounds::{Samples, side_by_side};

const SOAK_CLIENTS: usize = 8;
const SOAK_STAGES: usize = 5;
/// This wait is long enough for the last runs to be cleared away.
const SETTLING: Duration = Duration::from_secs(1);
/// By default Gavel lets a template go once it has been unused for 30 seconds.
const HEAD_STARTS_GONE: Duration = Duration::from_secs(40);

/// `seconds` stands in for the number of samples.
pub fn idle(servers: &[Server], seconds: Option<usize>) -> Result<()> {
    for server in servers {
        fill_slots(server)?;
    }
    sleep(SETTLING);
    for server in servers {
        report_idle(server, "Just after Python runs", "", "")?;
    }
    sleep(HEAD_STARTS_GONE);
    let span = Duration::from_secs(seconds.unwrap_or(15) as u64);
    for (server, used) in servers.iter().zip(cpu_time_at_rest(servers, span)?) {
        let cpu = figure(100.0 * used.div_duration_f64(span));
        report_idle(server, "Once the templates have gone", &cpu, "40")?;
    }
    Ok(())
}

fn report_idle(server: &Server, moment: &str, cpu: &str, target: &str) -> Result<()> {
    let processes = Processes::of(server)?;
    report::line([
        ("Idle", &server.name),
        ("When", moment),
        ("Resident, MB", &figure(processes.resident())),
        ("Target", target),
        ("With sandboxes, MB", &figure(processes.proportional())),
        ("Processes", &processes.count().to_string()),
        ("CPU, % of a core", cpu),
    ]);
    Ok(())
}

pub fn cpu_time_at_rest(servers: &[Server], span: Duration) -> Result<Vec<Duration>> {
    let read = || servers.iter().map(|server| Ok(Processes::of(server)?.cpu_times())).collect();
    let before: Result<Vec<_>> = read();
    sleep(span);
    Ok(read()?.iter().zip(&before?).map(|(after, before)| after.since(before)).collect())
}

/// A server that has never run anything may not have made its sandboxes and templates yet.
fn fill_slots(server: &Server) -> Result<()> {
    flood(server, 10 * SOAK_CLIENTS, programs::text)?;
    flood(server, 2 * SOAK_CLIENTS, programs::python).map(drop)
}

pub fn soak(servers: &[Server], submissions: Option<usize>) -> Result<()> {
    let stage_size = submissions.unwrap_or(100_000).div_ceil(SOAK_STAGES);
    for server in servers {
        let mut done = 0;
        for _ in 0..SOAK_STAGES {
            let start = Instant::now();
            let samples = flood(server, stage_size, programs::text)?;
            let rate = samples.len() as f64 / start.elapsed().as_secs_f64();
            done += samples.len();
            sleep(SETTLING);
            let processes = Processes::of(server)?;
            report::line([
                ("Soak", &server.name),
                ("Submissions", &done.to_string()),
                ("Each second", &figure(rate)),
                ("p99, ms", &figure(samples.percentile(99))),
                ("Resident, MB", &figure(processes.resident())),
                ("With sandboxes, MB", &figure(processes.proportional())),
                ("Processes", &processes.count().to_string()),
                ("Descriptors", &processes.descriptors().to_string()),
            ]);
        }
    }
    Ok(())
}

fn flood(server: &Server, submissions: usize, make: fn() -> Program) -> Result<Samples> {
    let times = side_by_side(0..SOAK_CLIENTS, |_| {
        let client = server.connect()?;
        let run = |_| Ok(client.run(&make())?.took);
        (0..submissions.div_ceil(SOAK_CLIENTS)).map(run).collect::<Result<Vec<_>>>()
    })?;
    Ok(Samples::new(&server.name, times.concat()))
}
