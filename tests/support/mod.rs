//! Starts the real binaries for the end-to-end tests, and talks to them.
//!
//! ```text
//! let gavel = Setup::new(Deployment::Single).set("COUNT", "1").start().await;
//! let result = gavel.run(json!({ "language_id": 46, "source_code": "echo hi" })).await;
//! assert_eq!(result["stdout"], "hi\n");
//! ```
//!
//! `GAVEL_TEST_BIN_DIR` names a folder of prebuilt binaries to test instead of Cargo's.

#![allow(clippy::expect_used, clippy::unwrap_used)]

mod bodies;
mod client;
mod clients;
mod database;
mod deployment;
mod examples;
mod listener;
mod process;
mod scratch;
mod socket;
mod wire;

use std::time::{Duration, Instant};

pub use bodies::{bash, with, with_field};
pub use client::{Client, Response};
pub use clients::{output_of, python_with};
pub use database::{Database, redis_url};
pub use deployment::{Deployment, Gavel, Setup};
pub use examples::{block, blocks, check_examples, inline, run_example, shell, typed_and_shown};
pub use listener::{Answer, Listener};
pub use process::{Launch, Process, binary};
pub use scratch::{Scratch, build_folder};
pub use socket::{Socket, Transcript, init};
pub use wire::{Connection, Message};

/// Long enough for a busy machine. Only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(360);

/// Tries `attempt` until it gives something. `what` finishes the sentence "gave up waiting for".
pub async fn eventually<T>(what: &str, mut attempt: impl AsyncFnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = attempt().await {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        tokio::time::sleep(
            (started.elapsed() / 10).clamp(Duration::from_millis(10), PATIENCE / 1800),
        )
        .await;
    }
}

/// Makes two tests of each `async fn(Deployment)`, one for each deployment.
#[macro_export]
macro_rules! in_both_deployments {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use $crate::Deployment;

            #[tokio::test]
            #[ignore = "needs a sandbox and toolchains"]
            async fn in_one_process() {
                super::$test(Deployment::Single).await;
            }

            #[tokio::test]
            #[ignore = "needs a sandbox, toolchains, PostgreSQL and Redis"]
            async fn with_separate_workers() {
                super::$test(Deployment::Split).await;
            }
        }
    )*};
}
