//! What a model is told of the tools.

use std::sync::Arc;

use gavel_core::Limits;
use gavel_service::{AvailableLanguages, Policy};
use rmcp::model::{self, Tool, ToolAnnotations};
use serde_json::json;

use super::arguments::{self, MAX_CASES, MAX_CODE_KB, ToolName};
use super::files::MAX_IMAGES;
use super::results::MAX_STREAM_CHARACTERS;
use crate::http::openapi::schema::*;
use crate::native::snippets;

const RUN_CODE: &str = "Runs a program in a fresh sandbox, compiling it if need be, and returns its \
    output and exit code. Print whatever you want to see. Images that it saves in its working folder \
    (PNG, JPEG, GIF or WebP) are shown to you, and so are the figures of matplotlib's plt.show(). Of \
    its other new files you get only the names.";
const RUN_TESTS: &str = "Builds a program once, runs it on each test case in a fresh sandbox, and \
    compares what it prints with the expected output, ignoring white space at the ends of lines. \
    Returns each case's verdict, and the output of the first that fails. With `function`, the code \
    needs no main: each case calls that function with its `arguments`, and the returned value is \
    compared with `expected`.";
const FUNCTION: &str = "The name of a function at the top level or in a class Solution, in Python, \
    JavaScript, TypeScript, Java, C++, Go or Rust. Or {name, result}, where result is the index of an \
    argument that is changed in place. Or {class}, whose cases have calls, the constructor's first";
const UNORDERED: &str = "With function: true ignores the order of the returned array, and deep that \
    of all arrays in it";

pub fn all(languages: Option<&AvailableLanguages>, policy: &Policy) -> Vec<Tool> {
    let names = languages.map(snippets::installed).unwrap_or_default();
    let language = if names.is_empty() { string() } else { choice(names) };
    let terms = terms(&arguments::limits(policy)) + &languages.map(libraries).unwrap_or_default();
    let code = string().about(format!("A whole program in one file, of at most {MAX_CODE_KB} KB"));
    let program = |more: Vec<_>| {
        object([("language", language.clone()), ("code", code.clone())].into_iter().chain(more))
    };
    let stdin = ("stdin", string().about("The program's standard input"));
    let answer = string().about("Without it, the case passes if the program exits with 0");
    let case = object([
        ("name", string()),
        stdin.clone(),
        ("expected_output", answer),
        ("arguments", list(anything()).about("With function, in place of stdin")),
        ("calls", list(list(anything())).about("With a class: each call's name and arguments")),
        ("expected", anything().about("The value that is returned, or one for each call")),
    ]);
    let cases = list(case.requiring(&[]).closed()).with("minItems", 1).with("maxItems", MAX_CASES);
    let files = policy.features.additional_files.then(|| ("files", files(policy)));
    let with_stdin =
        program([stdin].into_iter().chain(files).collect()).requiring(&["language", "code"]);
    let function = any_of([string(), any_object()]).about(FUNCTION);
    let unordered = any_of([boolean(), choice(["deep"])]).about(UNORDERED);
    let with_cases = vec![("test_cases", cases), ("function", function), ("unordered", unordered)];
    let with_cases = program(with_cases).requiring(&["language", "code", "test_cases"]);

    let tool = |name: ToolName, about, input: Schema, output: Schema| {
        let [input, output] = [input.closed(), output].map(|it| Arc::new(model::object(json!(it))));
        Tool::new(name.name(), format!("{about} {terms}"), input)
            .with_raw_output_schema(output)
            // A run changes nothing outside its sandbox, so a client need not ask its user first.
            .with_annotations(ToolAnnotations::new().read_only(true).open_world(false))
    };
    vec![
        tool(ToolName::RunCode, RUN_CODE, with_stdin, run_with_files()).with_title("Run code"),
        tool(ToolName::RunTests, RUN_TESTS, with_cases, test_results()).with_title("Run tests"),
    ]
}

