//! A problem that is larger than the memory its server and workers may use.
//!
//! `GAVEL_TEST_PROBLEM_MB` is its size: 500 for the figures in the docs, which `--nocapture` shows.

use std::time::Instant;
use std::{env, fs};

use futures_util::future::join_all;
use serde_json::{Value, json};
use sqlx::{Connection, PgConnection};

use super::{delete, put, setup, solving, zip};
use crate::support::{Deployment, Process, eventually};

const MEGABYTE: usize = 1_000_000;
const MOST_RESIDENT_MB: usize = 200;

fn megabytes() -> usize {
    env::var("GAVEL_TEST_PROBLEM_MB").map_or(4, |size| size.parse().unwrap())
}

/// Half is one case; the rest are a hundredth each. Each has its own last line, and its answer is that
/// line with the input's size.
fn cases(megabytes: usize) -> impl Iterator<Item = (String, String)> {
    (0..=50).map(move |number| {
        let size = megabytes * MEGABYTE / if number == 0 { 2 } else { 100 };
        let line = format!("{number:0999}\n");
        (line.repeat(size / line.len()), format!("{size} {number}\n"))
    })
}

fn as_json(cases: impl Iterator<Item = (String, String)>) -> String {
    let cases = cases.map(|(input, answer)| json!({ "stdin": input, "expected_output": answer }));
    json!({ "test_cases": Value::from_iter(cases) }).to_string()
}

const SOLUTION: &str = "
import sys
size = 0
for line in sys.stdin.buffer:
    size += len(line)
print(size, int(line))";

fn peak_megabytes(process: &Process) -> usize {
    let status = fs::read_to_string(format!("/proc/{}/status", process.id())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    peak.trim_end_matches("kB").trim().parse::<usize>().unwrap() * 1024 / MEGABYTE
}

#[tokio::test]
#[ignore = "needs a sandbox, toolchains, PostgreSQL and Redis"]
async fn is_stored_once_judged_by_two_workers_in_little_memory_and_then_removed() {
    let megabytes = megabytes();
    let gavel = setup(Deployment::Split, "python").set("COUNT", "1").workers(2).start().await;
    let mut database =
        PgConnection::connect(&gavel.database.as_ref().unwrap().url()).await.unwrap();
    let mut stored_bytes = async || {
        let sql = "SELECT coalesce(sum(length(data)), 0) FROM gavel.blob_chunks";
        sqlx::query_scalar::<_, i64>(sql).fetch_one(&mut database).await.unwrap()
    };

    let files = cases(megabytes).enumerate().flat_map(|(number, (input, answer))| {
        let path = format!("data/secret/{number:02}");
        [(format!("{path}.in"), input), (format!("{path}.ans"), answer)]
    });
    let package = zip(files.chain([("problem.yaml".to_owned(), "name: Large\n".to_owned())]));
    let started = Instant::now();
    let summary = put(&gavel, "large", package).await.expect(201);
    println!("uploaded {} bytes in {:.1?}", summary["size"], started.elapsed());
    assert!(summary["size"].as_u64().unwrap() >= (megabytes * MEGABYTE) as u64);
    assert_eq!(stored_bytes().await, summary["size"]);

    put(&gavel, "same", as_json(cases(megabytes).skip(1).take(2))).await.expect(201);
    assert_eq!(stored_bytes().await, summary["size"]);

    // Each worker has a cache of its own once it has judged a stored problem.
    let solution = crate::with(solving("large", SOLUTION), json!({ "language_id": 71 }));
    eventually("both workers to judge it", async || {
        let started = Instant::now();
        for result in join_all([(); 2].map(|()| gavel.run(solution.clone()))).await {
            assert_eq!(result["tests_passed"], 51, "{} {}", result["verdict"], result["message"]);
        }
        println!("judged twice in {:.1?}", started.elapsed());
        gavel.setup.folder().join("data/problem-cache/1").exists().then_some(())
    })
    .await;
    let peaks: Vec<_> =
        [&gavel.server].into_iter().chain(&gavel.workers).map(peak_megabytes).collect();
    println!("peak resident MB of the server and each worker: {peaks:?}");
    assert!(peaks.iter().all(|peak| *peak < MOST_RESIDENT_MB), "{peaks:?}");

    delete(&gavel, "large").await.expect(200);
    delete(&gavel, "same").await.expect(200);
    eventually("the data to be removed", async || (stored_bytes().await == 0).then_some(())).await;
}

#[tokio::test]
async fn is_read_a_case_at_a_time_when_it_is_json() {
    let gavel = crate::without_worker().set("AUTHZ_TOKEN", "setter").start_cold().await;
    let summary = put(&gavel, "large", as_json(cases(megabytes()).skip(1))).await.expect(201);
    let peak = peak_megabytes(&gavel.server);
    println!("{} bytes in JSON; peak resident MB of the server: {peak}", summary["size"]);
    assert!(summary["tests_total"] == 50 && peak < MOST_RESIDENT_MB, "{peak} {summary}");
}
