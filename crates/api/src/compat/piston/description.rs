//! What `/openapi.json` says of this API.

use gavel_packages::MAX_ENTRIES;
use serde_json::json;

use super::execute::PistonResult;
use super::fields::MAX_NAME_BYTES;
use super::job::MAX_ARGUMENTS;
use super::limits;
use super::runtimes::PistonRuntime;
use crate::config::PistonLimit::*;
use crate::http::openapi::schema::*;
use crate::http::openapi::{Operation, Sample, Subject, Tag};

fn operation(id: &str, summary: &str) -> Operation {
    let stack = string().about("The same, when the body is not JSON.");
    let refusal = object([("message", string().about("The cause.")), ("stack", stack)]);
    Operation::new(Tag::Piston, id, summary)
        .refusing_with(refusal.requiring(&["message"]).named("PistonError"))
}

fn language_and_version() -> [(&'static str, Schema); 2] {
    let name = || string().with("minLength", 1).with("maxLength", MAX_NAME_BYTES);
    [
        ("language", name().about("A name or an alias.")),
        ("version", name().about("A selector as npm has them, such as `3.x` or `*`.")),
    ]
}

pub fn execute(Subject { policy, config, sample }: &Subject) -> Operation {
    let file = object([
        ("name", string().about("A path beneath the working folder.")),
        ("content", string()),
        ("encoding", choice(["utf8", "base64", "hex"]).default("utf8")),
    ]);
    let files = list(file.requiring(&["content"]).named("PistonFile"))
        .with("minItems", 1)
        .with("maxItems", MAX_ENTRIES)
        .about("The first source among them is the entry.");
    let most_arguments = if policy.features.arguments { MAX_ARGUMENTS } else { 0 };
    let inputs = [
        ("files", files),
        ("stdin", string().about("A newline is added if it ends in none.")),
        ("args", list(string()).with("maxItems", most_arguments)),
    ];
    // The limits have no `maximum`, since a language may have its own.
    let times =
        [CompileTimeout, RunTimeout, CompileCpuTime, RunCpuTime].map(|it| (it, "Milliseconds"));
    let sizes = [CompileMemoryLimit, RunMemoryLimit].map(|it| (it, "Bytes"));
    let named = Vec::from_iter(times.into_iter().chain(sizes).map(|it| (it.0.name(), it)));
    let limits = named.iter().map(|(name, (limit, unit))| {
        let usual = limits::usual(*limit, config.piston.general.get(limit), policy);
        let about = format!("{unit}. For most languages the default is the most; -1 asks for it.");
        (name.as_str(), number().with("minimum", -1).default(usual).about(about))
    });
    let job = language_and_version().into_iter().chain(inputs).chain(limits);
    let example = json!({
        "language": sample.language,
        "version": "*",
        "files": [{ "content": sample.code }],
        "stdin": Sample::INPUT,
    });
    operation("pistonExecute", "Run a program")
        .body(object(job).requiring(&["language", "version", "files"]).named("PistonJob"))
        .body_example("run", "Run a program", example)
        .reply(200, "The program ran, or did not compile.", written_by::<PistonResult>())
        .refuses(400, "The request is wrong, or no installed runtime matches it.")
}

pub fn runtimes(_: &Subject) -> Operation {
    operation("pistonRuntimes", "List the installed runtimes").reply(
        200,
        "Each version of each language.",
        written_by::<Vec<PistonRuntime>>(),
    )
}

pub fn connect(_: &Subject) -> Operation {
    operation("pistonConnect", "Run a program live, on a WebSocket")
        .about(
            "Send `init`, with the fields of `/api/v2/execute`, and then `data` for stdin, `eof` \
             and `signal`. The server sends `runtime`, `stage`, `data`, `stats`, `exit` and \
             `error`. Each message is a JSON object with that `type`.",
        )
        .empty_reply(101, "The socket is open.")
        .refuses(400, "The request is no WebSocket handshake.")
}

pub fn packages(_: &Subject) -> Operation {
    let package = record([
        ("language", string()),
        ("language_version", string().about("`*` if it is not installed.")),
        ("installed", boolean()),
    ]);
    operation("pistonPackages", "List what is installed, and what can be").reply(
        200,
        "By name.",
        list(package.named("PistonPackage")),
    )
}

pub fn install(_: &Subject) -> Operation {
    change("pistonInstall", "Install a toolchain on the workers")
        .refuses(500, "It is installed already, as Piston has it, or installing failed.")
}

pub fn remove(_: &Subject) -> Operation {
    change("pistonRemove", "Remove a toolchain from the workers")
        .refuses(500, "It is not installed, as Piston has it, or removing failed.")
}

fn change(id: &str, summary: &str) -> Operation {
    let changed = record([("language", string()), ("version", string())]);
    operation(id, summary)
        .authorized()
        .body(record(language_and_version()).named("PistonOrder"))
        .body_example("lua", "Lua 5.4", json!({ "language": "lua", "version": "5.4.x" }))
        .reply(200, "It is done.", changed.named("PistonChange"))
        .refuses(404, "There is no such package or version.")
}
