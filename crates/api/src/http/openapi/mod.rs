//! `/openapi.json`: OpenAPI 3.1, written from the routes that are served and the settings in force.

mod document;
mod operation;
pub mod schema;

use gavel_service::Policy;
use serde_json::{Value, json};

pub use self::document::document;
pub use self::operation::{Operation, Tag, error};
use crate::config::Config;

/// The server that is being described.
pub struct Subject<'a> {
    pub policy: &'a Policy,
    pub config: &'a Config,
    pub sample: &'a Sample,
}

/// The program of the examples. Given [`Self::INPUT`], it prints [`Self::OUTPUT`].
pub struct Sample {
    pub language: &'static str,
    pub language_id: u32,
    pub code: &'static str,
}

impl Sample {
    pub const INPUT: &str = "world\n";
    pub const OUTPUT: &str = "hello, world\n";
    pub const PYTHON: Self =
        Self { language: "python", language_id: 71, code: "print('hello,', input())" };
    pub const BASH: Self =
        Self { language: "bash", language_id: 46, code: "read name; echo hello, $name" };

    /// The request that runs the program, in the APIs that take `language`, `code` and `stdin`.
    pub fn snippet(&self) -> Value {
        json!({ "language": self.language, "code": self.code, "stdin": Self::INPUT })
    }
}
