//! Turns a tool's arguments into a request.
//!
//! Unknown arguments are refused: a model that asks for a longer time, or misspells
//! `expected_output`, must not believe that it was heard.

use gavel_core::{
    Attachment, Data, ExcessStderr, FilePath, Limits, Plan, Request, Streams, TestCase, Tests,
};
use gavel_service::{AvailableLanguages, Policy};
use serde::Deserialize;
use serde_json::{Value, json};

use super::files::ask_for_written;
use crate::http::params::Params;
use crate::http::{base64, json};
use crate::native::reader::{Reader, function};
use crate::native::snippets;

pub const MAX_CODE_KB: usize = 64;
/// The size of `stdin`, or of all of the test cases.
pub const MAX_DATA_KB: u64 = 1024;
pub const MAX_CASES: usize = 100;

#[derive(Clone, Copy)]
pub enum ToolName {
    RunCode,
    RunTests,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RunCode {
    language: String,
    code: String,
    stdin: Option<String>,
    files: Option<Vec<File>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with name and content")]
struct File {
    name: String,
    content: String,
    encoding: Option<Encoding>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Encoding {
    Utf8,
    Base64,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RunTests {
    language: String,
    code: String,
    test_cases: Vec<Case>,
}

/// The same tool's arguments when they have a `function`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CallFunction {
    language: String,
    code: String,
    function: Value,
    unordered: Option<Value>,
    test_cases: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with stdin and expected_output")]
struct Case {
    name: Option<String>,
    stdin: Option<String>,
    expected_output: Option<String>,
}

impl ToolName {
    pub fn name(self) -> &'static str {
        match self {
            Self::RunCode => "run_code",
            Self::RunTests => "run_tests",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        [Self::RunCode, Self::RunTests].into_iter().find(|kind| kind.name() == name)
    }

    pub fn request(
        self,
        arguments: Value,
        languages: &AvailableLanguages,
        policy: &Policy,
    ) -> Result<Request, String> {
        let program = |language: &str, code: String, stdin| {
            if code.len() > MAX_CODE_KB * 1024 {
                return Err(format!("code is larger than {MAX_CODE_KB} KB"));
            }
            let mut request =
                snippets::request(policy, snippets::select(languages, language)?, code, stdin);
            (request.run.network, request.run.streams) = (false, Streams::Separate);
            request.limits = limits(policy);
            languages.fit(&mut request);
            Ok(request)
        };
        match self {
            Self::RunCode => {
                let RunCode { language, code, stdin, files } = json::read(arguments)?;
                check_size("stdin", stdin.as_ref().map_or(0, String::len) as u64)?;
                let files = files.into_iter().flatten().map(File::read);
                let files = files.collect::<Result<Vec<_>, _>>()?;
                policy.check_files(&files).map_err(|cause| format!("files {cause}"))?;
                let mut request = program(&language, code, stdin)?;
                let (found, _) = snippets::select(languages, &language)?;
                request.program.source_name = snippets::name_beside(&files, found);
                request.program.files = files;
                ask_for_written(&mut request);
                Ok(request)
            }
            Self::RunTests if !arguments["function"].is_null() => {
                let CallFunction { language, code, function, unordered, test_cases } =
                    json::read(arguments)?;
                let (found, _) = snippets::select(languages, &language)?;
                function::check_solution(found, code.as_bytes()).map_err(|(_, cause)| cause)?;
                let reader = Reader { policy, languages, base64: false };
                let tests = calls(&reader, function, unordered, test_cases)?;
                let plan = Plan::Cases { stop_on_failure: false };
                Ok(Request { plan, tests, ..program(&language, code, None)? })
            }
            Self::RunTests => {
                let RunTests { language, code, test_cases } = json::read(arguments)?;
                let mut request = program(&language, code, None)?;
                request.tests.cases = cases(test_cases)?;
                Ok(Request { plan: Plan::Cases { stop_on_failure: false }, ..request })
            }
        }
    }
}

impl File {
    fn read(self) -> Result<Attachment, String> {
        let Self { name, content, encoding } = self;
        let complaint = |cause| format!("files: {:?} {cause}", json::quoted(&name));
        let path = FilePath::new(&name).map_err(|cause| complaint(cause.to_string()))?;
        let content = match encoding {
            Some(Encoding::Base64) => base64::decode(content.as_bytes()),
            Some(Encoding::Utf8) | None => Some(content.into_bytes()),
        };
        let content = content.ok_or_else(|| complaint("is not Base64".to_owned()))?;
        Ok(Attachment { path, content: Data::Inline(content.into()), executable: false })
    }
}

/// The limits of every run.
pub fn limits(policy: &Policy) -> Limits {
    Limits {
        excess_stderr: ExcessStderr::IsDiscarded,
        ..policy.default_limits().with_whole_stack()
    }
}

/// Reads a function and its cases as a submission's are read.
fn calls(
    reader: &Reader,
    function: Value,
    unordered: Option<Value>,
    cases: Vec<Value>,
) -> Result<Tests, String> {
    check_count(cases.len())?;
    let checker = json!({ "type": "json", "unordered": unordered });
    let sent = json!({ "function": function, "checker": checker, "test_cases": cases }).to_string();
    check_size("test_cases", sent.len() as u64)?;
    let params = Params::from_json(&sent.into()).map_err(|cause| cause.to_string())?;
    let named = |name| move |complaint: String| format!("{name} {complaint}");
    let mut tests = Tests {
        cases: reader.cases(params.get("test_cases")).map_err(named("test_cases"))?,
        checker: reader.checker(params.get("checker"))?,
        function: Some(function::read(params.get("function")).map_err(named("function"))?),
        ..Tests::default()
    };
    function::complete(&mut tests, &params, function::inline)
        .map_err(|(name, it)| named(name)(it))?;
    Ok(tests)
}

fn check_count(cases: usize) -> Result<(), String> {
    if !(1..=MAX_CASES).contains(&cases) {
        return Err(format!("test_cases must have 1 to {MAX_CASES} cases"));
    }
    Ok(())
}

fn cases(sent: Vec<Case>) -> Result<Vec<TestCase>, String> {
    check_count(sent.len())?;
    let data = |text: String| Data::Inline(text.into());
    let case = |Case { name, stdin, expected_output }| TestCase {
        name: name.as_deref().map(|name| json::quoted(name).to_owned()),
        input: stdin.map(data).unwrap_or_default(),
        answer: expected_output.map(data),
        ..TestCase::default()
    };
    let cases: Vec<_> = sent.into_iter().map(case).collect();
    let all_data = cases.iter().flat_map(|case| case.answer.iter().chain([&case.input]));
    check_size("test_cases", all_data.map(Data::size).sum())?;
    Ok(cases)
}

fn check_size(argument: &str, bytes: u64) -> Result<(), String> {
    if bytes > MAX_DATA_KB * 1024 {
        return Err(format!("{argument} is larger than {MAX_DATA_KB} KB"));
    }
    Ok(())
}
