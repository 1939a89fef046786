//! What `/openapi.json` says of this door.
//!
//! It describes each value in its plain JSON form. The door also takes forms, and numbers and
//! booleans as text, as Judge0 does.

pub mod attributes;
mod parts;
pub mod problems;
mod replies;
pub mod server;
pub mod submissions;

use crate::openapi::schema::{Schema, any_of, boolean, choice, integer, list, map, record, string};
use crate::openapi::{Operation, error};

/// Ways of refusing that only this door has.
impl Operation {
    fn may_not_find(self, when: &str) -> Self {
        let stock =
            record([("status", integer().with("const", 404)), ("error", choice(["Not Found"]))])
                .about("Judge0's own body, for those who send `Accept: application/json`.");
        self.reply(404, when, any_of([error(), stock.named("NotFound")]))
    }

    fn may_complain(self) -> Self {
        self.reply(422, "An attribute or a parameter is wrong.", complaints())
    }

    fn may_use_base64(self) -> Self {
        let about = "Whether sources, inputs, outputs and messages are in Base64, at any depth.";
        self.query("base64_encoded", boolean().default(false).about(about)).may_complain()
    }
}

fn complaints() -> Schema {
    map(list(string()).with("minItems", 1))
        .with("minProperties", 1)
        .about("What is wrong with each attribute, by its name.")
        .named("Complaints")
}
