//! The log, which goes to standard error.

use std::io::{self, IsTerminal};

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

pub fn start() {
    let levels = Targets::new()
        .with_default(LevelFilter::WARN)
        .with_target("gavel", LevelFilter::INFO)
        // It reports each malformed request as an error, so any stranger could fill the log.
        .with_target("actix_http", LevelFilter::OFF);
    let lines = fmt::layer()
        .with_writer(io::stderr)
        .with_ansi(io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none())
        .with_target(false)
        // Otherwise a log that cannot be written, as on a full disk, ends in a panic.
        .log_internal_errors(false);
    tracing_subscriber::registry().with(lines).with(levels).init();
}
