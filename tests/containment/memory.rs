//! No way of taking memory, files or processes escapes the limits or harms the next slot's run.

use std::cell::Cell;

use serde_json::{Value, json};

use crate::arena::{Arena, Site, Unguarded};
use crate::{at_every_site, host};

/// These must get the memory verdict.
const JUDGED: [&str; 10] = [
    "hopping_threads",
    "one_big_block",
    "brief_spike",
    "static_array",
    "after_the_first_thread_exits",
    "many_small_processes",
    "shared_memory",
    "fill_box",
    "fill_tmp",
    "fill_locked_folder",
];

/// These may also be refused what they ask for.
const JUDGED_OR_REFUSED: [&str; 7] = [
    "fill_dev_shm",
    "deleted_open_files",
    "memory_files",
    "system_v_memory",
    "hidden_shared_memory",
    "pipes",
    "socket_buffers",
];

fn small() -> Value {
    json!({ "memory_limit": 16_000 })
}

/// Runs `attack` while the other slot runs a well-behaved program again and again.
async fn beside_a_neighbour(arena: &Arena, attack: impl Future<Output = ()>) {
    let over = Cell::new(false);
    let neighbour = async {
        while !over.get() {
            let limits =
                json!({ "memory_limit": 16_000, "cpu_time_limit": 1, "wall_time_limit": 20 });
            let attempt = arena.probe(&["well_behaved"], &limits).await;
            assert!(attempt.got_through(), "the neighbour suffered: {attempt}");
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        }
    };
    let attack = async {
        attack.await;
        over.set(true);
    };
    tokio::join!(attack, neighbour);
}

at_every_site!(the_memory_limit_holds, and_ahead);
async fn the_memory_limit_holds(site: Site) {
    let arena = Arena::start(site).await;
    beside_a_neighbour(&arena, async {
        for probe in JUDGED.into_iter().chain(JUDGED_OR_REFUSED) {
            let attempt = arena.check(&[probe], &small()).await;
            let excused = !JUDGED.contains(&probe) && attempt.verdict() == "accepted";
            assert!(excused || attempt.verdict() == "memory_limit_exceeded", "{probe}: {attempt}");
        }
        // With less memory, since Landlock's cost for each step grows with the depth.
        arena.check(&["deep_folders"], &json!({ "memory_limit": 4000 })).await;
        Unguarded::new().assert_gets_through(&["empty_files", "40000"]).await;
        let attempt = arena.probe(&["empty_files", "1000000"], &json!({})).await;
        arena.assert_held("empty_files", attempt.got_through(), &attempt);
    })
    .await;
}

at_every_site!(memory_within_the_limit_is_allowed_and_reported, and_ahead);
async fn memory_within_the_limit_is_allowed_and_reported(site: Site) {
    let arena = Arena::start(site).await;
    for probe in ["one_big_block", "many_small_processes", "fill_tmp", "spawning_while_large"] {
        let attempt = arena.probe(&[probe], &json!({ "memory_limit": 80_000 })).await;
        let reported = attempt.result["memory"].as_u64().unwrap();
        assert!(
            attempt.got_through() && (48 * 1024..70_000).contains(&reported),
            "{probe}: {attempt}"
        );
    }
}

at_every_site!(processes_and_output_stop_at_their_limits, and_ahead);
async fn processes_and_output_stop_at_their_limits(site: Site) {
    let arena = Arena::start(site).await;
    beside_a_neighbour(&arena, async {
        let attempt =
            arena.check(&["fork_loop"], &json!({ "max_processes_and_or_threads": 7 })).await;
        assert!(attempt.stdout.contains("\n7 processes\n"), "{attempt}");

        let marker = host::marker();
        let attempt = arena.probe(&["fork_bomb", &marker], &json!({ "cpu_time_limit": 2 })).await;
        assert_eq!(attempt.verdict(), "time_limit_exceeded", "{attempt}");
        assert_eq!(host::processes_marked(&marker), [0; 0]);

        Unguarded::new().assert_gets_through(&["output", "2"]).await;
        let attempt = arena.probe(&["output", "1000000"], &json!({ "max_file_size": 64 })).await;
        assert_eq!((attempt.verdict(), attempt.stdout.len()), ("output_limit_exceeded", 64 * 1024));
    })
    .await;
}
