//! What `/openapi.json` says of the routes beneath `/problems`.

use std::time::Duration;

use gavel_core::{FilePath, Solution, Terms};
use gavel_service::Policy;
use gavel_service::policy::{LEAST_MEMORY, LEAST_WALL_TIME};
use serde_json::json;

use super::json::LEAST_CPU_TIME;
use super::terms::{TIME_FACTORS, VERDICTS};
use crate::http::openapi::schema::*;
use crate::http::openapi::{Operation, Sample, Subject, Tag};
use crate::native::paging::page_of;
use crate::native::reader::MAX_NAME_LENGTH;
use crate::native::schemas::{self, kilobytes, points, seconds, timestamp};

pub fn of_a_problem(id: &str, summary: &str) -> Operation {
    let problem = schemas::problem_id().about("The problem's id, which whoever stores it chooses.");
    Operation::new(Tag::Problems, id, summary).path("id", problem, "greeting")
}

pub fn put(Subject { policy, .. }: &Subject) -> Operation {
    let most = &policy.problem_maxima;
    let time = |least: Duration, most: Duration| {
        number().within(least.as_secs_f64(), most.as_secs_f64()).about("Seconds.")
    };
    let size = |least: u64, most| integer().within(least, most).about("Kilobytes.");
    let problem = object([
        ("name", string().with("maxLength", MAX_NAME_LENGTH)),
        ("test_cases", schemas::cases(policy)),
        ("test_suite", schemas::suite()),
        ("checker", schemas::checker(policy)),
        ("interactor", schemas::interactor(policy)),
        ("function", schemas::function()),
        ("share_process", schemas::share_process()),
        ("cpu_time_limit", time(LEAST_CPU_TIME, most.cpu_time)),
        ("wall_time_limit", time(LEAST_WALL_TIME, most.wall_time)),
        ("total_time_limit", schemas::total_time()),
        ("memory_limit", size(LEAST_MEMORY.0, most.memory)),
        ("stack_limit", size(1, most.memory)),
        ("max_processes_and_or_threads", integer().within(1, policy.maxima.limits.processes)),
        ("max_file_size", size(0, most.file_size)),
        ("languages", languages(policy)),
        ("input_file", path().about("The file that holds the input, in place of standard input.")),
        ("output_file", path().about("The file that is judged, in place of standard output.")),
        ("passes", integer().within(1, Terms::MAX_PASSES).about("The most runs on one case.")),
        ("solutions", solutions(policy)),
    ]);
    let package = string().with("format", "binary").about("An ICPC or Polygon package.");
    let example = json!({
        "name": "Greeting",
        "cpu_time_limit": 1,
        "test_cases": [
            { "stdin": Sample::INPUT, "expected_output": Sample::OUTPUT, "hidden": false },
            { "stdin": "moon\n", "expected_output": "hello, moon\n" },
        ],
    });
    let parameters = json!([{ "name": "name", "type": "string" }]);
    let function = json!({
        "function": { "name": "greet", "parameters": parameters, "returns": "string" },
        "test_cases": [{ "arguments": ["moon"], "expected": "hello, moon" }],
    });
    let by_id = ["getProblem", "deleteProblem"];
    of_a_problem("putProblem", "Store a problem")
        .about(format!(
            "As JSON or as a package, of at most {} KB. A submission is judged against the \
             version that it was accepted under.",
            most.size
        ))
        .authorized()
        .may_use_base64()
        .may_wait_for_verification(policy)
        .query(
            "cpu_time_limit",
            time(LEAST_CPU_TIME, most.cpu_time).about("For a problem that states none."),
        )
        .body(problem.closed().about("It needs `test_cases` or `test_suite`.").named("NewProblem"))
        .body_example("greeting", "A sample and a hidden case", example)
        .body_example("function", "A function", function)
        .body_as("application/zip", package)
        .reply(200, "It has replaced a problem.", summary())
        .reply(201, "It is new.", summary())
        .links(201, "/id", "id", &by_id)
        .may_not_find("The id is no single part of a path.")
        .refuses(507, "The server's disk cannot hold it.")
}

