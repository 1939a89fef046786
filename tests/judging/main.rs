//! Real programs in real sandboxes, through the `gavel` binary.
#![cfg(test)]

mod builds;
mod common;
mod defaults;
mod differential;
mod field_reports;
mod files;
mod head_starts;
mod installs;
mod languages;
mod options;
mod runtimes;
mod statuses;
mod toolchains;

use gavel_tests as support;
