//! Whether a full queue changes the CPU time that a program is charged.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, sleep};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;

use crate::client::{self, Client, Server};
use crate::programs::{self, Program};
use crate::report;
use crate::rounds::Samples;

const LOOP_TIME: Duration = Duration::from_millis(500);
const TRIAL_STEPS: u64 = 100_000_000;
const IN_QUEUE: u64 = 1;
/// Loops that keep the slots busy while the queue fills.
const HEAD_START: usize = 24;
const BATCH: usize = 20;
const PAUSE_WHEN_FULL: Duration = Duration::from_millis(10);

pub fn timing(servers: &[Server], samples: Option<usize>) -> Result<()> {
    let samples = samples.unwrap_or(15);
    for server in servers {
        let client = server.connect()?;
        let trial = cpu_time(&client.run(&programs::busy_loop(TRIAL_STEPS))?.body)?;
        let steps = TRIAL_STEPS as f64 * LOOP_TIME.div_duration_f64(trial);
        let program = programs::busy_loop(steps as u64);

        let idle = (0..samples).map(|_| cpu_time(&client.run(&program)?.body));
        let idle = Samples::new(&server.name, idle.collect::<Result<_>>()?);
        let busy = Samples::new(&server.name, under_load(server, &program, samples)?);
        report::times("Half-second loop, CPU time", &idle, 1.0, "");
        report::times("With the queue full", &busy, busy.median() / idle.median(), "0.9 to 1.1");
    }
    Ok(())
}

/// Queues the loops among small jobs, and then keeps the queue full behind them. Only those that
/// start after it first turned a batch away are counted, but a time-out of any is an error.
fn under_load(server: &Server, program: &Program, samples: usize) -> Result<Vec<Duration>> {
    let (client, case) = (&server.connect()?, &program.cases[0]);
    let mut limited = client::submission(program, case);
    limited["cpu_time_limit"] = 1.into();
    let mut loops = Vec::new();
    for _ in 0..HEAD_START + samples {
        let batch = [vec![limited.clone()], small_jobs(BATCH - 1)].concat();
        loops.extend(client.submit_batch(&batch)?.into_iter().flatten().take(1));
    }
    let mut last = Vec::new();
    while let Some(tokens) = client.submit_batch(&small_jobs(BATCH))? {
        last = tokens;
    }
    let read = |wait| -> Result<Vec<_>> {
        let read = |some| if wait { client.wait_for(some) } else { client.read_batch(some, false) };
        Ok(loops.chunks(BATCH).map(read).collect::<Result<Vec<_>>>()?.concat())
    };
    let when_full = read(false)?;

    let done = AtomicBool::new(false);
    let (results, last) = thread::scope(|scope| {
        let filler = scope.spawn(|| keep_full(&server.connect()?, last, &done));
        let results = read(true);
        done.store(true, Ordering::Relaxed);
        (results, filler.join().map_err(|_| anyhow!("a client panicked")))
    });
    // The next row needs an idle server.
    client.wait_for(&last??)?;

    let mut times = Vec::new();
    for (result, earlier) in results?.iter().zip(&when_full) {
        client::check(result, case)?;
        if client::status(earlier) == IN_QUEUE {
            times.push(cpu_time(result)?);
        }
    }
    ensure!(!times.is_empty(), "every loop had started before the queue was full");
    Ok(times)
}

/// Gives the tokens of the last batch that got in.
fn keep_full(client: &Client, mut last: Vec<String>, done: &AtomicBool) -> Result<Vec<String>> {
    while !done.load(Ordering::Relaxed) {
        match client.submit_batch(&small_jobs(BATCH))? {
            Some(tokens) => last = tokens,
            None => sleep(PAUSE_WHEN_FULL),
        }
    }
    Ok(last)
}

fn small_jobs(count: usize) -> Vec<Value> {
    let programs = std::iter::repeat_with(programs::text).take(count);
    programs.map(|program| client::submission(&program, &program.cases[0])).collect()
}

fn cpu_time(result: &Value) -> Result<Duration> {
    let seconds = result["time"].as_str().and_then(|time| time.parse().ok());
    Ok(Duration::try_from_secs_f64(seconds.with_context(|| format!("no time in {result}"))?)?)
}