impl Operation {
    fn may_wait_for_verification(self, policy: &Policy) -> Self {
        let wait = boolean().default(false).about("Whether to reply only once it is verified.");
        if policy.features.wait { self.query("wait", wait).may_complain() } else { self }
    }
}

fn path() -> Schema {
    string().with("minLength", 1).with("maxLength", FilePath::MAX_LENGTH)
}

fn languages(policy: &Policy) -> Schema {
    let mut terms = vec![
        ("time_factor", number().within(TIME_FACTORS.0, TIME_FACTORS.1).default(1)),
        ("compiler_options", schemas::words("Options for each solution's build.")),
        ("starter", string().about("The code that a solution starts from.")),
    ];
    let files = || ("files", schemas::files().about("Built with the solution, as a grader is."));
    terms.extend(policy.features.additional_files.then(files));
    map(object(terms).closed().named("LanguageTerms"))
        .with("minProperties", 1)
        .about("The only languages that may be used, by name. `*` stands for all others.")
}

fn solutions(policy: &Policy) -> Schema {
    let mut solution = Vec::from(schemas::language());
    solution.push(("source_code", string()));
    solution.extend(policy.features.additional_files.then(|| ("files", schemas::files())));
    solution.push(("verdict", choice(VERDICTS.map(|verdict| verdict.name())).default("accepted")));
    list(object(solution).closed().named("Solution"))
        .with("maxItems", Solution::MAX_COUNT)
        .about("The author's own. A missing time limit is derived from the accepted ones.")
}

pub fn show(Subject { policy, .. }: &Subject) -> Operation {
    of_a_problem("getProblem", "Get a problem's summary")
        .may_wait_for_verification(policy)
        .reply(200, "The summary, which holds no test data.", summary())
        .may_not_find("No problem has this id.")
}

pub fn list_all(_: &Subject) -> Operation {
    Operation::new(Tag::Problems, "listProblems", "List the problems, in the order of their ids")
        .authorized()
        .in_pages()
        .reply(200, "One page of summaries.", page_of("problems", summary()).named("ProblemPage"))
}

pub fn starter(_: &Subject) -> Operation {
    let code = record([("language", string()), ("source_code", string())]).named("Starter");
    let [_, (_, language)] = schemas::language();
    of_a_problem("getStarter", "Get the code that a solution starts from")
        .about("It is the problem's own, or is made from the signature of its function.")
        .query("language", language.about("A name, an alias or an id."))
        .required()
        .example("python")
        .may_use_base64()
        .reply(200, "The code.", code)
        .may_not_find(
            "No problem has this id, or it has neither a starter nor a function with types.",
        )
}

pub fn delete(_: &Subject) -> Operation {
    of_a_problem("deleteProblem", "Delete a problem")
        .authorized()
        .reply(200, "Its last summary.", summary())
        .may_not_find("No problem has this id.")
}

fn summary() -> Schema {
    record([
        ("id", schemas::problem_id()),
        ("version", string().about("It changes with the contents.")),
        ("name", string().or_null()),
        ("created_at", timestamp()),
        ("tests_total", count()),
        ("tests_hidden", count()),
        ("max_score", points().or_null().about("Null for a score with no bound.")),
        ("checker", choice(["lines", "exact", "tokens", "json", "program"])),
        ("interactive", boolean()),
        ("framework", string().or_null()),
        ("size", count().about("Bytes.")),
        ("cpu_time_limit", seconds().or_null()),
        ("wall_time_limit", seconds().or_null()),
        ("total_time_limit", seconds().or_null()),
        ("memory_limit", kilobytes().or_null()),
        ("stack_limit", kilobytes().or_null()),
        ("max_processes_and_or_threads", count().or_null()),
        ("max_file_size", kilobytes().or_null()),
        ("languages", map(record([("time_factor", number())])).or_null().about("Null allows all.")),
        ("input_file", string().or_null()),
        ("output_file", string().or_null()),
        ("passes", count()),
        ("state", choice(["verifying", "ready", "broken"])),
        ("state_message", string().or_null().about("Why it is broken. Its owner is told more.")),
        ("warnings", list(string())),
    ])
    .about("A limit that the problem leaves to the submission is null.")
    .named("Problem")
}
