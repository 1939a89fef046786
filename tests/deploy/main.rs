//! Probes, metrics and logs, tested through the real binaries. The scripts beside this file test
//! the packages, the units and the images.

#![allow(clippy::expect_used, clippy::unwrap_used)]

mod logs;
mod metrics;
mod monitoring;
mod networks;
mod scrape;

use gavel_tests as support;

use support::{Deployment, Setup, bash};

/// Every process has a monitor, and tries only the two languages that the tests use.
fn watched(deployment: Deployment) -> Setup {
    Setup::new(deployment).set("METRICS_LISTEN", "0").set("WORKER_LANGUAGES", "bash c")
}
