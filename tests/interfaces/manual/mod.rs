//! The manual's examples, read from its pages and run as they are written.
//!
//! A page whose examples need a particular server or client is tested with its subject instead.

mod excerpts;
mod judging;
mod requests;
mod serving;

use crate::support::{Deployment, Setup};

/// No example comes near these limits, however busy the machine is.
fn setup(languages: &str) -> Setup {
    let setup = Setup::new(Deployment::Single).set("WORKER_LANGUAGES", languages);
    let times = ["CPU_TIME_LIMIT", "MAX_CPU_TIME_LIMIT", "WALL_TIME_LIMIT", "MAX_WALL_TIME_LIMIT"];
    times.iter().fold(setup, |setup, key| setup.set(key, "300")).set("PISTON_RUN_TIMEOUT", "300000")
}
