//! Stored data stays readable: from a backup, and from every version in `tests/fixtures/storage`.
//!
//! `GAVEL_KEEP_FIXTURES=FOLDER` keeps the backups that these tests take, to make a new version's.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use futures_util::future::join_all;
use reqwest::Method;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::rig::*;
use crate::support::{
    Answer, Client, Database, Deployment, Gavel, Listener, Response, Setup, block,
};

const VIEW: &str = "base64_encoded=true&fields=*,verdict,started_at,language_version";

/// The data, and beside it what the server said of that data when it was written.
fn files(deployment: Deployment, folder: &Path) -> (PathBuf, PathBuf) {
    match deployment {
        Deployment::Single => (folder.join("data/gavel.db"), folder.join("sqlite.json")),
        Deployment::Split => (folder.join("postgres.sql"), folder.join("postgres.json")),
    }
}

async fn view(client: &Client, token: &str) -> Value {
    // Only an authorized reader sees all that is stored of a hidden case's times and memory.
    let client = client.with_header("X-Auth-User", "setter");
    let mut found = client.get(&format!("/submissions/{token}?{VIEW}")).await.expect(200);
    // These two depend on the host and the test, not on what was stored.
    found["language"]["name"].take();
    found["callback_url"].take();
    found
}

/// The checker wants a case's input and answer joined, so a lost checker would show.
fn tests() -> Value {
    json!({
        "test_cases": [
            { "group": "g", "stdin": "unfin", "expected_output": "ished", "points": 2.5 },
            { "name": "é", "stdin": "un", "expected_output": "finished", "hidden": false },
        ],
        "checker": {
            "type": "program", "protocol": "icpc", "language": "bash",
            "source_code": r#"[[ $(cat) == "$(cat "$1" "$2")" ]] && exit 42; exit 43"#,
        },
    })
}

fn against_the_problem(source: &str) -> Value {
    json!({ "language": "bash", "source_code": source, "problem": "kept" })
}

/// Stores every kind of thing, and backs it up from under the running deployment.
async fn write(deployment: Deployment, folder: &Path) {
    let mut gavel = setup(deployment).set("COUNT", "1").set("AUTHZ_TOKEN", "setter").start().await;
    let setter = gavel.with_header("X-Auth-User", "setter");
    let upload = setter.request(Method::PUT, "/problems/kept?wait=true");
    let problem = Response::of(upload.body(tests().to_string())).await.unwrap().expect(201);
    let with_tests = |source| with(with(tests(), "language", "bash"), "source_code", source);
    let with_files =
        |source| with(bash(source), "files", json!([{ "name": "a/b", "content": "finished" }]));
    let failing = Listener::answering(|_, _| Answer::Status(500)).await;
    let mut finished = Vec::new();
    for submission in [
        with(
            with(bash(r"cat; printf '\0\377'"), "stdin", "é\n"),
            "command_line_arguments",
            "a 'b c'",
        ),
        with(bash("echo 1"), "expected_output", "2"),
        with(bash("echo oops >&2; exit 3"), "cpu_time_limit", 1.5),
        with(bash("echo undelivered"), "callback_url", failing.url("/")),
        with_tests("cat; echo finished"),
        against_the_problem("cat; echo ished"),
        with(with_files("cp a/b c.out"), "output_files", json!(["*.out"])),
    ] {
        let token = gavel.submit(submission).await;
        gavel.get(&format!("/submissions/{token}?wait=true&fields=verdict")).await.expect(200);
        finished.push(token);
    }
    runner(&mut gavel).wait_for_log("try 1 of 12 failed").await;
    let running = start_running(&gavel, bash("sleep 5; echo unfinished")).await;
    let cancelled = gavel.submit(bash("echo cancelled")).await;
    gavel.post(&format!("/submissions/{cancelled}/cancel"), &json!({})).await.expect(200);
    finished.push(cancelled);
    let mut unfinished = vec![running];
    for submission in [
        with_files("echo un$(cat a/b)"),
        with_tests("echo unfinished"),
        against_the_problem("echo unfinished"),
    ] {
        unfinished.push(gavel.submit(submission).await);
    }

    let (data, replies) = files(deployment, folder);
    fs::create_dir_all(data.parent().unwrap()).unwrap();
    back_up(&gavel, &data);
    let mut results = Vec::new();
    for token in &finished {
        results.push(view(&gavel, token).await);
    }
    let said = json!({
        "finished": results, "unfinished": unfinished, "callback": finished[3], "problem": problem,
    });
    fs::write(replies, format!("{said:#}\n")).unwrap();
}

