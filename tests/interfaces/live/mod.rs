//! Live runs on `/api/v2/connect`.

mod guards;
mod pressure;
mod protocol;
mod streaming;

use crate::support::{Deployment, Setup};

fn with_bash(deployment: Deployment) -> Setup {
    Setup::new(deployment).set("WORKER_LANGUAGES", "bash")
}
