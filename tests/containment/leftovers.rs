//! A run finds nothing of the one before it in the same slot.

use serde_json::json;

use crate::arena::{Arena, Site, Unguarded};
use crate::at_every_site;

const LEFTOVERS: [&str; 9] = [
    "file_in_box",
    "file_in_tmp",
    "file_in_dev_shm",
    "mode_of_the_box",
    "system_v_segment",
    "system_v_semaphore",
    "system_v_queue",
    "posix_queue",
    "lock_on_a_shared_file",
];

async fn one_slot(site: Site) -> Arena {
    Arena::with(
        site,
        site.setup().set("COUNT", "1").set("WORKER_LANGUAGES", "bash executable multi-file"),
    )
    .await
}

at_every_site!(files_ipc_objects_and_locks_are_gone, and_ahead);
async fn files_ipc_objects_and_locks_are_gone(site: Site) {
    let arena = one_slot(site).await;
    let key = || fastrand::i32(1 << 30..).to_string();
    for probe in LEFTOVERS {
        let (unguarded, key_outside) = (Unguarded::new(), key());
        unguarded.assert_gets_through(&[probe, &key_outside, "plant"]).await;
        unguarded.assert_gets_through(&[probe, &key_outside]).await;

        let key = key();
        let planting = arena.probe(&[probe, &key, "plant"], &json!({})).await;
        assert!(planting.got_through() || site.level() != "cgroup", "{probe}: {planting}");
        let attempt = arena.probe(&[probe, &key], &json!({})).await;
        arena.assert_held(probe, attempt.got_through(), &attempt);
    }
}

at_every_site!(figures_start_from_nothing, and_ahead);
async fn figures_start_from_nothing(site: Site) {
    let arena = one_slot(site).await;
    let figures = async |probe| {
        let result = arena.probe(&[probe], &json!({})).await.result;
        (
            result["memory"].as_u64().unwrap(),
            result["time"].as_str().unwrap().parse::<f64>().unwrap(),
        )
    };
    assert!(figures("fill_tmp").await.0 > 48_000);
    assert!(figures("busy_loop").await.1 >= 0.99);
    let (memory, time) = figures("well_behaved").await;
    assert!(memory < 16_000 && time < 0.99, "{memory} KB, {time} s");
}

at_every_site!(a_run_cannot_change_the_build_for_the_next);
async fn a_run_cannot_change_the_build_for_the_next(site: Site) {
    let (compile, script) = ("echo built > product", "cat product; echo changed > product");
    let unguarded = Unguarded::new();
    let twice = crate::arena::run(
        unguarded.command("sh").args(["-c", &format!("{compile}; {script}; {script}")]),
    );
    assert_eq!(twice, "built\nchanged\n");

    let mut submission = crate::paths::project(compile, script);
    submission["number_of_runs"] = 3.into();
    submission["expected_output"] = "built".into();
    let arena = one_slot(site).await;
    for _ in 0..2 {
        assert_eq!(arena.gavel.run(submission.clone()).await["verdict"], "accepted");
    }
}
