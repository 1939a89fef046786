//! Asks systemd for a cgroup of this process's own.

use std::time::Duration;

use cgroups_rs::systemd::props::PropertiesBuilder;
use zbus::blocking::connection::Builder;
use zbus::zvariant::Value;

use super::v2::own_cgroup;
use crate::error::{Error, Result, Step};

const PATIENCE: Duration = Duration::from_secs(10);
const PAUSE: Duration = Duration::from_millis(10);

/// Moves this process into a new delegated scope, which systemd removes when it is empty.
pub(super) fn enter() -> Result<()> {
    let unit = format!("gavel-{}-{:08x}.scope", std::process::id(), fastrand::u32(..));
    start(&unit).step("get a scope from systemd")?;
    // The call only queues the job.
    for _ in 0..PATIENCE.as_millis() / PAUSE.as_millis() {
        if own_cgroup()?.ends_with(&unit) {
            return Ok(());
        }
        std::thread::sleep(PAUSE);
    }
    Err(Error::fault(format!("systemd did not start the scope {unit}")))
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
    bus?.method_timeout(PATIENCE).build()?.call_method(
        Some("org.freedesktop.systemd1"),
        "/org/freedesktop/systemd1",
        Some("org.freedesktop.systemd1.Manager"),
        "StartTransientUnit",
        &(unit, "fail", properties, no_other_units),
    )?;
    Ok(())
}
