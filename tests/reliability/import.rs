//! `gavel import-judge0`. `GAVEL_IMPORT_ROWS` sets the size of the large import.

use std::time::Instant;

use serde_json::{Value, json};

use crate::rig::*;
use crate::support::{Database, Deployment, Listener, Process, Setup, eventually};

const OLD: &str = "11111111-1111-4111-8111-111111111111";
const UNFINISHED: &str = "22222222-2222-4222-8222-222222222222";
const SPARSE: &str = "33333333-3333-4333-8333-333333333333";

async fn judge0_database() -> Database {
    let database = Database::create().await;
    execute(&database.url(), include_str!("judge0.sql")).await;
    database
}

/// Imports over a connection that could not write if it tried.
fn start_import(setup: &Setup, source: &Database) -> Process {
    let url = format!("{}?options=-c%20default_transaction_read_only%3Don", source.url());
    setup.launch("gavel", &["import-judge0", &url]).spawn()
}

async fn import(setup: &Setup, source: &Database) -> String {
    let mut import = start_import(setup, source);
    assert!(import.exit().await.success());
    import.log()
}

/// What Judge0 answers for the row `OLD`, with `fields=*&base64_encoded=true`.
fn old_reply() -> Value {
    let first = json!({
        "source_code": "ZWNobyBoaQ==\n", "language_id": 46, "stdin": "", "expected_output": null,
        "stdout": "AP8K\n", "status_id": 11, "created_at": "2024-01-02T03:04:05.678Z",
        "finished_at": "2024-01-02T03:04:06.000Z", "time": "0.02", "memory": 64000,
        "stderr": "S2lsbGVkCg==\n", "token": OLD, "number_of_runs": 2, "cpu_time_limit": "1.5",
        "cpu_extra_time": "0.1", "wall_time_limit": "3.0", "memory_limit": 64000, "stack_limit": 0,
        "max_processes_and_or_threads": 7,
    });
    let second = json!({
        "enable_per_process_and_thread_time_limit": true,
        "enable_per_process_and_thread_memory_limit": false, "max_file_size": 9,
        "compile_output": null, "exit_code": 137, "exit_signal": null, "message": "w6k=\n",
        "wall_time": "0.123", "compiler_options": "", "command_line_arguments": "a 'b",
        "redirect_stderr_to_stdout": true, "callback_url": "not a url",
        "additional_files": "UEsFBgD/\n", "enable_network": false,
        "status": { "id": 11, "description": "Runtime Error (NZEC)" },
    });
    [first, second].iter().flat_map(|part| part.as_object().unwrap().clone()).collect()
}

