//! Runs strangers' code in a sandbox and judges it. This crate wires the others into programs.

mod banner;
mod cli;
mod doctor;
mod environment;
mod import;
mod languages;
mod local;
mod logging;
mod manual;
mod mcp;
mod remote;
mod run;
mod serve;
mod services;
pub mod settings;
mod signals;
mod terminal;

pub use cli::{gavel, server, worker};