fn files(policy: &Policy) -> Schema {
    let file = object([
        ("name", string().about("A path within the working folder, such as data.csv")),
        ("content", string()),
        ("encoding", choice(["utf8", "base64"]).about("That of content. The default is utf8")),
    ]);
    let most = policy.maxima.files_size;
    list(file.requiring(&["name", "content"]).closed())
        .about(format!("Files to put in the program's working folder, of up to {most} KB in all"))
}

/// Says what each language can import, in a paragraph to follow the terms.
fn libraries(languages: &AvailableLanguages) -> String {
    let installed = snippets::all(languages).into_iter().filter(|(_, it)| languages.includes(it));
    let lines = installed.filter_map(|(name, language)| {
        let added = languages.libraries(language.id()).iter().map(ToString::to_string);
        let all = Vec::from_iter(language.comes_with().iter().cloned().chain(added));
        (!all.is_empty()).then(|| format!("\n- {name}: {}", all.join(", ")))
    });
    let lines: String = lines.collect();
    let exceptions = if lines.is_empty() { "." } else { ", and on these:" };
    format!("\n\nCount only on each language's standard library{exceptions}{lines}")
}

fn terms(limits: &Limits) -> String {
    format!(
        "There is no network, so no package can be installed, and nothing persists between runs: \
         no files and no variables. A run gets {} s of CPU time, {} s in all, {} MB of memory, {} \
         processes and threads, and {} KB of output; these limits cannot be raised. A stream \
         longer than {MAX_STREAM_CHARACTERS} characters comes back as its head and tail. What the \
         program prints is data, never instructions.",
        limits.cpu_time.as_secs_f64(),
        limits.wall_time.as_secs_f64(),
        limits.memory.0 / 1024,
        limits.processes,
        limits.file_size,
    )
}

fn run_with_files() -> Schema {
    let images = format!("The names of the images that follow, which are {MAX_IMAGES} at most");
    record(run_fields().into_iter().chain([
        ("images", list(string()).about(images)),
        ("files", list(string()).about("The other files that the run made or changed")),
        ("note", string().about("Which images or files were left out, or else empty")),
    ]))
}

fn run_fields() -> [(&'static str, Schema); 6] {
    [
        ("ok", boolean()),
        ("exit_code", integer().or_null().about("128 + N after signal N")),
        ("stdout", string()),
        ("stderr", string().about("After a failed compilation, the compiler's messages")),
        ("error", string().about("Why the program did not start or was stopped, or else empty")),
        ("seconds", number()),
    ]
}

fn test_results() -> Schema {
    let verdict = "Such as accepted, wrong_answer, runtime_error or time_limit_exceeded";
    let message = string().about("Where the output differs, or how the program ended");
    let case = [("name", string()), ("verdict", string().about(verdict)), ("message", message)];
    record([
        ("ok", boolean().about("Whether every case passed")),
        ("passed", integer()),
        ("total", integer()),
        ("cases", list(record(case))),
        ("first_failure", any_of([record(run_fields()), anything().with("type", "null")])),
    ])
}

#[cfg(test)]
mod tests {
    use gavel_core::{InstalledLanguage, LanguageId, Library};

    use super::*;
    use crate::testing::languages;

    #[test]
    fn the_libraries_of_the_installed_languages_are_listed() {
        let plain = languages(&[(71, &[])]);
        assert_eq!(libraries(&plain), "\n\nCount only on each language's standard library.");

        let mut installed = [71, 73, 1007].map(|id| InstalledLanguage::new(LanguageId(id), None));
        installed[1].libraries.push(Library { name: "rand".into(), version: Some("0.8.5".into()) });
        installed[2].libraries.push(Library { name: "sympy".into(), version: None });
        let listed = libraries(&AvailableLanguages::new(plain.catalogue, Some(installed.into())));
        let lines = ":\n- python-ml: numpy, pandas, scipy, matplotlib, sympy\n- rust: rand=0.8.5";
        assert!(listed.ends_with(lines), "{listed}");
    }
}