/// Runs the manual's own commands, to take a backup in `folder` or to restore the one there.
fn follow_manual(deployment: Deployment, step: Step, folder: &Path, place: &str) {
    let manual = include_str!("../../docs/reliability.md");
    let variable = match deployment {
        Deployment::Single => "DATA_DIR",
        Deployment::Split => "DATABASE_URL",
    };
    let (back_up, restore) = block(manual, "sh", variable).split_once("\n\n").unwrap();
    let commands = match step {
        Step::BackUp => back_up,
        Step::Restore => restore,
    };
    let mut shell = Command::new("sh");
    shell.args(["-ec", &format!("umask 022\n{commands}")]).current_dir(folder).env(variable, place);
    if deployment == Deployment::Split {
        let path = std::env::var("PATH").unwrap();
        shell.env("PATH", format!("{}:{path}", postgres_program("").display()));
    }
    output_of(&mut shell);
}

enum Step {
    BackUp,
    Restore,
}

fn back_up(gavel: &Gavel, to: &Path) {
    let scratch = TempDir::new().unwrap();
    let (deployment, name, place) = match &gavel.database {
        Some(database) => (Deployment::Split, "backup.sql", database.url()),
        None => (Deployment::Single, "backup.db", data_folder(&gavel.setup)),
    };
    follow_manual(deployment, Step::BackUp, scratch.path(), &place);
    let backup = scratch.path().join(name);
    assert_eq!(backup.metadata().unwrap().mode() & 0o777, 0o600);
    if deployment == Deployment::Single {
        fs::write(to, fs::read(backup).unwrap()).unwrap();
        return;
    }
    // An older psql does not know these guards.
    let is_guard = |line: &str| line.starts_with(r"\restrict") || line.starts_with(r"\unrestrict");
    let dump = fs::read_to_string(backup).unwrap();
    fs::write(to, String::from_iter(dump.split_inclusive('\n').filter(|line| !is_guard(line))))
        .unwrap();
}

fn data_folder(setup: &Setup) -> String {
    setup.folder().join("data").display().to_string()
}

/// Restores the data, with its pending callback turned towards `url` and all leases run out.
async fn restore(deployment: Deployment, data: &Path, url: &str) -> Gavel {
    let setup = with_short_lease(setup(deployment)).set("AUTHZ_TOKEN", "setter");
    let adjust = |schema, blob| {
        format!(
            "UPDATE {schema}.submissions SET callback_url = CAST('{url}' AS {blob})
                 WHERE callback_url IS NOT NULL;
             UPDATE {schema}.callbacks SET due_at = 0;
             UPDATE {schema}.jobs SET lease_until = 0 WHERE worker IS NOT NULL"
        )
    };
    if deployment == Deployment::Single {
        let (copy, _) = files(deployment, setup.folder());
        fs::create_dir(copy.parent().unwrap()).unwrap();
        fs::copy(data, setup.folder().join("backup.db")).unwrap();
        follow_manual(deployment, Step::Restore, setup.folder(), &data_folder(&setup));
        assert_eq!(copy.metadata().unwrap().mode() & 0o777, 0o600);
        on_sqlite(&copy, adjust("main", "BLOB")).await;
        return setup.start().await;
    }
    let database = Database::create().await;
    fs::copy(data, setup.folder().join("backup.sql")).unwrap();
    follow_manual(deployment, Step::Restore, setup.folder(), &database.url());
    execute(&database.url(), &adjust("gavel", "bytea")).await;
    let mut gavel = setup.set("DATABASE_URL", database.url()).start().await;
    gavel.database = Some(database);
    gavel
}

