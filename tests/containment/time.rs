//! No way of spending time escapes the limits, and nothing outlives its run.

use serde_json::json;

use crate::arena::{Arena, Site, Unguarded};
use crate::{at_every_site, host};

at_every_site!(limits_hold);
async fn limits_hold(site: Site) {
    let arena = Arena::start(site).await;
    let cpu = [
        "busy_loop",
        "busy_threads",
        "ignored_signals",
        "short_lived_children",
        "children_nobody_waits_for",
    ];
    for probe in cpu {
        let attempt = arena.check(&[probe], &json!({ "cpu_time_limit": 0.4 })).await;
        assert!(
            attempt.got_through() || attempt.verdict() == "time_limit_exceeded",
            "{probe}: {attempt}"
        );
    }
    for probe in ["sleep", "stopped_process", "closed_streams"] {
        let attempt = arena.check(&[probe], &json!({ "wall_time_limit": 1 })).await;
        assert_eq!(attempt.verdict(), "time_limit_exceeded", "{probe}: {attempt}");
    }

    Unguarded::new().assert_gets_through(&["stop_the_supervisor", "own-parent"]).await;
    let attempt = arena.probe(&["stop_the_supervisor"], &json!({ "cpu_time_limit": 0.4 })).await;
    assert_eq!(attempt.verdict(), "time_limit_exceeded", "{attempt}");
}

at_every_site!(a_daemon_ends_with_its_run);
async fn a_daemon_ends_with_its_run(site: Site) {
    let arena = Arena::start(site).await;
    let marker = host::marker();

    Unguarded::new().assert_gets_through(&["daemon", &marker]).await;
    let survivors = host::processes_marked(&marker);
    assert_eq!(survivors.len(), 1);
    survivors.into_iter().for_each(host::kill);

    let marker = host::marker();
    for words in [&["daemon", &marker][..], &["daemon", &marker, "holding-the-pipe"]] {
        assert!(arena.probe(words, &json!({})).await.got_through());
        assert_eq!(host::processes_marked(&marker), [0; 0]);
    }
}
