//! Sets filtered lists, scores and an export among many submissions against the same among few.
//!
//! `scripts/bench` fills both stores of a pair with the same matches, spread through the history.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::client::Server;
use crate::processes::Processes;
use crate::report::{self, figure};
use crate::rounds::{Contender, Pace, interleave};

const TARGET: &str = "1.5";
/// An export's memory is read this often.
const LOOK_INTERVAL: Duration = Duration::from_millis(20);

/// Each request, with the number of its matches.
const LISTS: [(&str, &str, u64); 7] = [
    ("First page by problem", "/submissions?problem=rare", 1000),
    ("First page by label", "/submissions?label.user=u7", 20),
    ("First page by verdict", "/submissions?verdict=wrong_answer", 1000),
    ("First page by language", "/submissions?language=bash", 1000),
    ("First page by time", "/submissions?since=2026-01-01&until=2026-01-01T00:16:40Z", 1000),
    ("By a common and a rare label", "/submissions?label.course=all&label.user=u7", 20),
    ("A problem's scores", "/problems/rare/scores?by=user", 50),
];

pub fn lists(servers: &[Server], samples: Option<usize>) -> Result<()> {
    let (pairs, odd) = servers.as_chunks::<2>();
    ensure!(odd.is_empty(), "lists takes its servers in pairs");
    let pace = Pace { samples: samples.unwrap_or(300), burst: 20, clients: 1 };
    for [few, many] in pairs {
        let pair = [(&few.name, &few.connect()?), (&many.name, &many.connect()?)];
        for (work, path, expected) in LISTS {
            let contenders = pair.map(|(name, client)| {
                Contender::new(name, move |_| {
                    let reply = client.get(path)?.successful()?;
                    let scores = reply.body["scores"].as_array().map(|it| it.len() as u64);
                    let found = scores.or(reply.body["meta"]["total_count"].as_u64());
                    ensure!(found == Some(expected), "{path} has {found:?} matches");
                    Ok(reply.took)
                })
            });
            report::against_first(work, &interleave(&contenders, pace)?, TARGET);
        }
    }
    servers.iter().try_for_each(export)
}

/// Reads every submission as CSV, and watches the memory of the server and its worker meanwhile.
fn export(server: &Server) -> Result<()> {
    let (client, processes) = (server.connect()?, Processes::of(server)?);
    let stored = client.get("/submissions")?.successful()?.body["meta"]["total_count"].take();
    let (before, start) = (processes.resident(), Instant::now());
    let (mut lines, mut peak, mut looked) = (0, before, start);
    client.stream("/submissions?format=csv", |chunk| {
        lines += chunk.iter().filter(|byte| **byte == b'\n').count();
        if looked.elapsed() >= LOOK_INTERVAL {
            (peak, looked) = (peak.max(processes.resident()), Instant::now());
        }
    })?;
    let rows = lines.saturating_sub(1);
    ensure!(stored == rows, "the export has {rows} of {stored} submissions");
    report::line([
        ("Export from", &server.name),
        ("Rows", &rows.to_string()),
        ("Seconds", &figure(start.elapsed().as_secs_f64())),
        ("Resident before, MB", &figure(before)),
        ("At the peak, MB", &figure(peak)),
        ("Target", "flat"),
    ]);
    Ok(())
}
