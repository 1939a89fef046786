//! What this process has done since it started.
//!
//! Series that alerts watch are made at zero, since Prometheus sees no increase in a new one.

use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use gavel_core::{LanguageId, Verdict};
use gavel_languages::{Catalogue, Language};

use crate::families::{Counters, Gauges, Registry, Times};

static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
    let registry = Registry::default();
    let version = registry.gauge("gavel_version_info", ["version"], "Always 1.");
    version.with([env!("CARGO_PKG_VERSION")]).set(1.0);
    registry
});

static REQUESTS: LazyLock<Counters<1>> = LazyLock::new(|| {
    REGISTRY.counter("gavel_http_responses_total", ["code"], "Replies of the API, by HTTP status.")
});
static SUBMISSIONS: LazyLock<Counters<0>> = LazyLock::new(|| {
    REGISTRY.counter("gavel_submissions_total", [], "Submissions that this server accepted.")
});
static SLOTS: LazyLock<Gauges<1>> = LazyLock::new(|| {
    REGISTRY.gauge(
        "gavel_worker_slots",
        ["sandbox"],
        "This worker's slots, with its sandbox level.",
    )
});
static BUSY_SLOTS: LazyLock<Gauges<0>> = LazyLock::new(|| {
    REGISTRY.gauge("gavel_worker_slots_busy", [], "This worker's slots that are judging.")
});
static VERDICTS: LazyLock<Counters<2>> = LazyLock::new(|| {
    REGISTRY.counter(
        "gavel_verdicts_total",
        ["language", "verdict"],
        "Results that this worker stored.",
    )
});
static QUEUED: LazyLock<Times<0>> = LazyLock::new(|| {
    REGISTRY.time(
        "gavel_queued_seconds",
        [],
        "Time from a submission's arrival to its first claim.",
    )
});
static BUILDING: LazyLock<Times<1>> = LazyLock::new(|| {
    REGISTRY.time("gavel_build_seconds", ["language"], "Wall time of each build.")
});
static RUNNING: LazyLock<Times<1>> =
    LazyLock::new(|| REGISTRY.time("gavel_run_seconds", ["language"], "Wall time of each run."));
static CACHE_LOOKUPS: LazyLock<Counters<2>> = LazyLock::new(|| {
    REGISTRY.counter(
        "gavel_cache_lookups_total",
        ["cache", "result"],
        "Hits and misses of each cache.",
    )
});
static HEAD_STARTS: LazyLock<Counters<1>> = LazyLock::new(|| {
    REGISTRY.counter(
        "gavel_head_starts_total",
        ["kind"],
        "Builds and runs that were started ahead.",
    )
});
static RETRIES: LazyLock<Counters<1>> = LazyLock::new(|| {
    REGISTRY.counter(
        "gavel_retries_total",
        ["cause"],
        "Submissions that this worker put back in the queue.",
    )
});
static CALLBACK_TRIES: LazyLock<Counters<1>> = LazyLock::new(|| {
    REGISTRY.counter("gavel_callback_tries_total", ["result"], "Tries at delivering a callback.")
});

pub(crate) fn render() -> String {
    REGISTRY.render()
}

static CATALOGUE: OnceLock<Catalogue> = OnceLock::new();

/// Gives the languages' labels, before anything is counted. Otherwise they are the built-in ones.
pub fn label_languages(catalogue: &Catalogue) {
    CATALOGUE.get_or_init(|| catalogue.clone());
}

/// The language's slug. Labels come from the catalogue, so that their number is bounded.
fn label(language: LanguageId) -> &'static str {
    let catalogue = CATALOGUE.get_or_init(|| Catalogue::builtin().unwrap_or_default());
    catalogue.get(language).and_then(Language::slug).unwrap_or("other")
}

/// Counts a reply of the API with this HTTP status.
pub fn answered(status: u16) {
    REQUESTS.with([&status.to_string()]).inc();
}

pub fn accepted(submissions: usize) {
    SUBMISSIONS.with([]).inc_by(submissions as u64);
}

