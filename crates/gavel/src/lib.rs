//! Runs strangers' code in a sandbox and judges it.

pub mod settings;
