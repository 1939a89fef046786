//! Asks systemd for a cgroup of this process's own.

use std::fs;
use std::time::{Duration, SystemTime};

use cgroups_rs::systemd::props::PropertiesBuilder;
use zbus::blocking::connection::Builder;
use zbus::zvariant::Value;

const TIMEOUT: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(10);

/// Moves this process into a new delegated scope, which systemd removes when it is empty.
pub(crate) fn enter() -> Result<(), String> {
    // The time sets the name apart from that of a scope which an earlier holder of this id left.
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let unit = format!("gavel-{}-{:08x}.scope", std::process::id(), now.subsec_nanos());
    start(&unit).map_err(|cause| format!("cannot get a scope from systemd: {cause}"))?;
    // The call only queues the job.
    for _ in 0..TIMEOUT.as_millis() / PAUSE.as_millis() {
        if fs::read_to_string("/proc/self/cgroup").is_ok_and(|own| own.contains(&unit)) {
            return Ok(());
        }
        std::thread::sleep(PAUSE);
    }
    Err(format!("systemd did not start the scope {unit}"))
}

// cgroups-rs's own client knows only the system bus, and an ordinary user needs the user bus.
fn start(unit: &str) -> zbus::Result<()> {
    let bus =
        if rustix::process::geteuid().is_root() { Builder::system() } else { Builder::session() };
    let mut properties = PropertiesBuilder::default()
        .description("Gavel and its sandboxes".to_owned())
        .delegate(true)
        .pids(vec![std::process::id()])
        .build();
    properties.push(("CollectMode", Value::from("inactive-or-failed")));
    let no_other_units: &[(&str, Vec<(&str, Value<'_>)>)] = &[];
    bus?.method_timeout(TIMEOUT).build()?.call_method(
        Some("org.freedesktop.systemd1"),
        "/org/freedesktop/systemd1",
        Some("org.freedesktop.systemd1.Manager"),
        "StartTransientUnit",
        &(unit, "fail", properties, no_other_units),
    )?;
    Ok(())
}
