//! Passes each request on to a server's `/mcp`, so the tools and their limits are that server's.

use anyhow::{Context, Result, anyhow, bail};
use gavel_api::mcp::{introduction, tool_error};
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Client, StatusCode, redirect};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ListToolsResult,
    PaginatedRequestParams, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use url::Url;

use crate::remote::{CONNECT_TIMEOUT, NEEDS_API_KEY, Server};
use crate::settings::Settings;

/// The newest version of MCP in which a stateless request needs only the headers sent here.
const PROTOCOL_VERSION: &str = "2025-11-25";

pub struct Remote {
    http: Client,
    endpoint: Url,
    server: Server,
}

impl Remote {
    /// `url` is the server's URL, with or without `/mcp` at its end.
    pub fn new(url: Url, settings: &Settings) -> Result<Self> {
        let server = Server::new(url, settings)?;
        let endpoint = server.route("/mcp");
        let mut http =
            Client::builder().connect_timeout(CONNECT_TIMEOUT).redirect(redirect::Policy::none());
        if endpoint.scheme() == "http" {
            // Plain HTTP needs no root certificates, and the host may have none to load.
            http = http.tls_certs_only([]);
        }
        Ok(Self { http: http.build().context("cannot make an HTTP client")?, endpoint, server })
    }

    /// Sends one request. The inner error is an MCP error from the server, and the outer any other.
    async fn request<T: DeserializeOwned>(
        &self,
        method: &str,
        params: Value,
    ) -> Result<Result<T, ErrorData>> {
        let message = json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params });
        let mut request = (self.http.post(self.endpoint.clone()))
            .header(CONTENT_TYPE, "application/json")
            .header(ACCEPT, "application/json, text/event-stream")
            .header("MCP-Protocol-Version", PROTOCOL_VERSION)
            .body(message.to_string());
        if let Some(api_key) = &self.server.api_key {
            request = request.bearer_auth(api_key);
        }
        let response = request.send().await.map_err(reqwest::Error::without_url)?;
        let status = response.status();
        let body = response.bytes().await.map_err(reqwest::Error::without_url)?;
        let mut reply: Value = serde_json::from_slice(&body).unwrap_or_default();
        match (status, reply.get("error")) {
            (StatusCode::UNAUTHORIZED, _) => bail!(NEEDS_API_KEY),
            (_, Some(Value::String(cause))) => bail!("it answered {status}: {cause}"),
            (_, Some(error)) => Ok(Err(serde_json::from_value(error.clone())?)),
            (_, None) => (reply.get_mut("result").map(Value::take))
                .and_then(|result| serde_json::from_value(result).ok().map(Ok))
                .ok_or_else(|| anyhow!("it answered {status}, and not in MCP")),
        }
    }

    fn explain(&self, error: &anyhow::Error) -> String {
        format!("cannot use the Gavel server at {}: {error:#}", self.server)
    }
}

impl ServerHandler for Remote {
    fn get_info(&self) -> ServerConfig {
        introduction()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let listed = self.request("tools/list", json!({})).await;
        listed.unwrap_or_else(|error| Err(ErrorData::internal_error(self.explain(&error), None)))
    }

    /// A cancelled call closes its connection, which makes the server stop the run.
    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let params = json!({ "name": call.name, "arguments": call.arguments.unwrap_or_default() });
        let reply = self.request::<CallToolResult>("tools/call", params);
        let result = match context.ct.run_until_cancelled(reply).await {
            Some(Ok(result)) => result?,
            Some(Err(error)) => tool_error(self.explain(&error)),
            None => tool_error("the call was cancelled"),
        };
        Ok(result.into())
    }
}
