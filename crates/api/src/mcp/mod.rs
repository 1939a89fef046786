//! The Model Context Protocol: the tools `run_code` and `run_tests`, wherever the code runs.
//!
//! [`Tools`] is the MCP server. `/mcp` gives it the queue to run on, and `gavel mcp` a judge.

mod calls;
mod cancellation;
mod definitions;
mod description;
mod http;
mod results;

use std::sync::Arc;

use gavel_core::{ExcessStderr, Limits, Options, Outcome, Request};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::Value;

use self::calls::Kind;
pub(crate) use self::cancellation::Calls;
pub(crate) use self::http::endpoints;
pub use crate::languages::Offer;
use crate::{Config, ending, snippet};

/// Where the tools' code runs. Its errors are shown to the model, so they say what to do.
pub trait Runner: Send + Sync + 'static {
    fn offer(&self) -> impl Future<Output = Result<Arc<Offer>, String>> + Send;

    /// Dropping the future stops the run.
    fn run(&self, request: Request) -> impl Future<Output = Result<Outcome, String>> + Send;
}

pub struct Tools<R> {
    runner: R,
    options: Options,
}

impl<R: Runner> Tools<R> {
    /// Every run gets the default limits of `config`, and no network whatever that says.
    pub fn new(runner: R, config: &Config) -> Self {
        let usual = config.door_options();
        let limits = usual.limits.resolved(&usual.ceilings).with_whole_stack();
        let limits = Limits { excess_stderr: ExcessStderr::IsDiscarded, ..limits };
        Self { runner, options: Options { limits, network: false, detailed: false, ..usual } }
    }

    async fn call(&self, kind: Kind, arguments: Value) -> Result<Value, String> {
        let offer = self.runner.offer().await?;
        let outcome = self.runner.run(kind.request(arguments, &offer, &self.options)?).await?;
        match (ending::fault(&outcome), kind) {
            (Some(cause), _) => Err(format!("the sandbox failed, not the code: {cause}")),
            (None, Kind::RunCode) => Ok(results::of_run(&outcome)),
            (None, Kind::RunTests) => Ok(results::of_tests(&outcome)),
        }
    }
}

/// How Gavel introduces itself to a client.
pub fn introduction() -> ServerConfig {
    ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
        .with_server_info(Implementation::new("gavel", env!("CARGO_PKG_VERSION")))
}

/// A call that could not be made. A program that fails is a result, not one of these.
pub fn tool_error(cause: impl Into<String>) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(cause)])
}

impl<R: Runner> ServerHandler for Tools<R> {
    fn get_info(&self) -> ServerConfig {
        introduction()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        // The tools are listed even when nothing can run, so that calling one can say why.
        let offer = self.runner.offer().await;
        let languages = offer.as_deref().map(snippet::installed).unwrap_or_default();
        Ok(ListToolsResult::with_all_items(definitions::all(&languages, &self.options.limits)))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let kind = Kind::named(&call.name).ok_or_else(|| {
            ErrorData::invalid_params("there is no such tool; use run_code or run_tests", None)
        })?;
        let called = self.call(kind, call.arguments.unwrap_or_default().into());
        let result = context.ct.run_until_cancelled(called).await;
        let result = result.unwrap_or_else(|| Err("the call was cancelled".to_owned()));
        Ok(result.map_or_else(tool_error, CallToolResult::structured).into())
    }
}
