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
        // Libraries log only warnings and errors, since their other lines quote what they send.
        .with_default(level.min(LevelFilter::WARN))
        .with_target("gavel", level)
        .with_target(ALWAYS, LevelFilter::INFO)
        // actix logs each malformed request as an error, so any stranger could fill the log.
        .with_target("actix_http", LevelFilter::OFF)
        // The MCP library does the same, and also quotes the request.
        .with_target("rmcp", LevelFilter::OFF)
        // sqlx quotes the value of an unknown URL parameter, which may be a password.
        .with_target("sqlx_postgres::options", LevelFilter::OFF);
    let lines = match format {
        Format::Json => json::Lines.boxed(),
        Format::Text => fmt::layer()
            .with_writer(io::stderr)
            .with_ansi(crate::terminal::has_colour(&io::stderr()))
            .with_target(false)
            // The layer would otherwise panic when it cannot write, as on a full disk.
            .log_internal_errors(false)
            .boxed(),
    };
    tracing_subscriber::registry().with(lines).with(levels).init();
    if format == Format::Json {
        std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
    }
}
