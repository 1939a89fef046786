//! Passes each request on to a server's `/mcp`, so the tools and their limits are that server's.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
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

use crate::settings::Settings;

/// The newest version in which a request to a server without sessions needs no more than this.
const PROTOCOL_VERSION: &str = "2025-11-25";
const CONNECT_TIME: Duration = Duration::from_secs(10);

pub struct Remote {
    http: Client,
    endpoint: Url,
    token: Option<String>,
}

impl Remote {
    /// `url` is the server's, with or without `/mcp`.
    pub fn new(mut url: Url, settings: &Settings) -> Result<Self> {
        ensure!(matches!(url.scheme(), "http" | "https"), "--server takes an http or https URL");
        let base = url.path().trim_end_matches('/').trim_end_matches("/mcp");
        url.set_path(&format!("{base}/mcp"));

        #[expect(deprecated, reason = "it lacks post-quantum ciphers, but aws-lc is slow to build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut http =
            Client::builder().connect_timeout(CONNECT_TIME).redirect(redirect::Policy::none());
        if url.scheme() == "http" {
            // So that a host with no certificates will do.
            http = http.tls_certs_only([]);
        }
        Ok(Self {
            http: http.build().context("cannot make an HTTP client")?,
            endpoint: url,
            token: settings.api.access.authentication.tokens.first().cloned(),
        })
    }

    /// The error is the server's own, if it speaks MCP.
    async fn ask<T: DeserializeOwned>(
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
        if let Some(token) = &self.token {
            request = request.bearer_auth(token);
        }
        let response = request.send().await.map_err(reqwest::Error::without_url)?;
        let status = response.status();
        let body = response.bytes().await.map_err(reqwest::Error::without_url)?;
        let mut reply: Value = serde_json::from_slice(&body).unwrap_or_default();
        match (status, reply.get("error")) {
            (StatusCode::UNAUTHORIZED, _) => bail!("it wants a valid token: set AUTHN_TOKEN"),
            (_, Some(Value::String(cause))) => bail!("it answered {status}: {cause}"),
            (_, Some(error)) => Ok(Err(serde_json::from_value(error.clone())?)),
            (_, None) => (reply.get_mut("result").map(Value::take))
                .and_then(|result| serde_json::from_value(result).ok().map(Ok))
                .ok_or_else(|| anyhow!("it answered {status}, and not in MCP")),
        }
    }

    /// Names only the origin, since the rest of the URL may hold a secret.
    fn explain(&self, error: &anyhow::Error) -> String {
        let server = self.endpoint.origin().ascii_serialization();
        format!("cannot use the Gavel server at {server}: {error:#}")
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
        let listed = self.ask("tools/list", json!({})).await;
        listed.unwrap_or_else(|error| Err(ErrorData::internal_error(self.explain(&error), None)))
    }

    /// A cancelled call hangs up, which stops its run.
    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let params = json!({ "name": call.name, "arguments": call.arguments.unwrap_or_default() });
        let asked = self.ask::<CallToolResult>("tools/call", params);
        let result = match context.ct.run_until_cancelled(asked).await {
            Some(Ok(result)) => result?,
            Some(Err(error)) => tool_error(self.explain(&error)),
            None => tool_error("the call was cancelled"),
        };
        Ok(result.into())
    }
}
