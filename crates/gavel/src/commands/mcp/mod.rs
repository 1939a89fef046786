//! `gavel mcp`: an MCP server on standard input and output. The log goes to standard error.

mod embedded;
mod remote;

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{Args, ValueHint};
use gavel_api::mcp::Tools;
use rmcp::service::ServerInitializeError;
use rmcp::{ServerHandler, ServiceExt};
use url::Url;

use self::embedded::Embedded;
use self::remote::Remote;
use crate::settings::Settings;
use crate::signals::Signals;

/// The time allowed for cancelled runs to end and for the judge to remove its cgroups.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Args)]
pub struct Arguments {
    /// Run the code on this Gavel server, not here; its API key is taken from AUTHN_TOKEN
    #[arg(long, value_name = "URL", value_hint = ValueHint::Url)]
    server: Option<Url>,
}

pub fn run(arguments: Arguments, settings: &Settings) -> Result<ExitCode> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.context("cannot start threads")?;
    let served = match arguments.server {
        Some(url) => runtime.block_on(serve(Remote::new(url, settings)?)),
        None => runtime.block_on(serve(Tools(Embedded::new(settings)))),
    };
    runtime.shutdown_timeout(SHUTDOWN_TIMEOUT);
    served.map(|()| ExitCode::SUCCESS)
}

/// Serves until the client closes standard input or a signal arrives.
async fn serve(server: impl ServerHandler) -> Result<()> {
    let mut signals = Signals::catch().context("cannot catch signals")?;
    let session = async {
        match server.serve(rmcp::transport::io::stdio_pipes()).await {
            Ok(session) => Ok(session.waiting().await.map(drop)?),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error).context("the client does not speak MCP"),
        }
    };
    tokio::select! {
        ended = session => ended,
        () = signals.next() => Ok(()),
    }
}
