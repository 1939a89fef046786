//! What `/openapi.json` says of this door.

use serde_json::json;

use super::{Answer, Asked};
use crate::openapi::schema::{any_of, read_as, written_by};
use crate::openapi::{Operation, Sample, Subject, Tag, error};

pub fn run(Subject { sample, .. }: &Subject) -> Operation {
    let example =
        json!({ "language": sample.language, "code": sample.code, "stdin": Sample::INPUT });
    let answer = written_by::<Answer>();
    Operation::new(Tag::Agents, "runCode", "Run code as SandboxFusion does")
        .about("`Failed` is always the program's own doing. All else is a `SandboxError`.")
        .body(read_as::<Asked>())
        .body_example("run", "Run a program", example)
        .reply(200, "The code ran or did not compile, or its language is missing.", answer.clone())
        .reply(403, "The address or the origin is not allowed.", any_of([answer.clone(), error()]))
        .refuses(422, "The request cannot be read.")
        .refuses(504, "The server is overloaded or in trouble. Send the request again.")
        .refusing_with(answer)
}
