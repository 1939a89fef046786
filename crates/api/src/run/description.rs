//! What `/openapi.json` says of this door.

use serde_json::json;

use super::{Answer, Asked, Health, limits};
use crate::openapi::schema::{any_of, list, read_as, string, written_by};
use crate::openapi::{Operation, Sample, Subject, Tag, error};

pub fn run(Subject { config, sample }: &Subject) -> Operation {
    let example =
        json!({ "language": sample.language, "code": sample.code, "stdin": Sample::INPUT });
    let answer = written_by::<Answer>();
    Operation::new(Tag::Agents, "run", "Run code, and get its output")
        .body(limits::describe(read_as::<Asked>(), config))
        .body_example("run", "Run a program", example)
        .reply(200, "The code ran, or did not compile.", answer.clone())
        .reply(403, "The address or the origin is not allowed.", any_of([answer.clone(), error()]))
        .refuses(400, "The request cannot be read, or the language is not installed.")
        .refusing_with(answer)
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
