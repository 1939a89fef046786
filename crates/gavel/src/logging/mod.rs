//! The log, which goes to standard error.

mod json;

use std::io;

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::fmt;
use tracing_subscriber::prelude::*;

/// The target of lines that `LOG_LEVEL` cannot hide.
pub const ALWAYS: &str = "gavel::always";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Config {
    pub format: Format,
    pub level: LevelFilter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
}

impl Default for Config {
    fn default() -> Self {
        Self { format: Format::Text, level: LevelFilter::INFO }
    }
}

pub fn start(Config { format, level }: Config) {
    let levels = Targets::new()
        // Below warnings, libraries log what they send and receive.
        .with_default(level.min(LevelFilter::WARN))
        .with_target("gavel", level)
        .with_target(ALWAYS, LevelFilter::INFO)
        // It reports each malformed request as an error, so any stranger could fill the log.
        .with_target("actix_http", LevelFilter::OFF)
        // So does this, and it quotes what it was sent.
        .with_target("rmcp", LevelFilter::OFF)
        // It quotes the value of a URL parameter that it does not know, which may be a password.
        .with_target("sqlx_postgres::options", LevelFilter::OFF);
    let lines = match format {
        Format::Json => json::Lines.boxed(),
        Format::Text => fmt::layer()
            .with_writer(io::stderr)
            .with_ansi(crate::terminal::has_colour(&io::stderr()))
            .with_target(false)
            // Otherwise a log that cannot be written, as on a full disk, ends in a panic.
            .log_internal_errors(false)
            .boxed(),
    };
    tracing_subscriber::registry().with(lines).with(levels).init();
    if format == Format::Json {
        std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    }
}
