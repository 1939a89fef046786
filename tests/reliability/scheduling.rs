//! Workers under more work than fits: long jobs, large memory limits, endless output, a full disk.

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};

use crate::rig::*;
use crate::support::{self, Client, Deployment, Response};

const SECONDS_OF_A_JOB: f64 = 15.0;
/// Prints when it starts and when it ends.
const SPAN: &str = "echo $EPOCHREALTIME; sleep 1; echo $EPOCHREALTIME";

async fn put_problem(client: &Client, id: &str, problem: Value) -> Value {
    let request = client.request(Method::PUT, &format!("/problems/{id}"));
    let request = request.header("X-Auth-User", "setter").body(problem.to_string());
    Response::of(request).await.unwrap().expect(201)
}

fn solving(problem: &str, source: &str) -> Value {
    json!({ "language_id": BASH, "source_code": source, "problem": problem })
}

/// Sends a burst of four jobs, and then keeps two one-slot workers 90% busy.
async fn drain(cases: u32) {
    let gavel = setup(Deployment::Split).set("COUNT", "1").workers(2).start().await;
    let (url, jobs) = (gavel.database.as_ref().unwrap().url(), from_env("GAVEL_LONG_JOBS", 4));
    let job = bash(&format!("sleep {}", SECONDS_OF_A_JOB / f64::from(cases)));
    let job = with(job, "test_cases", vec![json!({}); cases as usize]);
    let (start, gap) = (Instant::now(), SECONDS_OF_A_JOB / 2.0 / 0.9);
    let submit = async |index: u64| {
        pause(index.saturating_sub(3) as f64 * gap).await;
        let sent = Instant::now();
        let token = gavel.submit(job.clone()).await;
        let result = gavel.result(&token).await;
        assert_eq!(result["tests_passed"], cases, "{result}");
        sent.elapsed()
    };
    let never_repeated = async {
        loop {
            assert_eq!(count(&url, "SELECT count(*) FROM gavel.jobs WHERE attempt > 1").await, 0);
            pause(1.0).await;
        }
    };
    let times: Vec<Duration> = tokio::select! {
        times = join_all((0..jobs).map(submit)) => times,
        () = never_repeated => unreachable!(),
    };
    let (all, longest, last) =
        (start.elapsed(), times.iter().max().unwrap(), times.last().unwrap());
    println!(
        "{jobs} jobs of {cases} cases: {all:.1?} in all, {longest:.1?} at most, {last:.1?} last"
    );
    let overtaken = "SELECT count(*) FROM gavel.results older JOIN gavel.results newer
        ON newer.id > older.id AND newer.finished_at < older.started_at";
    assert_eq!(count(&url, overtaken).await, 0);
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and a sandbox"]
async fn a_backlog_of_long_jobs_drains_in_order_and_nothing_runs_twice() {
    tokio::join!(drain(30), drain(1));
}

fn overlap(outputs: &[&Value]) -> bool {
    let times = |output: &&Value| -> Vec<f64> {
        output.as_str().unwrap().lines().map(|time| time.parse().unwrap()).collect()
    };
    let mut spans = Vec::from_iter(outputs.iter().map(times));
    spans.sort_by(|a, b| a[0].total_cmp(&b[0]));
    spans.windows(2).any(|pair| pair[1][0] < pair[0][1])
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn runs_start_only_when_their_memory_limits_fit_together() {
    let setup = setup(Deployment::Single).set("COUNT", "3").set("WORKER_MEMORY", "1GB");
    let gavel = setup.start().await;
    for (megabytes, overlaps) in [(600, false), (300, true), (1 << 20, false)] {
        let body = json!({ "language": "bash", "code": SPAN, "memory_limit_MB": megabytes });
        let replies = join_all([(); 3].map(|()| gavel.post("/run_code", &body))).await;
        let replies = Vec::from_iter(replies.iter().map(|reply| reply.expect(200)));
        let outputs = Vec::from_iter(replies.iter().map(|reply| &reply["run_result"]["stdout"]));
        assert_eq!(overlap(&outputs), overlaps, "{megabytes} MB: {replies:?}");
    }
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_limit_that_no_worker_can_hold_is_lowered_or_refused_as_each_api_says() {
    let setup = setup(Deployment::Single).set("WORKER_MEMORY", "128MB");
    let gavel = setup.set("MEMORY_LIMIT", "400000").set("AUTHZ_TOKEN", "setter").start().await;
    let complaint = json!({
        "memory_limit": ["must be less than or equal to 131072, the most that a worker has"],
    });
    assert_eq!(gavel.run(bash("true")).await["memory_limit"], 131_072);
    let stated = with(bash("true"), "memory_limit", 131_073);
    assert_eq!(gavel.post("/submissions", &stated).await.expect(422), complaint);
    let problem = json!({ "test_cases": [{ "expected_output": "" }], "memory_limit": 262_144 });
    put_problem(&gavel, "large", problem).await;
    assert_eq!(gavel.post("/submissions", &solving("large", "true")).await.expect(422), complaint);

    let hog = "exec tail /dev/zero";
    let body = json!({ "language": "bash", "code": hog, "memory_limit_MB": 1 << 20 });
    let reply = gavel.post("/run_code", &body).await.expect(200);
    assert_eq!(reply["status"], "SandboxError");
    assert!(reply["message"].as_str().unwrap().ends_with("raise WORKER_MEMORY"), "{reply}");
    let body = json!({ "language": "bash", "code": "true", "limits": { "memoryMb": 1024 } });
    assert_eq!(gavel.post("/run", &body).await.expect(200)["ok"], true);

    let piston = json!({ "language": "bash", "version": "*", "files": [{ "content": "true" }] });
    assert_eq!(gavel.post("/api/v2/execute", &piston).await.expect(200)["run"]["code"], 0);
    let stated = with(piston, "run_memory_limit", 200_000_000);
    assert_eq!(
        gavel.post("/api/v2/execute", &stated).await.expect(400)["message"],
        "run_memory_limit cannot exceed the configured limit of 131072000"
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and a sandbox"]
async fn a_large_run_goes_to_the_worker_that_can_hold_it() {
    let mut gavel = setup(Deployment::Split).set("WORKER_MEMORY", "128MB").start().await;
    let mut launch = gavel.setup.launch("gavel-worker", &[]);
    launch.settings.insert("WORKER_MEMORY".to_owned(), "2GB".to_owned());
    gavel.workers.push(launch.spawn());
    let large = with(bash("sleep 200"), "memory_limit", 500_000);
    let accepted = async || {
        gavel.post("/submissions", &large).await.text.parse::<Value>().ok()?["token"]
            .as_str()
            .map(drop)
    };
    for _ in 0..3 {
        support::eventually("the larger worker to be known", accepted).await;
    }
    let url = gavel.database.as_ref().unwrap().url();
    let held = "SELECT count(*) FROM gavel.jobs JOIN gavel.workers ON worker = workers.id
        WHERE memory_kb > 500000";
    support::eventually("two to start", async || (count(&url, held).await == 2).then_some(()))
        .await;
    assert_printed(&gavel.run(bash("echo small")).await, "small\n");
    assert_eq!(count(&url, "SELECT count(*) FROM gavel.jobs WHERE worker IS NULL").await, 1);
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn endless_output_on_a_problem_with_a_large_limit_is_cut_before_it_is_stored() {
    let gavel = setup(Deployment::Single).set("AUTHZ_TOKEN", "setter").start().await;
    let case = json!({ "expected_output": "y", "hidden": false });
    put_problem(&gavel, "loud", json!({ "test_cases": [case], "max_file_size": 262_144 })).await;
    let results = join_all([(); 2].map(|()| gavel.run(solving("loud", "yes")))).await;
    for result in results {
        assert_eq!(result["verdict"], "output_limit_exceeded");
        assert_eq!(result["stdout"].as_str().unwrap().len(), 4096 << 10);
    }
    let [peak, now] =
        ["VmHWM", "VmRSS"].map(|it| process_status(gavel.server.id(), it).unwrap() >> 10);
    println!("{peak} MB at the peak, and {now} MB afterwards");
    assert!(peak < 700 && now < 200, "{peak} MB at the peak, and {now} MB afterwards");
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_total_time_limit_binds_a_submission_and_a_stored_problem() {
    let gavel = setup(Deployment::Single).set("AUTHZ_TOKEN", "setter").start().await;
    let cases = vec![json!({ "expected_output": "", "hidden": false }); 130];
    let limited = json!({ "test_cases": cases, "total_time_limit": 1.5 });
    assert_eq!(put_problem(&gavel, "many", limited.clone()).await["total_time_limit"], "1.5");
    let asks_for_more = with(solving("many", "sleep 9"), "total_time_limit", 1000);
    for submission in [support::with(bash("sleep 9"), limited), asks_for_more] {
        let result = gavel.run(submission).await;
        let verdicts = [0, 1, 129].map(|index| result["test_results"][index]["verdict"].clone());
        assert_eq!(verdicts, ["time_limit_exceeded", "skipped", "skipped"]);
        assert_eq!(result["message"], "Total time limit exceeded");
    }
    let refused = gavel.post("/submissions", &with(bash("true"), "total_time_limit", 0)).await;
    assert_eq!(refused.expect(422)["total_time_limit"][0], "must be greater than or equal to 1");
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis, a sandbox and a mount namespace"]
async fn a_full_disk_under_the_problem_cache_fails_no_submission() {
    let disk = Disk::new(8);
    let mut gavel =
        setup(Deployment::Split).set("AUTHZ_TOKEN", "setter").workers(0).start_cold().await;
    let mut launch = gavel.setup.launch("gavel-worker", &[]);
    launch.settings.insert("DATA_DIR".to_owned(), disk.path().join("data").display().to_string());
    launch.wrapper = disk.wrapper();
    gavel.workers.push(launch.spawn());

    let solve = async |gavel: &Client, id: &str, bytes: usize| {
        let case = json!({ "stdin": id.repeat(bytes), "expected_output": bytes.to_string() });
        put_problem(gavel, id, json!({ "test_cases": [case] })).await;
        let result = gavel.run(solving(id, "wc -c")).await;
        assert_eq!(result["verdict"], "accepted", "{result}");
    };
    for id in ["a", "b", "c", "d"] {
        solve(&gavel, id, 3 << 20).await;
    }
    assert!(!gavel.workers[0].log().contains("read into memory"));
    disk.fill();
    solve(&gavel, "e", 9 << 20).await;
    assert!(gavel.workers[0].log().contains("read into memory"));
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn jobs_that_need_a_live_runs_memory_stay_queued_and_let_small_ones_by() {
    let gavel = setup(Deployment::Single).set("WORKER_MEMORY", "900MB").start().await;
    let mut socket = support::Socket::bash(&gavel, "echo started; cat").await;
    socket.expect("started\n").await;
    let large = with(bash("echo large"), "memory_limit", 512_000);
    let tokens = submit_batch(&gavel, vec![large; 3]).await;
    assert_printed(&gavel.run(bash("echo small")).await, "small\n");
    assert_eq!(status(&gavel, &tokens[0]).await, 1);
    drop(socket);
    assert_printed(&gavel.result(&tokens[2]).await, "large\n");
}
