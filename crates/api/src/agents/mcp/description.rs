//! What `/openapi.json` says of this API. MCP itself describes the tools, in `tools/list`.

use serde_json::json;

use super::arguments::ToolName;
use crate::http::openapi::schema::*;
use crate::http::openapi::{Operation, Subject, Tag, error};

pub fn message(Subject { sample, .. }: &Subject) -> Operation {
    let version = || ("jsonrpc", choice(["2.0"]));
    let id = || anything().with("type", ["integer", "string"]);
    let methods = ["initialize", "ping", "tools/list", "tools/call"];
    let request = object([
        version(),
        ("id", id().about("A notification has none.")),
        ("method", string().with("examples", methods)),
        ("params", any_object()),
    ]);
    let failure = object([("code", integer()), ("message", string()), ("data", anything())]);
    let failure = object([
        version(),
        ("id", id().or_null()),
        ("error", failure.requiring(&["code", "message"])),
    ]);
    let failure = failure.requiring(&["jsonrpc", "error"]).named("McpError");
    let result = record([version(), ("id", id()), ("result", any_object())]).named("McpResult");

    let call = json!({
        "jsonrpc": "2.0", "id": 1, "method": "tools/call",
        "params": { "name": ToolName::RunCode.name(), "arguments": sample.snippet() },
    });
    let list = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/list" });
    Operation::new(Tag::Agents, "mcp", "Call a tool over the Model Context Protocol")
        .about("Streamable HTTP with no sessions. The tools are `run_code` and `run_tests`.")
        .body(request.requiring(&["jsonrpc", "method"]).named("McpRequest"))
        .body_example("call", "Run a program", call)
        .body_example("list", "List the tools", list)
        .reply(200, "The answer to a request.", any_of([result, failure.clone()]))
        .empty_reply(202, "A notification was taken.")
        .reply(400, "The message breaks the protocol.", any_of([failure.clone(), error()]))
        .reply(404, "There is no such method.", failure)
        .refuses(422, "The message is not one that may come here.")
        .refuses(415, "The body is no JSON-RPC message.")
}
