//! What `/openapi.json` says of this API.

use super::{Health, RunRequest, RunResult, limits};
use crate::http::openapi::schema::{any_of, list, read_as, string, written_by};
use crate::http::openapi::{Operation, Subject, Tag, error};

pub fn run(Subject { policy, sample, .. }: &Subject) -> Operation {
    let result = written_by::<RunResult>();
    Operation::new(Tag::Agents, "run", "Run code, and get its output")
        .body(limits::describe(read_as::<RunRequest>(), policy))
        .body_example("run", "Run a program", sample.snippet())
        .reply(200, "The code ran, or did not compile.", result.clone())
        .reply(403, "The address or the origin is not allowed.", any_of([result.clone(), error()]))
        .refuses(400, "The request cannot be read, or the language is not installed.")
        .refusing_with(result)
}

pub fn health(_: &Subject) -> Operation {
    Operation::new(Tag::Agents, "getHealth", "Tell which toolchains are there").reply(
        200,
        "Every language, installed or not.",
        written_by::<Health>(),
    )
}

pub fn languages(_: &Subject) -> Operation {
    Operation::new(Tag::Agents, "evalLanguages", "List the names of the installed languages").reply(
        200,
        "The names that `/run` takes.",
        list(string()),
    )
}