async fn old_tokens_answer_as_before_and_unfinished_ones_run(deployment: Deployment) {
    let (source, receiver) = (judge0_database().await, Listener::start().await);
    let callback = receiver.url("/");
    let rows = format!(
        "INSERT INTO submissions VALUES (1, wrapped('echo hi'), 46, '', NULL, wrapped('\\x00ff0a'), 11,
            '2024-01-02 03:04:05.678999', '2024-01-02 03:04:06', 0.02, 64000, wrapped(E'Killed\\n'),
            '{OLD}', 2, 1.5, 0.1, 3.0, 64000, 0, 7, true, false, 9, NULL, 137, NULL, 'é', 0.123, '',
            'a ''b', true, 'not a url', '\\x504b050600ff', false);
         INSERT INTO submissions (id, token, source_code, language_id, status_id, callback_url) VALUES
            (2, '{UNFINISHED}', wrapped('echo resumed'), 46, 2, '{callback}/unfinished'),
            (3, '{SPARSE}', NULL, 1, 6, '{callback}/finished')"
    );
    execute(&source.url(), &rows).await;
    let mut setup = setup(deployment);
    if deployment == Deployment::Split {
        setup = setup.set("DATABASE_URL", source.url());
    }
    let gavel = setup.start().await;
    let native = tokens_in(&gavel.run(bash("echo")).await).remove(0);
    let summary = import(&gavel.setup, &source).await;
    assert!(summary.contains("Copied 3 ") && summary.contains("1 of them"), "{summary}");

    let get = async |query: &str| gavel.get(&format!("/submissions/{query}")).await.expect(200);
    let mut old = get(&format!("{OLD}?fields=*&base64_encoded=true")).await;
    assert_eq!(old.as_object_mut().unwrap().remove("language").unwrap()["id"], 46);
    assert_eq!(old, old_reply());
    assert_eq!(get(&format!("{OLD}?fields=verdict")).await["verdict"], "memory_limit_exceeded");
    assert_eq!(get(&format!("{SPARSE}?fields=*")).await["language"]["id"], 1);
    assert_printed(&gavel.result(UNFINISHED).await, "resumed\n");
    assert_printed(&gavel.result(&native).await, "\n");
    receiver.wait_for(1).await;

    assert!(import(&gavel.setup, &source).await.contains("3 were there already"));
    let called: Vec<_> = receiver.received().iter().map(|it| it.json()["token"].clone()).collect();
    assert_eq!(called, [UNFINISHED]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL and a sandbox"]
async fn into_a_running_sqlite_deployment() {
    old_tokens_answer_as_before_and_unfinished_ones_run(Deployment::Single).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and a sandbox"]
async fn into_the_same_database() {
    old_tokens_answer_as_before_and_unfinished_ones_run(Deployment::Split).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn rows_that_cannot_be_read_are_named_and_the_rest_are_copied() {
    let (source, setup) = (judge0_database().await, setup(Deployment::Single));
    let rows = format!(
        "INSERT INTO submissions (id, token, stdout, language_id, status_id) VALUES
            (7, NULL, NULL, 46, 3), (8, '{SPARSE}', '*', 46, 3), (9, '{OLD}', NULL, 46, 3),
            (10, '{OLD}', NULL, 46, 4)"
    );
    execute(&source.url(), &rows).await;
    let mut import = start_import(&setup, &source);
    assert!(!import.exit().await.success());
    for expected in
        ["row 7", "invalid token", "row 8", "invalid stdout", "Copied 1 ", "2 could not"]
    {
        assert!(import.log().contains(expected), "{expected}");
    }

    let mut import = start_import(&setup, &Database::create().await);
    assert!(!import.exit().await.success());
    assert!(import.log().contains("cannot read Judge0's data"));
}

/// Imports, and gives the most memory that it held, in kilobytes.
async fn peak_of_import(setup: &Setup, source: &Database) -> u64 {
    let (mut import, mut peak) = (start_import(setup, source), 0);
    while import.is_running() {
        peak = process_status(import.id(), "VmHWM").unwrap_or(peak);
        pause(0.01).await;
    }
    assert!(import.exit().await.success());
    peak
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_large_database_is_copied_whole_in_flat_memory_despite_an_interruption() {
    let (source, rows) = (judge0_database().await, from_env("GAVEL_IMPORT_ROWS", 100_000));
    let url = source.url();
    let add = async |first, last| {
        let sql = format!(
            "INSERT INTO public.submissions (token, source_code, stdout, language_id, status_id, created_at)
             SELECT gen_random_uuid(), wrapped('echo'), wrapped(output(n)), 46, 3, now()
             FROM generate_series({first}, {last}) n"
        );
        execute(&url, &sql).await;
    };
    let setup = setup(Deployment::Single).set("DATABASE_URL", source.url());
    let copied = async || count(&url, "SELECT count(*) FROM gavel.submissions").await as u64;

    add(1, rows / 20).await;
    let small_peak = peak_of_import(&setup, &source).await;
    add(rows / 20 + 1, rows).await;
    let mut interrupted = start_import(&setup, &source);
    eventually("more rows", async || (copied().await > rows / 20).then_some(())).await;
    interrupted.kill();
    let (before, started) = (copied().await, Instant::now());
    assert!(before < rows);
    let large_peak = peak_of_import(&setup, &source).await;
    println!(
        "{} rows peaked at {small_peak} KB; {} rows at {large_peak} KB, in {:.1?}",
        rows / 20,
        rows - before,
        started.elapsed()
    );

    // Holding even a tenth of the rows would take more than this.
    assert!(large_peak < small_peak + rows / 10);
    let intact = "SELECT count(*) FROM public.submissions old
        JOIN gavel.submissions new ON new.token = old.token::uuid
        JOIN gavel.results ON results.id = new.id WHERE results.stdout = output(old.id)";
    assert_eq!((copied().await, count(&url, intact).await as u64), (rows, rows));
}
