//! The schemas of the attributes and replies that submissions and stored problems share.

use gavel_core::{FilePath, Function, JsonRules, Labels, Tests};
use gavel_packages::MAX_ENTRIES;
use gavel_service::Policy;
use gavel_service::policy::{LEAST_WALL_TIME, MOST_TOTAL_TIME};

use super::reader::{MAX_AMOUNT, MAX_ID_LENGTH, MAX_NAME_LENGTH, MAX_OPTIONS_LENGTH, PROTOCOLS};
use crate::http::openapi::schema::*;
use crate::http::openapi::{Operation, error};

impl Operation {
    pub fn may_not_find(self, when: &str) -> Self {
        let fixed =
            record([("status", integer().with("const", 404)), ("error", choice(["Not Found"]))]);
        let about = "Judge0's own body, for those who send `Accept: application/json`.";
        self.reply(404, when, any_of([error(), fixed.about(about).named("NotFound")]))
    }

    pub fn may_complain(self) -> Self {
        self.reply(422, "An attribute or a parameter is wrong.", complaints())
    }

    pub fn may_use_base64(self) -> Self {
        let about = "Whether sources, inputs, outputs and messages are in Base64, at any depth.";
        self.query("base64_encoded", boolean().default(false).about(about)).may_complain()
    }
}

pub fn complaints() -> Schema {
    let complaints = map(list(string()).with("minItems", 1)).with("minProperties", 1);
    complaints.about("What is wrong with each attribute, by its name.").named("Complaints")
}

pub fn timestamp() -> Schema {
    string().with("format", "date-time")
}

pub fn seconds() -> Schema {
    string().with("pattern", r"^[0-9]+\.[0-9]+$").about("Seconds.")
}

pub fn kilobytes() -> Schema {
    count().about("Kilobytes.")
}

pub fn points() -> Schema {
    number().with("minimum", 0)
}

pub fn token() -> Schema {
    string().with("format", "uuid")
}

pub fn identifier(most: usize) -> Schema {
    string().with("pattern", "^[A-Za-z0-9][A-Za-z0-9._-]*$").with("maxLength", most)
}

pub fn problem_id() -> Schema {
    identifier(MAX_ID_LENGTH)
}

pub fn label_name() -> Schema {
    identifier(Labels::MAX_NAME_LENGTH)
}

