//! The routes that tell of the languages and the server.

use serde_json::Value;

use super::replies::{status, status_id, status_name};
use crate::compat::judge0::info;
use crate::http::openapi::schema::*;
use crate::http::openapi::{Operation, Subject, Tag};
use crate::native::schemas::timestamp;

fn language(more: impl IntoIterator<Item = (&'static str, Schema)>) -> Vec<(&'static str, Schema)> {
    let name = string().about("With the installed version.");
    [("id", count()), ("name", name)].into_iter().chain(more).collect()
}

pub fn installed_languages(_: &Subject) -> Operation {
    let library = record([("name", string()), ("version", string().or_null())]);
    let installed = object(language([
        ("slug", string().or_null().about("The short name, for a submission's `language`.")),
        ("aliases", list(string())),
        ("version", string().or_null().about("The one that the id runs.")),
        ("versions", list(string()).about("All that are installed.")),
        ("libraries", list(library).about("The packages that were added to it.")),
        ("frameworks", list(string()).about("The test frameworks that its suites can use.")),
    ]));
    let installed = installed.requiring(&["id", "name"]).named("InstalledLanguage");
    Operation::new(Tag::Languages, "listLanguages", "List the installed languages")
        .query(
            "fields",
            choice(["*"]).about("`*` adds short names, versions, libraries and frameworks."),
        )
        .example("*")
        .reply(200, "By name.", list(installed))
}

pub fn all_languages(_: &Subject) -> Operation {
    let known = record(language([("is_archived", boolean())])).named("KnownLanguage");
    Operation::new(Tag::Languages, "listAllLanguages", "List all languages, installed or not")
        .reply(200, "By name.", list(known))
}

pub fn one_language(subject: &Subject) -> Operation {
    let shown = record(language([
        ("is_archived", boolean()),
        ("source_file", string().or_null()),
        ("compile_cmd", string().or_null()),
        ("run_cmd", string().or_null()),
    ]));
    Operation::new(Tag::Languages, "getLanguage", "Get a language and its commands")
        .path("id", count().about("The language's id."), subject.sample.language_id)
        .reply(200, "The language.", shown.named("Language"))
        .may_not_find("No language has this id.")
}

fn report(id: &str, summary: &str, schema: Schema) -> Operation {
    Operation::new(Tag::Server, id, summary).reply(200, "The report.", schema)
}

fn text(id: &str, summary: &str) -> Operation {
    Operation::new(Tag::Server, id, summary).reply_as(200, "Plain text.", "text/plain", string())
}

pub fn statuses(_: &Subject) -> Operation {
    report("listStatuses", "List the statuses that a submission can have", list(status()))
}

pub fn about(_: &Subject) -> Operation {
    let about = record([
        ("version", string().about("Of Judge0's API.")),
        ("homepage", string()),
        ("source_code", string()),
        ("maintainer", string()),
        ("implementation", record([("name", string()), ("version", string())])),
    ]);
    report("getAbout", "Get the versions of the API and of Gavel", about.named("About"))
}

pub fn version(_: &Subject) -> Operation {
    text("getVersion", "Get the version of Judge0's API")
}

pub fn license(_: &Subject) -> Operation {
    text("getLicense", "Get Gavel's licence")
}

pub fn sandbox(_: &Subject) -> Operation {
    text("getSandbox", "Get the sandbox's version and level")
}

pub fn config(subject: &Subject) -> Operation {
    let settings =
        info::settings(subject.policy, subject.config).map(|(name, value)| match value {
            Value::Bool(_) => (name, boolean()),
            Value::Number(value) if value.is_u64() => (name, count()),
            Value::Number(_) => (name, number()),
            Value::Array(_) => (name, list(string())),
            _ => (name, string()),
        });
    let settings = record(settings).about("Times are in seconds, and sizes in kilobytes.");
    report("getConfig", "Get the settings", settings.named("Settings"))
}

pub fn authenticate(_: &Subject) -> Operation {
    Operation::new(Tag::Server, "authenticate", "Check the API key")
        .empty_reply(200, "It is valid, or none is needed.")
}

pub fn authorize(_: &Subject) -> Operation {
    Operation::new(Tag::Server, "authorize", "Check the authorization key")
        .authorized()
        .empty_reply(200, "It is valid.")
}

pub fn host(_: &Subject) -> Operation {
    let host = map(string()).about("The lines of `lscpu`, with `Mem`, `Swap` and `Sandbox`.");
    report("getSystemInfo", "Get the host's hardware", host)
}

pub fn workers(_: &Subject) -> Operation {
    let counts = ["size", "available", "idle", "working", "paused", "failed"];
    let queue = record([("queue", string())].into_iter().chain(counts.map(|it| (it, count()))))
        .about("`size` is how many submissions wait. A slot counts as a worker.");
    report("getWorkers", "Get the queue and its workers", list(queue.named("Queue")))
}

pub fn statistics(_: &Subject) -> Operation {
    let counted = |key, id, name| {
        list(record([(key, record([("id", id), ("name", name)])), ("count", count())]))
    };
    let days = ("last_30_days", map(count()).about("By date."));
    let statistics = record([
        ("created_at", timestamp()),
        ("cached_until", timestamp()),
        ("submissions", record([("total", count()), ("today", count()), days])),
        ("languages", counted("language", count(), string().or_null())),
        ("statuses", counted("status", status_id(), status_name())),
        ("database", record([("size_pretty", string()), ("size_in_bytes", count())])),
    ]);
    report("getStatistics", "Count the submissions", statistics.named("Statistics"))
        .query("invalidate_cache", boolean().default(false).about("Whether to count anew."))
        .may_complain()
}