pub fn worker_started(
    slots: usize,
    sandbox: &'static str,
    languages: impl IntoIterator<Item = LanguageId>,
) {
    SLOTS.with([sandbox]).set(slots as f64);
    BUSY_SLOTS.with([]);
    QUEUED.with([]);
    for language in languages {
        VERDICTS.with([label(language), Verdict::InternalError.name()]);
    }
    for kind in [HeadStart::Forked, HeadStart::Waiting, HeadStart::Failed] {
        HEAD_STARTS.with([kind.label()]);
    }
    for cause in [Retry::Fault, Retry::WorkerLost, Retry::Shutdown] {
        RETRIES.with([cause.label()]);
    }
    for result in [CallbackTry::Delivered, CallbackTry::Failed, CallbackTry::GivenUp] {
        CALLBACK_TRIES.with([result.label()]);
    }
}

/// Counts a slot as busy until it is dropped.
pub struct BusySlot(());

impl BusySlot {
    pub fn count() -> Self {
        BUSY_SLOTS.with([]).inc();
        Self(())
    }
}

impl Drop for BusySlot {
    fn drop(&mut self) {
        BUSY_SLOTS.with([]).dec();
    }
}

pub fn waited(time: Duration) {
    QUEUED.with([]).observe(time.as_secs_f64());
}

pub fn built(language: LanguageId, time: Duration) {
    BUILDING.with([label(language)]).observe(time.as_secs_f64());
}

pub fn ran(language: LanguageId, time: Duration) {
    RUNNING.with([label(language)]).observe(time.as_secs_f64());
}

pub fn finished(language: LanguageId, verdict: Verdict) {
    VERDICTS.with([label(language), verdict.name()]).inc();
}

#[derive(Clone, Copy)]
pub enum Cache {
    /// A worker's built submissions.
    Builds,
    /// A worker's built checkers and interactors.
    Checkers,
    /// A server's list of the languages that workers have.
    Languages,
    /// What a worker's earlier start found out about each toolchain.
    Toolchains,
    /// A worker's copies of stored problems' data.
    Problems,
    /// Precompiled headers and the like.
    WarmUps,
}

pub fn cache_lookup(cache: Cache, hit: bool) {
    let cache = match cache {
        Cache::Builds => "builds",
        Cache::WarmUps => "warm_ups",
        Cache::Checkers => "checkers",
        Cache::Languages => "languages",
        Cache::Toolchains => "toolchains",
        Cache::Problems => "problems",
    };
    CACHE_LOOKUPS.with([cache, if hit { "hit" } else { "miss" }]).inc();
}

#[derive(Clone, Copy)]
pub enum HeadStart {
    /// The program was a copy of a template.
    Forked,
    /// Its runtime was waiting in the sandbox.
    Waiting,
    /// It started cold, because its head start did not work.
    Failed,
}

impl HeadStart {
    fn label(self) -> &'static str {
        match self {
            Self::Forked => "forked",
            Self::Waiting => "waiting",
            Self::Failed => "failed",
        }
    }
}

pub fn started_ahead(kind: HeadStart) {
    HEAD_STARTS.with([kind.label()]).inc();
}

#[derive(Clone, Copy)]
pub enum Retry {
    Fault,
    WorkerLost,
    Shutdown,
}

impl Retry {
    fn label(self) -> &'static str {
        match self {
            Self::Fault => "fault",
            Self::WorkerLost => "worker_lost",
            Self::Shutdown => "shutdown",
        }
    }
}

pub fn retried(cause: Retry) {
    RETRIES.with([cause.label()]).inc();
}

#[derive(Clone, Copy)]
pub enum CallbackTry {
    Delivered,
    /// The delivery failed, and will be tried again.
    Failed,
    GivenUp,
}

impl CallbackTry {
    fn label(self) -> &'static str {
        match self {
            Self::Delivered => "delivered",
            Self::Failed => "failed",
            Self::GivenUp => "given_up",
        }
    }
}

pub fn callback_tried(result: CallbackTry) {
    CALLBACK_TRIES.with([result.label()]).inc();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_that_the_catalogue_lacks_share_one_label() {
        for id in [71, 9000, 9001] {
            finished(LanguageId(id), Verdict::WrongAnswer);
        }
        let text = render();
        assert!(text.contains(r#"total{language="python",verdict="wrong_answer"} 1"#), "{text}");
        assert!(text.contains(r#"total{language="other",verdict="wrong_answer"} 2"#), "{text}");
    }
}
