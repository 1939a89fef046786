//! Puts the operations together.

use serde_json::{Map, Value, json};

use super::{Endpoint, Subject, Tag, schema};
use crate::config::{Access, Credentials};

/// In the order in which they are best read.
const TAGS: [(Tag, &str); 7] = [
    (Tag::Submissions, "Run code and judge it. Judge0's API, with test cases and checkers added."),
    (Tag::Problems, "Store tests once, and judge submissions against them by id."),
    (Tag::Languages, "What can be run."),
    (Tag::Server, "The server's settings, workers and figures, as Judge0 reports them."),
    (Tag::Piston, "Piston's API, version 2. Its runs are not kept."),
    (Tag::Agents, "Code in, output out, for AI agents and trainers. These runs are not kept."),
    (Tag::Health, "For supervisors, load balancers and Prometheus."),
];

pub fn write(endpoints: &[Endpoint], subject: &Subject) -> Value {
    let mut paths = json!({});
    for endpoint in endpoints {
        paths[endpoint.path][endpoint.method] =
            (endpoint.describe)(subject).into_json(subject.config);
    }
    let mut schemas = Map::new();
    schema::gather(&mut paths, &mut schemas);
    schemas.sort_keys();
    let description = format!(
        "Runs code in a sandbox and judges it. The limits and defaults here are this server's. \
         A request's body is at most {} KB, unless it is a problem.",
        subject.config.capacity.request_size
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
        "components": { "schemas": schemas, "securitySchemes": security(&subject.config.access) },
    })
}

fn security(access: &Access) -> Value {
    let in_header = |credentials: &Credentials, description: &str| {
        let name = &credentials.header;
        json!({ "type": "apiKey", "in": "header", "name": name, "description": description })
    };
    json!({
        "authentication": in_header(&access.authentication, "A token of AUTHN_TOKEN."),
        "bearer": { "type": "http", "scheme": "bearer", "description": "The same token." },
        "authorization": in_header(
            &access.authorization,
            "A token of AUTHZ_TOKEN, for what lists, deletes or changes what is not the caller's.",
        ),
    })
}
