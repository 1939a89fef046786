//! Gavel's HTTP front doors.

pub mod config;

pub use config::Config;
