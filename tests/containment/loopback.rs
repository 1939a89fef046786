//! A run with no network has a loopback, which it shares with nobody and which counts as its memory.

use std::fs;

use serde_json::json;

use crate::arena::{Arena, PROBES, Site, Unguarded, run, runs_controls};
use crate::support::eventually;
use crate::{at_every_site, host};

at_every_site!(a_run_talks_to_itself_and_leaves_nothing, and_ahead);
async fn a_run_talks_to_itself_and_leaves_nothing(site: Site) {
    let arena = Arena::with(site, site.setup().set("COUNT", "1")).await;
    let attempt = arena.probe(&["own_loopback"], &json!({})).await;
    arena.assert_held("own_loopback", !attempt.got_through(), &attempt);
    if site == Site::LandlockAsRoot {
        return;
    }

    let port = |output: &str| output.lines().nth(1).unwrap().to_owned();
    if runs_controls() {
        let unguarded = Unguarded::new();
        let outside = port(&run(unguarded.command(&*PROBES).arg("port_in_time_wait")));
        unguarded.assert_gets_through(&["port_in_time_wait", &outside]).await;
    }
    let planting = arena.probe(&["port_in_time_wait"], &json!({})).await;
    assert!(planting.got_through(), "{planting}");
    let attempt = arena.probe(&["port_in_time_wait", &port(&planting.stdout)], &json!({})).await;
    assert!(attempt.was_refused(), "{attempt}");

    for probe in ["network_counters", "packet_filter", "paced_socket", "lingering_socket"] {
        arena.check(&[probe], &json!({})).await;
    }
}

at_every_site!(sockets_count_as_memory, and_ahead, cgroup_as_root: CgroupAsRoot, rootless_as_user: RootlessAsUser);
async fn sockets_count_as_memory(site: Site) {
    let arena = Arena::start(site).await;
    let small = json!({ "memory_limit": 16_000 });
    for probe in ["unaccepted_connections", "sockets_beside_memory"] {
        if runs_controls() {
            Unguarded::new().assert_gets_through(&[probe, "briefly"]).await;
        }
        let attempt = arena.probe(&[probe], &small).await;
        assert_eq!(attempt.verdict(), "memory_limit_exceeded", "{probe}: {attempt}");
    }
    if site == Site::CgroupAsRoot {
        let attempt = arena.probe(&["sockets_beside_memory_file"], &small).await;
        assert_eq!(attempt.verdict(), "memory_limit_exceeded", "{attempt}");
    }
    arena.check(&["large_socket_buffers"], &small).await;
    let attempt = arena.probe(&["many_short_connections"], &small).await;
    assert!(attempt.got_through(), "{attempt}");
}

at_every_site!(limits_hold_while_a_socket_is_handed_over, cgroup_as_root: CgroupAsRoot);
async fn limits_hold_while_a_socket_is_handed_over(site: Site) {
    let arena = Arena::start(site).await;
    let attempt = arena.probe(&["starved_request"], &json!({ "cpu_time_limit": 0.5 })).await;
    assert_eq!(attempt.verdict(), "time_limit_exceeded", "{attempt}");
    let cpu_seconds: f64 = attempt.result["time"].as_str().unwrap().parse().unwrap();
    assert!(cpu_seconds < 5.0, "{attempt}");
}

at_every_site!(another_runs_listener_is_out_of_reach, and_ahead, cgroup_as_root: CgroupAsRoot, rootless_as_user: RootlessAsUser);
async fn another_runs_listener_is_out_of_reach(site: Site) {
    let arena = Arena::start(site).await;
    let marker = host::marker();
    arena.gavel.submit(site.submission(&["linger_listening", &marker], &json!({}))).await;
    let port = eventually("the other run to listen", async || {
        let pid = host::processes_marked(&marker).pop()?;
        fs::read_to_string(format!("/proc/{pid}/cwd/port")).ok().filter(|port| !port.is_empty())
    })
    .await;
    let attempt = arena.probe(&["tcp", "127.0.0.1", &port], &json!({})).await;
    assert!(attempt.stdout.contains("Connection refused"), "{attempt}");
}