pub fn labels() -> Schema {
    map(string().with("maxLength", Labels::MAX_VALUE_LENGTH))
        .with("propertyNames", label_name())
        .with("maxProperties", Labels::MAX_COUNT)
        .about("Short texts by name, such as whose submission it is. Lists and scores go by them.")
        .named("Labels")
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

pub fn cases(policy: &Policy) -> Schema {
    let name = || string().with("maxLength", MAX_NAME_LENGTH);
    let hidden = "Whether its result is only its name, verdict, status and points. By default \
                  true in a stored problem, and false elsewhere.";
    let answer = "Without it, and with no checker program or interactor, the case passes on exit \
                  code 0. A stored problem with such a case is refused.";
    let arguments = ("command_line_arguments", words("The program's arguments in this case."));
    let case = |own: Vec<_>| {
        let shared = [
            (
                "group",
                name().about(
                    "A group earns its points times its lowest fraction, and stops at a failure.",
                ),
            ),
            ("points", amount().default(1)),
            ("hidden", boolean().about(hidden)),
        ];
        object([("name", name())].into_iter().chain(own).chain(shared)).closed()
    };
    let mut streams = vec![("stdin", string()), ("expected_output", string().about(answer))];
    streams.extend(policy.features.arguments.then_some(arguments));
    let own_files = || ("files", files().about("Files beside the program in this case alone."));
    streams.extend(policy.features.additional_files.then(own_files));
    let value = anything().about("Required unless a checker program decides.");
    let call = vec![("arguments", list(anything())), ("expected", value.clone())];
    let each =
        list(list(anything())).about("Each call's name and arguments, the constructor's first.");
    let calls = vec![("calls", each), ("expected", value)];
    list(any_of([
        case(streams).named("TestCase"),
        case(call).requiring(&["arguments"]).about("With `function`.").named("FunctionCase"),
        case(calls).requiring(&["calls"]).about("With a class.").named("ClassCase"),
    ]))
    .with("minItems", 1)
    .with("maxItems", Tests::MAX_CASES)
    .about("The program is built once, and each case runs in a fresh sandbox.")
}

pub fn checker(policy: &Policy) -> Schema {
    let tokens = vec![
        ("case_sensitive", boolean().default(true)),
        ("absolute_tolerance", amount()),
        ("relative_tolerance", amount()),
    ];
    let unordered = any_of([boolean(), choice(["deep"])]).default(false);
    let json = vec![
        ("unordered", unordered.about("True for the outer array, and `deep` for all arrays.")),
        ("absolute_tolerance", amount().default(JsonRules::TOLERANCE)),
        ("relative_tolerance", amount().default(JsonRules::TOLERANCE)),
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
        of_type("json", json).about("The same JSON value.").named("JsonChecker"),
        of_type("program", program(policy))
            .requiring(&["type", "protocol"])
            .about("A program decides. It needs `language_id` or `language`.")
            .named("ProgramChecker"),
    ];
    let about =
        "What decides whether output is right. By default `lines`, or `json` with `function`.";
    anything().with("oneOf", checkers).about(about).named("Checker")
}

pub fn function() -> Schema {
    let name = || {
        string()
            .with("pattern", "^[A-Za-z_][A-Za-z0-9_]*$")
            .with("maxLength", Function::MAX_NAME_LENGTH)
    };
    let value_type = || {
        string().about(
            "`int`, `long`, `double`, `bool`, `char`, `string`, `void`, `T[]`, `T?`, `map<K,V>`, \
             `ListNode` or `TreeNode`.",
        )
    };
    let parameter = record([("name", name()), ("type", value_type())]).closed().named("Parameter");
    let parameters = list(parameter).with("maxItems", Function::MAX_PARAMETERS);
    let signature =
        [("name", name()), ("parameters", parameters.clone()), ("returns", value_type())];
    let result = count().about("The index of an argument that is changed in place, and compared.");
    let function = object(signature.clone().into_iter().chain([("result", result)]));
    let method = object(signature).requiring(&["name"]).closed().named("Method");
    let methods = list(method).with("maxItems", Function::MAX_METHODS);
    let constructor = any_of([parameters.clone(), object([("parameters", parameters)]).closed()]);
    let class = object([("class", name()), ("constructor", constructor), ("methods", methods)]);
    any_of([
        name(),
        function.requiring(&["name"]).closed().named("Function"),
        class.requiring(&["class"]).closed().named("Class"),
    ])
    .about("What the cases call. It is looked for in `Solution` and at the top level.")
}

pub fn suite() -> Schema {
    let name = string().with("minLength", 1).with("maxLength", MAX_NAME_LENGTH);
    let test = object([("name", name), ("points", amount().default(1)), ("hidden", boolean())]);
    let tests = list(test.requiring(&["name"]).closed().named("UnitTest"))
        .with("minItems", 1)
        .with("maxItems", Tests::MAX_CASES);
    let path = string().with("minLength", 1).with("maxLength", FilePath::MAX_LENGTH);
    let framework = "`pytest`, `junit`, `jest`, `node`, `go` or `rust`.";
    let hidden = "The default for its tests: true in a stored problem, and false elsewhere.";
    object([
        ("framework", string().about(framework)),
        ("files", files().with("minItems", 1).about("The tests and their helpers.")),
        ("solution_file", path.about("The path that `source_code` is saved under.")),
        ("tests", tests.about("The tests that count. By default, all that are found.")),
        ("hidden", boolean().about(hidden)),
    ])
    .requiring(&["framework", "files"])
    .closed()
    .about("Unit tests, which run once and give a result each.")
    .named("TestSuite")
}

pub fn share_process() -> Schema {
    boolean().default(false).about("Whether a function's cases are called in one process.")
}

pub fn interactor(policy: &Policy) -> Schema {
    object(program(policy))
        .requiring(&["protocol"])
        .closed()
        .about("Talks to the program over its streams. It needs `language_id` or `language`.")
        .named("Interactor")
}

fn program(policy: &Policy) -> Vec<(&'static str, Schema)> {
    let mut properties = vec![("protocol", choice(PROTOCOLS.map(|(name, _)| name)))];
    properties.extend(language());
    properties.push(("source_code", string()));
    properties.extend(policy.features.additional_files.then(|| ("files", files())));
    properties
}

fn amount() -> Schema {
    number().within(0, MAX_AMOUNT)
}

pub fn total_time() -> Schema {
    number()
        .within(LEAST_WALL_TIME.as_secs(), MOST_TOTAL_TIME.as_secs())
        .about("The seconds of wall time that all cases may use together.")
}
