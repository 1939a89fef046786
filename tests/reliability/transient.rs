//! A run that hands out no token stays off the disk, and is still a job like any other.

use serde_json::{Value, json};

use crate::full_disk::{fill_until_refused, setup_on};
use crate::rig::*;
use crate::support::{Client, Deployment, Response, Socket};

async fn run_code(client: &Client, code: &str, stdin: &str) -> Response {
    let body = json!({ "language": "bash", "code": code, "stdin": stdin, "run_timeout": 300 });
    client.post("/run_code", &body).await
}

fn printed(reply: &Response) -> Value {
    reply.expect(200)["run_result"]["stdout"].take()
}

/// Runs `source` through each API that hands out no token, and checks that it prints `stdout`.
async fn run_in_every_way(client: &Client, source: &str, stdout: &str) {
    let piston = json!({ "language": "bash", "version": "*", "files": [{ "content": source }] });
    for (path, body) in [
        ("/submissions?wait=true", with(bash(source), "store", false)),
        ("/run", json!({ "language": "bash", "code": source })),
        ("/run_code", json!({ "language": "bash", "code": source })),
        ("/api/v2/execute", piston),
    ] {
        let reply = client.post(path, &body).await;
        assert!(reply.status < 300 && reply.text.contains(stdout), "{path}: {}", reply.text);
    }
    assert!(Socket::bash(client, source).await.rest().await.success().contains(stdout));
}

#[tokio::test]
#[ignore = "needs a sandbox and a mount namespace"]
async fn on_sqlite_they_run_though_the_disk_is_full() {
    let disk = Disk::new(32);
    let gavel = setup_on(&disk).set("COUNT", "8").start().await;
    fill_until_refused(&disk, &gavel).await;
    run_in_every_way(&gavel, "echo got$((6 * 7))", "got42").await;

    // This is more than stays in memory, so it needs the disk. Later runs must work all the same.
    let large = "x".repeat(20 << 20);
    assert_eq!(run_code(&gavel, "wc -c", &large).await.status, 504);
    assert_eq!(printed(&run_code(&gavel, "wc -c", "small").await), "5\n");
    disk.free();
    assert_eq!(printed(&run_code(&gavel, "wc -c", &large).await), "20971520\n");
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and a sandbox"]
async fn on_postgres_they_stay_out_of_the_log_and_a_crash_is_a_refusal() {
    let mut postgres = Postgres::start().await;
    let gavel = setup(Deployment::Split).set("DATABASE_URL", postgres.url()).start().await;
    let times_logged = async |text: &str| {
        let sql = format!(
            "SELECT count(*) FROM pg_ls_waldir()
             WHERE position('{text}' IN pg_read_binary_file('pg_wal/' || name)) > 0"
        );
        count(&postgres.url(), &sql).await
    };
    run_in_every_way(&gavel, "echo a-secret", "a-secret").await;
    // The commit of this result takes all that was logged before it to the disk.
    assert_printed(&gavel.run(bash("echo a-record")).await, "a-record\n");
    assert_eq!([times_logged("a-secret").await, times_logged("a-record").await], [0, 1]);

    let (lost, ()) = tokio::join!(run_code(&gavel, "sleep 200", ""), async {
        gavel.wait_for_jobs(0, 1).await;
        postgres.crash().await;
        postgres.start_again().await;
    });
    assert!(lost.status == 504 && lost.text.contains("database restarted"), "{}", lost.text);
    assert_eq!(printed(&run_code(&gavel, "echo again", "").await), "again\n");
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and a sandbox"]
async fn a_dead_workers_run_is_run_again_and_counted() {
    let mut gavel = with_short_lease(setup(Deployment::Split)).start().await;
    let client = gavel.client.clone();
    let (reply, ()) = tokio::join!(run_code(&client, "sleep 3; echo survived", ""), async {
        client.wait_for_jobs(0, 1).await;
        gavel.workers[0].kill();
        gavel.add_worker();
    });
    assert_eq!(printed(&reply), "survived\n");
    crate::support::eventually("the status page to count it", async || {
        let status = client.get("/pages/status.json").await.expect(200);
        (status["activity"][0]["runs"] == 1).then_some(())
    })
    .await;
}
