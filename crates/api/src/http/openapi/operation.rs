//! What one route takes and gives.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::schema::{Schema, count, record, string};

const JSON: &str = "application/json";

#[derive(Clone, Copy, PartialEq, Serialize)]
pub enum Tag {
    Submissions,
    Problems,
    Tenants,
    Languages,
    Server,
    Piston,
    Agents,
    Health,
}

#[derive(Clone, Copy, PartialEq)]
enum Guard {
    Open,
    Authenticated,
    Authorized,
}

pub struct Operation {
    /// These are all of its members but the replies and the security.
    members: Value,
    replies: BTreeMap<u16, Value>,
    /// The statuses and causes of refusals, beyond those that any route can give.
    refusals: Vec<(u16, &'static str)>,
    refusal_shape: Schema,
    guard: Guard,
}

/// The body of a refusal, unless an API has a shape of its own.
pub fn error() -> Schema {
    record([("error", string().about("The cause."))]).named("Error")
}

impl Operation {
    pub fn new(tag: Tag, id: &str, summary: &str) -> Self {
        Self {
            members: json!({ "tags": [tag], "operationId": id, "summary": summary }),
            replies: BTreeMap::new(),
            refusals: Vec::new(),
            refusal_shape: error(),
            guard: Guard::Authenticated,
        }
    }

    /// The same operation at a second path.
    pub fn alias(mut self, id: &str, of: &str) -> Self {
        self.members["operationId"] = id.into();
        self.about(format!("The same as `{of}`."))
    }

    pub fn about(mut self, description: impl Into<String>) -> Self {
        self.members["description"] = description.into().into();
        self
    }

    pub fn open(self) -> Self {
        Self { guard: Guard::Open, ..self }
    }

    /// Says that the route needs the authorization key too.
    pub fn authorized(self) -> Self {
        Self { guard: Guard::Authorized, ..self }
    }

    pub fn path(self, name: &str, schema: Schema, example: impl Serialize) -> Self {
        self.parameter("path", name, schema).required().example(example)
    }

    pub fn query(self, name: &str, schema: Schema) -> Self {
        self.parameter("query", name, schema)
    }

    pub fn header(self, name: &str, schema: Schema) -> Self {
        self.parameter("header", name, schema)
    }

    /// Marks the last parameter as required.
    pub fn required(self) -> Self {
        self.amend_parameter("required", true)
    }

    /// Gives the last parameter an example.
    pub fn example(self, value: impl Serialize) -> Self {
        self.amend_parameter("example", value)
    }

    fn parameter(mut self, place: &str, name: &str, Schema(mut schema): Schema) -> Self {
        let description = schema.as_object_mut().and_then(|it| it.shift_remove("description"));
        let mut parameter = json!({ "name": name, "in": place, "description": description });
        if schema["type"] == "array" {
            // Lists are separated by commas.
            parameter["explode"] = false.into();
        }
        parameter["schema"] = schema;
        match &mut self.members["parameters"] {
            Value::Array(parameters) => parameters.push(parameter),
            none => *none = json!([parameter]),
        }
        self
    }

    fn amend_parameter(mut self, key: &str, value: impl Serialize) -> Self {
        if let Some(last) = self.members["parameters"].as_array_mut().and_then(|it| it.last_mut()) {
            last[key] = json!(value);
        }
        self
    }

    pub fn body(self, schema: Schema) -> Self {
        self.body_as(JSON, schema)
    }

    pub fn body_as(mut self, media_type: &str, schema: Schema) -> Self {
        self.members["requestBody"]["required"] = true.into();
        self.members["requestBody"]["content"][media_type]["schema"] = schema.0;
        self
    }

    pub fn body_example(mut self, name: &str, summary: &str, value: Value) -> Self {
        self.members["requestBody"]["content"][JSON]["examples"][name] =
            json!({ "summary": summary, "value": value });
        self
    }

    pub fn reply(self, status: u16, when: &str, schema: Schema) -> Self {
        self.reply_as(status, when, JSON, schema)
    }

    /// This may be repeated for a status that comes in several media types.
    pub fn reply_as(self, status: u16, when: &str, media_type: &str, schema: Schema) -> Self {
        let mut this = self.empty_reply(status, when);
        this.replies.entry(status).or_default()["content"][media_type]["schema"] = schema.0;
        this
    }

    pub fn empty_reply(mut self, status: u16, when: &str) -> Self {
        self.replies.entry(status).or_default()["description"] = when.into();
        self
    }

    /// Says that a value in a reply, at `pointer`, is the `parameter` of other operations.
    pub fn links(mut self, status: u16, pointer: &str, parameter: &str, ids: &[&str]) -> Self {
        let parameters = json!({ parameter: format!("$response.body#{pointer}") });
        for id in ids {
            self.replies.entry(status).or_default()["links"][id] =
                json!({ "operationId": id, "parameters": parameters });
        }
        self
    }

    pub fn refuses(mut self, status: u16, when: &'static str) -> Self {
        self.refusals.push((status, when));
        self
    }

    pub fn refusing_with(self, refusal_shape: Schema) -> Self {
        Self { refusal_shape, ..self }
    }

    pub(super) fn into_json(mut self, needs_key: bool) -> Value {
        let refusals = [self.refusals.clone(), self.common_refusals(needs_key)].concat();
        for (status, when) in refusals {
            let content = json!({ JSON: { "schema": self.refusal_shape } });
            let reply = self.replies.entry(status);
            let reply = reply.or_insert_with(|| json!({ "description": when, "content": content }));
            if matches!(status, 429 | 503) {
                reply["headers"]["Retry-After"] = json!({
                    "description": "Seconds until it is worth trying again.",
                    "schema": count(),
                });
            }
        }
        self.members["security"] = self.security(needs_key);
        self.members["responses"] = json!(self.replies);
        self.members
    }

    fn common_refusals(&self, needs_key: bool) -> Vec<(u16, &'static str)> {
        let is_closed = self.guard != Guard::Open;
        let has_body = self.members.get("requestBody").is_some();
        let is_privileged = self.guard == Guard::Authorized;
        let refusals = [
            (is_closed, 400, "The request cannot be read, or asks for what is switched off."),
            (is_closed && needs_key, 401, "The API key is missing or wrong."),
            (is_privileged, 403, "The authorization key is missing, or the caller is barred."),
            (true, 403, "The caller's address or origin is not allowed."),
            (has_body, 408, "The body came too slowly."),
            (has_body, 413, "The body is too large."),
            (is_closed, 429, "The caller or its tenant has reached a quota."),
            (is_closed, 500, "Gavel failed."),
            (is_closed, 503, "The server is full, in maintenance, or cut off from its database."),
        ];
        refusals.into_iter().filter(|it| it.0).map(|(_, status, when)| (status, when)).collect()
    }

    fn security(&self, needs_key: bool) -> Value {
        let mut ways = match needs_key {
            false => vec![json!({})],
            true => vec![json!({ "authentication": [] }), json!({ "bearer": [] })],
        };
        match self.guard {
            Guard::Open => ways.clear(),
            Guard::Authenticated => ways.retain(|way| *way != json!({})),
            Guard::Authorized => ways.iter_mut().for_each(|way| way["authorization"] = json!([])),
        }
        ways.into()
    }
}
