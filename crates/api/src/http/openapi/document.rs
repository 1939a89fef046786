//! Puts the operations together.

use gavel_service::{Access, ApiKeys, Policy};
use serde_json::{Map, Value, json};

use super::operation::{Operation, Tag};
use super::schema;

/// The tags are in the order in which they are best read.
const TAGS: [(Tag, &str); 8] = [
    (Tag::Submissions, "Run code and judge it. Judge0's API, with test cases and checkers added."),
    (Tag::Problems, "Store tests once, and judge submissions against them by id."),
    (Tag::Tenants, "Share the server between groups, each with its own keys, data and quotas."),
    (Tag::Languages, "What can be run."),
    (Tag::Server, "The server's settings, workers and figures, as Judge0 reports them."),
    (Tag::Piston, "Piston's API, version 2. Its runs are not kept."),
    (Tag::Agents, "Code in, output out, for AI agents and trainers. These runs are not kept."),
    (Tag::Health, "For supervisors, load balancers and Prometheus."),
];

/// Each operation comes after its path and its method.
pub fn document<'a>(
    operations: impl Iterator<Item = (&'a str, &'a str, Operation)>,
    policy: &Policy,
    needs_key: bool,
) -> Value {
    let mut paths = json!({});
    for (path, method, operation) in operations {
        paths[path][method] = operation.into_json(needs_key);
    }
    let mut schemas = Map::new();
    schema::gather(&mut paths, &mut schemas);
    schemas.sort_keys();
    let description = format!(
        "Runs code in a sandbox and judges it. The limits and defaults here are this server's. \
         A request's body is at most {} KB, unless it is a problem.",
        policy.capacity.request_size
    );
    json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Gavel",
            "version": env!("CARGO_PKG_VERSION"),
            "description": description,
            "license": { "name": "MIT", "identifier": env!("CARGO_PKG_LICENSE") },
        },
        "tags": TAGS.map(|(name, description)| json!({ "name": name, "description": description })),
        "paths": paths,
        "components": { "schemas": schemas, "securitySchemes": security(&policy.access) },
    })
}

fn security(access: &Access) -> Value {
    let in_header = |keys: &ApiKeys, description: &str| {
        let name = &keys.header;
        json!({ "type": "apiKey", "in": "header", "name": name, "description": description })
    };
    json!({
        "authentication": in_header(&access.authentication, "A tenant's API key, or one of AUTHN_TOKEN."),
        "bearer": { "type": "http", "scheme": "bearer", "description": "The same API key." },
        "authorization": in_header(
            &access.authorization,
            "An API key of AUTHZ_TOKEN, for what lists, deletes or changes what is not the caller's. \
             A tenant's `manage` key needs no other, except for tenants and toolchains.",
        ),
    })
}
