//! Runs leave no process, mount, cgroup, descriptor or file, even when the worker is killed.
//!
//! `GAVEL_TEST_RUNS` sets how many are made.

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::arena::{Arena, Site, submission};
use crate::support::eventually;
use crate::{at_every_site, host};

#[derive(Debug, PartialEq, Eq)]
pub struct Census {
    pub processes: usize,
    /// Of the sandbox's processes. The worker's own also include HTTP and database connections.
    sandbox_descriptors: usize,
    worker_pipes_and_files: usize,
    pub mounts: usize,
    folders: usize,
}

fn census(worker: u32) -> Census {
    let family = host::family(worker);
    let held = std::fs::read_dir(format!("/proc/{worker}/fd")).unwrap();
    let held = held.filter_map(|entry| std::fs::read_link(entry.ok()?.path()).ok());
    let of_a_run = |target: &std::path::PathBuf| {
        ["pipe:", "memfd:", "gavel-runs-"]
            .iter()
            .any(|kind| target.to_string_lossy().contains(kind))
    };
    Census {
        processes: family.len(),
        sandbox_descriptors: family[1..].iter().copied().map(host::descriptors).sum(),
        worker_pipes_and_files: held.filter(of_a_run).count(),
        mounts: family.iter().copied().map(host::mounts).sum(),
        folders: host::folders_of(worker).len(),
    }
}

/// Once the slots have prepared their next sandboxes, which they do in the background.
pub async fn settled_census(worker: u32) -> Census {
    eventually("the slots to settle", async || {
        let first = census(worker);
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        (census(worker) == first).then_some(first)
    })
    .await
}

/// Submissions that end in every way, each with its verdict.
fn mix(marker: &str) -> Vec<(Value, &'static str)> {
    let bash = |source: &str| json!({ "language_id": 46, "source_code": source });
    vec![
        (bash("echo hi > file; echo hi > ~/file"), "accepted"),
        (bash("kill -SEGV $$"), "runtime_error"),
        (submission(&["daemon", marker, "holding-the-pipe"], &json!({})), "accepted"),
        (
            submission(&["fork_loop", marker], &json!({ "max_processes_and_or_threads": 5 })),
            "accepted",
        ),
        (submission(&["one_big_block"], &json!({ "memory_limit": 4000 })), "memory_limit_exceeded"),
        (submission(&["busy_loop"], &json!({ "cpu_time_limit": 0.01 })), "time_limit_exceeded"),
        (submission(&["output", "2"], &json!({ "max_file_size": 1 })), "output_limit_exceeded"),
        (json!({ "language_id": 44, "source_code": "\x7fELF\0" }), "runtime_error"),
        (crate::paths::project("mkdir -p a/b; ln -s / a/root", "true"), "accepted"),
        (crate::paths::project("false", "true"), "compile_error"),
    ]
}

async fn start(site: Site) -> Arena {
    Arena::with(site, site.setup().set("WORKER_LANGUAGES", "bash executable multi-file")).await
}

at_every_site!(many_runs_leave_nothing);
async fn many_runs_leave_nothing(site: Site) {
    let runs: usize = std::env::var("GAVEL_TEST_RUNS").map_or(200, |runs| runs.parse().unwrap());
    let (arena, marker) = (start(site).await, host::marker());
    let (worker, mix) = (arena.gavel.server.id(), mix(&marker));
    let run_mix = async || {
        let results =
            join_all(mix.iter().map(|(submission, _)| arena.gavel.run(submission.clone()))).await;
        for (result, (_, verdict)) in results.iter().zip(&mix) {
            assert_eq!(
                result["verdict"], *verdict,
                "{} {}",
                result["command_line_arguments"], result["message"]
            );
        }
    };

    run_mix().await;
    let before = settled_census(worker).await;
    let all_descriptors = host::descriptors(worker);
    for _ in 0..runs / mix.len() {
        run_mix().await;
    }
    assert_eq!(settled_census(worker).await, before);
    assert!(host::descriptors(worker) < all_descriptors + mix.len() + 8, "sockets have leaked");
    assert_eq!(host::processes_marked(&marker), [0; 0]);

    // The census does notice a run that is still there.
    arena.gavel.submit(submission(&["linger", &marker], &json!({}))).await;
    eventually("a run to linger", async || host::processes_marked(&marker).pop()).await;
    assert_ne!(settled_census(worker).await, before);
}

at_every_site!(a_killed_worker_leaves_nothing, and_ahead);
async fn a_killed_worker_leaves_nothing(site: Site) {
    let (mut arena, marker) = (start(site).await, host::marker());
    for _ in 0..2 {
        arena.gavel.submit(site.submission(&["linger", &marker], &json!({}))).await;
    }
    eventually("both slots to be busy", async || {
        (host::processes_marked(&marker).len() == 2).then_some(())
    })
    .await;
    let killed = arena.gavel.server.id();
    let family = host::family(killed);
    assert!(family.len() >= 7);
    assert_eq!(host::folders_of(killed).is_empty(), site.level() == "rootless");

    arena.gavel.server.kill();
    eventually("its processes to end", async || {
        (!family.iter().copied().any(host::is_alive)).then_some(())
    })
    .await;
    arena.gavel.restart_server().await;
    // Another test's Gavel may have got there first, and still be clearing.
    eventually("its folders to be cleared", async || {
        host::folders_of(killed).is_empty().then_some(())
    })
    .await;

    let stopped = arena.gavel.server.id();
    drop(arena);
    assert_eq!(host::folders_of(stopped), [""; 0].map(std::path::PathBuf::from));
}

#[tokio::test]
#[ignore = "needs root and a C compiler"]
async fn a_restart_ends_what_outlived_its_init_at_the_landlock_level() {
    // In a folder of its own, so that no other test's Gavel clears it first.
    let setup = Site::LandlockAsRoot.setup();
    let folder = setup.folder().display().to_string();
    let mut arena = Arena::with(Site::LandlockAsRoot, setup.set("TMPDIR", folder)).await;
    let marker = host::marker();
    let source = format!("(exec -a {marker} sleep 600) & wait");
    arena.gavel.submit(json!({ "language_id": 46, "source_code": source })).await;
    let orphan =
        eventually("the child to start", async || host::processes_marked(&marker).pop()).await;

    let others = host::family(arena.gavel.server.id()).into_iter().filter(|&pid| pid != orphan);
    let others: Vec<_> = others.collect();
    others.iter().copied().for_each(host::stop);
    others.iter().copied().for_each(host::kill);
    assert!(host::is_alive(orphan));
    arena.gavel.restart_server().await;
    assert!(!host::is_alive(orphan));
}
