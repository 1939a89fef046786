//! The schema of a submission as it is shown.

use gavel_core::Verdict;

use crate::compat::judge0::fields::{Field, NAMED};
use crate::compat::judge0::status::Status;
use crate::http::openapi::schema::*;
use crate::native::schemas::{kilobytes, labels, points, problem_id, seconds, timestamp, token};

pub fn submission() -> Schema {
    object(NAMED.iter().map(|&(it, name)| (name, field(it))))
        .about(
            "It has the fields that `fields` asks for. What is not known yet is null. With hidden \
             cases and no authorization key, `time`, `wall_time` and `memory` are rounded up to \
             tenths of their limits.",
        )
        .named("Submission")
}

fn field(field: Field) -> Schema {
    use Field::*;
    match field {
        SourceCode | Stdin | ExpectedOutput | CompilerOptions | Arguments | CallbackUrl => text(),
        Stdout | Stderr | CompileOutput => text().about("Null when it is empty."),
        Message => text().about("How the program ended, or what the checker said."),
        AdditionalFiles => text().with("contentEncoding", "base64"),
        LanguageVersion => text().about("Of the toolchain that ran it."),
        LanguageId | Runs | ProcessLimit => count(),
        Language => record([("id", count()), ("name", string())]).named("LanguageName").or_null(),
        Token => token(),
        StatusId => status_id(),
        Status => status(),
        Verdict => choice(verdicts()).named("Verdict").or_null(),
        CreatedAt => timestamp(),
        StartedAt | FinishedAt => timestamp().or_null(),
        Time => seconds().or_null().about("Seconds of CPU time. Of several cases, the most."),
        WallTime => seconds().or_null(),
        Memory => kilobytes().or_null().about("Kilobytes at the peak. Of several cases, the most."),
        CpuTimeLimit | CpuExtraTime | WallTimeLimit => seconds(),
        MemoryLimit | StackLimit | FileSizeLimit => kilobytes(),
        PerProcessTime | PerProcessMemory | StderrToStdout | Network => boolean(),
        ExitCode | ExitSignal => integer().or_null(),
        TestResults => list(case()).or_null().about("In the order of the cases."),
        TestsPassed | TestsTotal => count().or_null(),
        Score => {
            points().or_null().about("Given with test cases, a checker program or an interactor.")
        }
        MaxScore => points().or_null().about("Null also for a score with no bound."),
        GroupResults => list(group()).or_null().about("In the order of their first cases."),
        Artifacts => list(artifact()).or_null().about("The files that `output_files` matched."),
        Labels => labels(),
        Problem => problem_id().or_null(),
        ProblemVersion => text().about("The version of its problem that it is judged on."),
        RejudgeOf => token().or_null().about("The original, if this is a rejudge."),
    }
}

fn case() -> Schema {
    let always = of_a_case();
    let required: Vec<_> = always.iter().map(|(name, _)| *name).collect();
    let for_judges =
        text().about("The checker's words for the problem's owner. Only with `reveal`.");
    object(always.into_iter().chain(of_a_call()).chain([("judge_message", for_judges)]))
        .requiring(&required)
        .about(
            "What is hidden, or never ran, is null. A hidden case shows its name, verdict, status \
             and points, and every runtime error as status 11. The authorization key adds its \
             exact status, times and memory.",
        )
        .named("TestResult")
}

/// One server-sent event.
pub fn event() -> Schema {
    let event = |name, data| {
        let data =
            string().with("contentMediaType", "application/json").with("contentSchema", data);
        object([("event", choice([name])), ("id", string()), ("data", data)])
            .requiring(&["event", "data"])
    };
    let always = Vec::from_iter([("index", count())].into_iter().chain(of_a_case()));
    let required: Vec<_> = always.iter().map(|(name, _)| *name).collect();
    let test = object(always.into_iter().chain(of_a_call())).requiring(&required);
    any_of([event("status", status()), event("test", test), event("result", result())])
}

pub fn result() -> Schema {
    let not_text = record([("error", string()), ("token", token())])
        .about("The result is not UTF-8. Ask for it again with `base64_encoded=true`.");
    any_of([submission(), not_text.named("NotText")])
}

fn of_a_case() -> Vec<(&'static str, Schema)> {
    vec![
        ("name", text()),
        ("verdict", choice(verdicts().into_iter().chain(["skipped"]))),
        ("status", status().or_null()),
        ("time", seconds().or_null()),
        ("wall_time", seconds().or_null()),
        ("memory", kilobytes().or_null()),
        ("exit_code", integer().or_null()),
        ("exit_signal", integer().or_null()),
        ("stdout", text()),
        ("stderr", text()),
        ("message", text()),
        ("points", points().about("What the case earned.")),
        ("truncated", boolean().about("Whether output was cut here. All of it was judged.")),
    ]
}

fn of_a_call() -> [(&'static str, Schema); 3] {
    let json = || text().about("JSON text, cut as output is. Only with `function`.");
    ["arguments", "expected", "returned"].map(|name| (name, json()))
}

fn group() -> Schema {
    record([
        ("name", string()),
        ("verdict", choice(verdicts().into_iter().chain(["skipped"]))),
        ("score", points()),
        ("max_score", points().or_null().about("Null for a score with no bound.")),
    ])
    .named("GroupResult")
}

fn artifact() -> Schema {
    let content = string().with("contentEncoding", "base64");
    record([("name", string()), ("size", count().about("Bytes.")), ("content", content)])
        .named("Artifact")
}

fn verdicts() -> [&'static str; Verdict::ALL.len()] {
    Verdict::ALL.map(Verdict::name)
}

pub fn status() -> Schema {
    record([("id", status_id()), ("description", status_name())]).named("Status")
}

pub fn status_id() -> Schema {
    integer().with("enum", Vec::from_iter(Status::all().map(Status::id)))
}

pub fn status_name() -> Schema {
    choice(Status::all().map(Status::description))
}

fn text() -> Schema {
    string().or_null()
}
