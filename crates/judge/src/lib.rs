//! Builds a program, runs it and checks its output. This library needs no server.
//!
//! A [`Judge`] turns a [`Request`](gavel_core::Request) into an [`Outcome`](gavel_core::Outcome).
//! A request may bring test cases, a checker and an interactor in its
//! [`Tests`](gavel_core::Tests). [`Judge::judge_with`] also reads test data from files, and tells
//! of each case as it finishes. [`init`] must come first in `main`, because the sandbox's own
//! processes are fresh starts of the calling program.
//!
//! ```no_run
#![doc = include_str!("../examples/two_cases.rs")]
//! ```

mod arguments;
mod artifacts;
mod build;
mod cache;
mod calls;
mod case_runner;
mod cases;
mod config;
mod console;
mod ending;
mod execute;
mod fault;
mod figures;
mod fingerprint;
mod head_start;
mod hooks;
mod interaction;
mod judge;
mod jury;
mod libraries;
mod memory;
mod passes;
mod pipe;
mod program;
mod ruling;
mod run;
mod scheduler;
mod sources;
mod suite_files;
mod suites;
mod syntax;
mod systemd_scope;
mod terms;
mod toolchains;
mod tools;
mod unbuffered;
mod values;
mod verify;
mod warm;
mod wrappers;

pub use config::Config;
pub use console::Console;
pub use fault::Fault;
pub use gavel_sandbox::{
    Cancel, Config as SandboxConfig, Error as SandboxError, Features as HostFeatures, Level,
    NetworkPolicy, enter_if_slot as init,
};
pub use hooks::Hooks;
pub use judge::Judge;
pub use toolchains::{Installs, Preparation, ToolchainReport};
pub use verify::{KnownOutcomes, Verifier};
