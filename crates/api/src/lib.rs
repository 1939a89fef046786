//! Gavel's HTTP front doors.
//!
//! A door only translates between its clients' wire format and `gavel_core`. All doors share one
//! gate, one set of limits and one way of submitting, and none of them ever runs code.

mod access;
mod body;
pub mod config;
mod door;
mod ending;
mod error;
mod files;
mod follow;
mod hangup;
mod health;
mod installs;
mod json;
mod judge0;
mod languages;
mod live;
pub mod mcp;
mod metrics;
mod monitor;
mod openapi;
mod pages;
mod piston;
mod reply;
mod run;
mod run_code;
mod server;
mod service;
mod snippet;
mod submit;
#[cfg(test)]
mod testing;
mod upload;
mod wait;

pub use config::Config;
pub use judge0::callback_body;
pub use monitor::Monitor;
pub use piston::{piston_name, signal_number};
pub use server::{ListenError, Server, Stopper};
