//! Runs strangers' code in a sandbox and judges it. This crate wires the others into programs.

mod allocator;
mod cli;
mod commands;
mod environment;
mod logging;
mod remote;
mod services;
pub mod settings;
mod signals;
mod terminal;

pub use cli::{gavel, server, worker};