async fn check(deployment: Deployment, folder: &Path) {
    let ((data, replies), receiver) = (files(deployment, folder), Listener::start().await);
    let said: Value = fs::read_to_string(replies).unwrap().parse().unwrap();
    let gavel = restore(deployment, &data, &receiver.url("/")).await;

    for result in said["finished"].as_array().unwrap() {
        assert_eq!(&view(&gavel, result["token"].as_str().unwrap()).await, result);
    }
    for token in said["unfinished"].as_array().unwrap() {
        assert_printed(&gavel.result(token.as_str().unwrap()).await, "unfinished\n");
    }
    assert_eq!(receiver.wait_for(1).await[0].json()["token"], said["callback"]);
    assert_printed(&gavel.run(bash("echo new")).await, "new\n");
    let count = |kind: &str| said[kind].as_array().unwrap().len();
    let total = &gavel.get("/statistics").await.expect(200)["submissions"]["total"];
    assert_eq!(total, count("finished") + count("unfinished") + 1);

    // A field that is newer than the backup must be null, or have its default.
    let defaults = json!({ "passes": 1, "state": "ready", "warnings": [] });
    let mut problem = gavel.get("/problems/kept").await.expect(200);
    let is_kept =
        |key: &str, value: &Value| *value != defaults[key] || said["problem"].get(key).is_some();
    problem.as_object_mut().unwrap().retain(|key, value| is_kept(key, value));
    assert_eq!(problem, said["problem"]);
    assert_eq!(gavel.run(against_the_problem("cat; echo ished")).await["score"], 2.5);
    check_that_all_is_the_default_tenants(&gavel, &said).await;
}

/// The backup has one finished and one unfinished submission to the problem, and the check adds one.
async fn check_that_all_is_the_default_tenants(gavel: &Gavel, said: &Value) {
    let operator = gavel.with_header("X-Auth-User", "setter");
    let holder_in = async |tenant: &str| {
        operator.put(&format!("/tenants/{tenant}"), &json!({})).await;
        let key =
            operator.post(&format!("/tenants/{tenant}/keys"), &json!({ "role": "manage" })).await;
        gavel.with_header("X-Auth-Token", key.expect(201)["key"].as_str().unwrap())
    };
    let (own, other) = (holder_in("default").await, holder_in("other").await);
    let old = said["finished"][5]["token"].as_str().unwrap();
    for path in ["/problems/kept".to_owned(), format!("/submissions/{old}")] {
        assert_eq!((own.get(&path).await.status, other.get(&path).await.status), (200, 404));
    }
    let found = own.get("/submissions?problem=kept&fields=token,problem").await.expect(200);
    assert_eq!(found["submissions"][2], json!({ "token": old, "problem": "kept" }));
    let wrong = own.get("/submissions?verdict=runtime_error&since=2020-01-01").await.expect(200);
    assert_eq!(wrong["meta"]["total_count"], 1);
    let verdict = own.get(&format!("/submissions/{old}?fields=verdict")).await.expect(200);
    let rejudged = own.post("/problems/kept/rejudge", &verdict).await.expect(201);
    assert_eq!(rejudged["submissions"][0]["rejudge_of"], old);
    let usage = operator.get("/tenants/default").await.expect(200)["usage"].take();
    assert!(usage["stored_bytes"].as_u64() > Some(1000), "{usage}");
}

async fn a_live_backup_can_be_restored(deployment: Deployment) {
    let scratch = TempDir::new().unwrap();
    let folder =
        std::env::var_os("GAVEL_KEEP_FIXTURES").map_or(scratch.path().into(), PathBuf::from);
    write(deployment, &folder).await;
    check(deployment, &folder).await;
}

async fn every_versions_data_opens(deployment: Deployment) {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/storage");
    let versions: Vec<_> =
        fixtures.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!versions.is_empty());
    join_all(versions.iter().map(|version| check(deployment, version))).await;
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_sqlite_backup_can_be_restored() {
    a_live_backup_can_be_restored(Deployment::Single).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and a sandbox"]
async fn a_postgres_backup_can_be_restored() {
    a_live_backup_can_be_restored(Deployment::Split).await;
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn every_versions_data_folder_opens() {
    every_versions_data_opens(Deployment::Single).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and a sandbox"]
async fn every_versions_postgres_dump_opens() {
    every_versions_data_opens(Deployment::Split).await;
}
