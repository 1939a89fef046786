//! A full disk is a 503, and what was stored before stays whole.

use crate::rig::*;
use crate::support::{Client, Deployment, Setup, eventually};

/// One process, with its data folder on `disk`.
pub fn setup_on(disk: &Disk) -> Setup {
    let wrapper = disk.wrapper();
    setup(Deployment::Single)
        .set("DATA_DIR", disk.path().join("data").display().to_string())
        .wrapper(&wrapper.iter().map(String::as_str).collect::<Vec<_>>())
}

/// Fills the disk, then uses up the room that the database has inside its own files. Gives the
/// tokens that were handed out on the way.
pub async fn fill_until_refused(disk: &Disk, client: &Client) -> Vec<String> {
    let (mut tokens, mut size) = (Vec::new(), 1 << 18);
    while size >= 1 << 10 {
        disk.fill();
        // Random, or PostgreSQL would compress it.
        let stdin: String = std::iter::repeat_with(fastrand::alphanumeric).take(size).collect();
        let reply = client.post("/submissions", &with(bash("echo late"), "stdin", stdin)).await;
        if reply.status == 503 {
            size /= 16;
        } else {
            tokens.extend(tokens_in(&reply.expect(201)));
        }
    }
    tokens
}

#[tokio::test]
#[ignore = "needs a sandbox and a mount namespace"]
async fn sqlite_refuses_new_work_and_keeps_the_old_even_through_a_restart() {
    let disk = Disk::new(32);
    let mut gavel = setup_on(&disk).start().await;
    let early = gavel.run(bash("echo early")).await;
    let token = early["token"].as_str().unwrap();
    let running = start_running(&gavel, bash("sleep 2; echo running")).await;

    let late = fill_until_refused(&disk, &gavel).await;
    assert_eq!(gavel.result(token).await, early);
    gavel.restart_server().await;
    assert_eq!(gavel.result(token).await, early);
    let large = with(bash("echo"), "stdin", "x".repeat(8 << 20));
    assert!(gavel.post("/submissions", &large).await.header("Retry-After").is_some());

    disk.free();
    assert_printed(&gavel.result(&running).await, "running\n");
    for token in late {
        assert_printed(&gavel.result(&token).await, "late\n");
    }
    assert_printed(&gavel.run(large).await, "\n");
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis, a sandbox and a mount namespace"]
async fn postgres_refuses_new_work_and_keeps_the_old() {
    let disk = Disk::new(96);
    let (mut postgres, redis) = (Postgres::start_on(&disk).await, Redis::start().await);
    let setup = setup(Deployment::Split).set("DATABASE_URL", postgres.url());
    let gavel = setup.set("REDIS_URL", redis.url()).start().await;
    let early = gavel.run(bash("echo early")).await;

    let late = fill_until_refused(&disk, &gavel).await;
    disk.free();
    // It stops by itself if it is its log that finds no room.
    postgres.crash().await;
    postgres.start_again().await;

    eventually("the server", async || (gavel.get("/readyz").await.status == 200).then_some(()))
        .await;
    assert_eq!(gavel.result(early["token"].as_str().unwrap()).await, early);
    for token in late {
        assert_printed(&gavel.result(&token).await, "late\n");
    }
}
