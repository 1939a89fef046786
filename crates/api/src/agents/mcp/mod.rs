//! The Model Context Protocol: the tools `run_code` and `run_tests`, wherever the code runs.
//!
//! [`Tools`] is the MCP server. `/mcp` gives it the queue to run on, and `gavel mcp` a judge.

mod arguments;
mod cancellation;
mod definitions;
mod description;
mod files;
mod http;
mod results;

use std::sync::Arc;

use gavel_core::{Outcome, Request};
use gavel_service::{AvailableLanguages, Policy};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::Value;

use self::arguments::ToolName;
pub(crate) use self::cancellation::RunningCalls;
pub(crate) use self::http::endpoints;
use crate::native::exit;

/// Where the tools' code runs. Its errors are shown to the model, so they say what to do.
pub trait Runner: Send + Sync + 'static {
    /// Every run gets the default limits of this policy, and no network whatever it says.
    fn policy(&self) -> &Policy;

    fn languages(&self) -> impl Future<Output = Result<Arc<AvailableLanguages>, String>> + Send;

    /// Dropping the future stops the run.
    fn run(&self, request: Request) -> impl Future<Output = Result<Outcome, String>> + Send;
}

pub struct Tools<R>(pub R);

impl<R: Runner> Tools<R> {
    async fn call(&self, kind: ToolName, arguments: Value) -> Result<CallToolResult, String> {
        let languages = self.0.languages().await?;
        let outcome = self.0.run(kind.request(arguments, &languages, self.0.policy())?).await?;
        match (exit::fault(&outcome), kind) {
            (Some(cause), _) => Err(format!("the sandbox failed, not the code: {cause}")),
            (None, ToolName::RunCode) => Ok(results::of_run_with_files(&outcome)),
            (None, ToolName::RunTests) => {
                Ok(CallToolResult::structured(results::of_tests(&outcome)))
            }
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
        let languages = self.0.languages().await.ok();
        Ok(ListToolsResult::with_all_items(definitions::all(languages.as_deref(), self.0.policy())))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let kind = ToolName::named(&call.name).ok_or_else(|| {
            ErrorData::invalid_params("there is no such tool; use run_code or run_tests", None)
        })?;
        let called = self.call(kind, call.arguments.unwrap_or_default().into());
        let result = context.ct.run_until_cancelled(called).await;
        let result = result.unwrap_or_else(|| Err("the call was cancelled".to_owned()));
        Ok(result.unwrap_or_else(tool_error).into())
    }
}
