//! The structured attributes that submissions and stored problems share.

use gavel_core::{FilePath, Tests};
use gavel_packages::MAX_ENTRIES;

use crate::Config;
use crate::judge0::problems::MAX_ID_LENGTH;
use crate::judge0::reader::{MAX_AMOUNT, MAX_NAME_LENGTH, MAX_OPTIONS_LENGTH, PROTOCOLS};
use crate::openapi::schema::{
    Schema, anything, boolean, choice, count, list, number, object, string,
};

pub fn problem_id() -> Schema {
    string().with("pattern", "^[A-Za-z0-9][A-Za-z0-9._-]*$").with("maxLength", MAX_ID_LENGTH)
}

pub fn language() -> [(&'static str, Schema); 2] {
    let by_name = "A name or an alias, such as `cpp`, with an optional version, as in \
                   `python@3.12`. It is read only when `language_id` is absent.";
    [
        ("language_id", count().about("An id from `GET /languages`.")),
        ("language", string().with("minLength", 1).about(by_name)),
    ]
}

/// Text that is split as a shell splits it.
pub fn words(about: &str) -> Schema {
    string()
        .with("maxLength", MAX_OPTIONS_LENGTH)
        .about(format!("{about} Split into words as by a shell, but never expanded."))
}

pub fn files() -> Schema {
    let path = string().with("minLength", 1).with("maxLength", FilePath::MAX_LENGTH);
    let file = object([
        ("name", path.about("A path beneath the working folder.")),
        ("content", string().about("It follows `encoding`, whatever `base64_encoded` says.")),
        ("encoding", choice(["utf8", "base64"]).default("utf8")),
    ]);
    list(file.requiring(&["name", "content"]).closed().named("File"))
        .with("maxItems", MAX_ENTRIES)
        .about("Files to put beside the source.")
}

pub fn cases(config: &Config) -> Schema {
    let name = || string().with("maxLength", MAX_NAME_LENGTH);
    let hidden = "Whether its result is only its name, verdict, status and points. By default \
                  true in a stored problem, and false elsewhere.";
    let answer = "Without it, and with no checker program or interactor, the case passes on exit \
                  code 0. A stored problem with such a case is refused.";
    let arguments = ("command_line_arguments", words("The program's arguments in this case."));
    let properties = [
        ("name", name()),
        ("stdin", string()),
        ("expected_output", string().about(answer)),
        ("group", name().about("A group earns its total points times its lowest fraction.")),
        ("points", amount().default(1)),
        ("hidden", boolean().about(hidden)),
    ];
    let case = object(properties.into_iter().chain(config.features.arguments.then_some(arguments)));
    list(case.closed().named("TestCase"))
        .with("minItems", 1)
        .with("maxItems", Tests::MAX_CASES)
        .about("The program is built once, and each case runs in a fresh sandbox.")
}

pub fn checker(config: &Config) -> Schema {
    let tokens = vec![
        ("case_sensitive", boolean().default(true)),
        ("absolute_tolerance", amount()),
        ("relative_tolerance", amount()),
    ];
    let of_type = |name, properties: Vec<_>| {
        let kind = ("type", choice([name]));
        object([kind].into_iter().chain(properties)).requiring(&["type"]).closed()
    };
    let checkers = [
        of_type("lines", Vec::new())
            .about("Equal, but for white space at the end of each line and of the whole.")
            .named("LinesChecker"),
        of_type("exact", Vec::new()).about("The same bytes.").named("ExactChecker"),
        of_type("tokens", tokens).about("The same words and numbers.").named("TokensChecker"),
        of_type("program", program(config))
            .requiring(&["type", "protocol"])
            .about("A program decides. It needs `language_id` or `language`.")
            .named("ProgramChecker"),
    ];
    let about = "What decides whether output is right. By default, `lines`.";
    anything().with("oneOf", checkers).about(about).named("Checker")
}

pub fn interactor(config: &Config) -> Schema {
    object(program(config))
        .requiring(&["protocol"])
        .closed()
        .about("Talks to the program over its streams. It needs `language_id` or `language`.")
        .named("Interactor")
}

fn program(config: &Config) -> Vec<(&'static str, Schema)> {
    let mut properties = vec![("protocol", choice(PROTOCOLS.map(|(name, _)| name)))];
    properties.extend(language());
    properties.push(("source_code", string()));
    properties.extend(config.features.additional_files.then(|| ("files", files())));
    properties
}

fn amount() -> Schema {
    number().within(0, MAX_AMOUNT)
}
