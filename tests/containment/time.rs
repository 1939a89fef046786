//! No way of spending time escapes the limits, and nothing outlives its run.

use serde_json::json;

use crate::arena::{Arena, Site, Unguarded, runs_controls};
use crate::{at_every_site, host};

at_every_site!(limits_hold, and_ahead);
async fn limits_hold(site: Site) {
    let arena = Arena::start(site).await;
    let cpu = [
        "busy_loop",
        "busy_threads",
        "ignored_signals",
        "short_lived_children",
        "children_nobody_waits_for",
        "brief_children_that_crash",
        "children_of_a_thread",
        "orphan_left_running",
    ];
    for probe in cpu {
        let attempt = arena.check(&[probe], &json!({ "cpu_time_limit": 0.4 })).await;
        assert_eq!(attempt.verdict(), "time_limit_exceeded", "{probe}: {attempt}");
    }
    // Each takes a second, which is counted once whoever collects the children.
    // In the emulated machine, which runs no controls, the forks alone can take another second.
    let most = if runs_controls() { 1.9 } else { 4.0 };
    for probe in ["short_lived_children", "children_nobody_waits_for", "orphan_left_running"] {
        let attempt = arena.probe(&[probe], &json!({})).await;
        let seconds: f64 = attempt.result["time"].as_str().unwrap().parse().unwrap();
        assert!(attempt.got_through() && (0.99..most).contains(&seconds), "{probe}: {attempt}");
    }
    assert!(arena.probe(&["job_control"], &json!({})).await.got_through());
    for probe in ["sleep", "stopped_process", "closed_streams"] {
        let attempt = arena.check(&[probe], &json!({ "wall_time_limit": 1 })).await;
        assert_eq!(attempt.verdict(), "time_limit_exceeded", "{probe}: {attempt}");
    }

    Unguarded::new().assert_gets_through(&["stop_the_supervisor", "own-parent"]).await;
    let attempt = arena.probe(&["stop_the_supervisor"], &json!({ "cpu_time_limit": 0.4 })).await;
    assert_eq!(attempt.verdict(), "time_limit_exceeded", "{attempt}");
}

at_every_site!(a_daemon_ends_with_its_run, and_ahead);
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
