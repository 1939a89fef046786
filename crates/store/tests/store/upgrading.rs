//! Rows as the release wrote them, at schema 5, and what they become.

use std::fs;
use std::time::Duration;

use gavel_core::Ending::*;
use gavel_core::Verdict::*;
use gavel_core::{
    Argument, BuildLimits, Convention, Kilobytes, LanguageId, Limit, Limits, Live, MemoryScope,
    Need, Outcome, Plan, Step, Streams, Submission, Token, Verdict,
};
use gavel_store::{Parts, Store, Tally};
use serde_json::{Value, json};

use crate::support::*;

on_both_places!(
    requests_get_plans_lists_and_resolved_limits,
    results_get_true_endings_and_imports_keep_their_status,
    hidden_cases_stay_concealed,
    queued_jobs_get_typed_needs,
    a_damaged_row_costs_no_other_row,
);

/// A database at schema 5.
struct Release(Place);

impl Release {
    async fn new(place: Place) -> Self {
        let (folder, mut sql) = match &place {
            Place::Postgres(_) => ("postgres", "CREATE SCHEMA gavel;".to_owned()),
            Place::Sqlite(data) => {
                fs::create_dir(data.path().join("data")).unwrap();
                fs::write(Place::file(data), "").unwrap();
                ("sqlite", String::new())
            }
        };
        let scripts =
            fs::read_dir(format!("{}/../../migrations/{folder}", env!("CARGO_MANIFEST_DIR")));
        let mut scripts = Vec::from_iter(scripts.unwrap().map(|entry| entry.unwrap().path()));
        scripts.sort();
        sql.extend(scripts[..5].iter().map(|path| fs::read_to_string(path).unwrap()));
        sql += "CREATE TABLE gavel.migrations (version bigint PRIMARY KEY);
            INSERT INTO gavel.migrations VALUES (1), (2), (3), (4), (5)";
        place.sql(&sql).await;
        Self(place)
    }

    fn bytes(&self, text: &str) -> String {
        let kind = if matches!(self.0, Place::Sqlite(_)) { "BLOB" } else { "bytea" };
        format!("CAST('{text}' AS {kind})")
    }

    /// Stores a submission with these `options` in place of the usual ones, followed by `then`.
    async fn add(&self, options: Value, outline: Value, extras: Value, then: &str) -> Token {
        let seconds = |secs: u64| json!({ "secs": secs, "nanos": 0 });
        let mut all = json!({
            "version": null, "compiler_options": null, "arguments": null,
            "limits": {
                "cpu_time": seconds(5), "cpu_extra_time": seconds(1), "wall_time": seconds(10),
                "memory": 128000, "stack": 64000, "processes": 60, "open_files": null,
                "file_size": 1024, "output": null, "per_process_time": false,
                "per_process_memory": false,
            },
            "ceilings": {
                "cpu_time": seconds(16), "wall_time": seconds(300), "memory": 512000,
                "stack": 128000, "processes": 120, "unpacked_size": 77,
            },
            "runs": 1, "stderr_to_stdout": false, "network": false, "live": null, "problem": null,
        });
        for (key, value) in options.as_object().into_iter().flatten() {
            match all.pointer_mut(key) {
                Some(old) => *old = value.clone(),
                None => all[key] = value.clone(),
            }
        }
        let (token, source) = (Token::random(), self.bytes("source"));
        let [all, outline, extras] = [all, outline, extras].map(|json| literal(&json));
        let sql = format!(
            "INSERT INTO gavel.submissions
                 (token, language, created_at, options, callback_private, source, stdin, outline, extras)
             VALUES ('{token}', 71, 1, {all}, false, {source}, {source}, {outline}, {extras});
             {then} FROM gavel.submissions WHERE token = '{token}'"
        );
        self.0.sql(&sql).await;
        token
    }

    async fn queued(&self, options: Value, outline: Value, extras: Value) -> Token {
        let job = "INSERT INTO gavel.jobs (id, token, language, caller, jury_languages)
            SELECT id, token, language, '', '[0]'";
        self.add(options, outline, extras, job).await
    }

    /// `old` has the status, the exit code and the signal.
    async fn finished(&self, verdict: Verdict, old: &str, message: &str, tests: Value) -> Token {
        let message = if message.is_empty() { "NULL".to_owned() } else { self.bytes(message) };
        let nothing = matches!(verdict, CompileError | Cancelled);
        let (nanos, stdout) =
            if nothing { ("NULL", self.bytes("")) } else { ("7", self.bytes("out")) };
        let build = self.bytes(if verdict == CompileError { "error" } else { "" });
        let result = format!(
            "INSERT INTO gavel.results (id, verdict, status, exit_code, exit_signal, message,
                 cpu_nanos, compile_output, stderr, stdout, tests)
             SELECT id, '{verdict}', {old}, {message}, {nanos}, {build}, {}, {stdout}, {}",
            self.bytes(""),
            literal(&tests)
        );
        self.add(Value::Null, Value::Null, Value::Null, &result).await
    }
}

fn literal(json: &Value) -> String {
    if json.is_null() {
        "NULL".to_owned()
    } else {
        format!("'{}'", json.to_string().replace('\'', "''"))
    }
}

async fn get(store: &Store, token: Token) -> Submission {
    store.get(OURS, token, Parts::ALL).await.unwrap().unwrap()
}

fn texts(arguments: &[Argument]) -> Vec<&str> {
    arguments.iter().map(|argument| argument.text.as_str()).collect()
}

async fn requests_get_plans_lists_and_resolved_limits(place: Place) {
    let old = Release::new(place).await;
    let options = json!({
        "compiler_options": "", "arguments": "a 'b c' *", "output_files": ["*.out"],
        "stderr_to_stdout": true, "/limits/cpu_time/secs": 0, "/limits/stack": 0,
        "/limits/file_size": 9, "/limits/per_process_memory": true,
    });
    let once = old.queued(options, Value::Null, Value::Null).await;
    let jury = json!({ "protocol": "icpc", "language": 54, "compiler_options": "-g -DA='b c'" });
    let tests = json!({
        "cases": [{ "arguments": "x \"y z\"" }, { "arguments": null }, { "arguments": "" }],
        "checker": { "program": jury }, "interactor": jury,
    });
    let (options, extras) = (json!({ "stop_on_failure": true }), json!({ "tests": tests }));
    let cases = old.queued(options, json!({ "cases": 3 }), extras).await;
    let version = json!({ "id": "p", "version": "v", "cases": 3, "languages": [54] });
    let problem =
        old.queued(json!({ "problem": version }), json!({ "cases": 3 }), Value::Null).await;
    let sql = format!(
        "INSERT INTO gavel.problem_versions VALUES ('v', 0, 0, '{{}}', {})",
        literal(&tests)
    );
    old.0.sql(&sql).await;
    let store = old.0.open().await.unwrap();

    let Submission { request, verbatim, .. } = get(&store, once).await;
    let sent = json!({
        "compiler_options": "", "command_line_arguments": "a 'b c' *",
        "cpu_time_limit": "0", "stack_limit": "0",
    });
    assert_eq!(json!(verbatim), sent);
    assert_eq!(texts(&request.program.arguments), ["a", "b c", "*"]);
    assert_eq!(request.program.arguments[2].pattern.as_deref(), Some("*"));
    assert_eq!(request.plan.single_run().unwrap().input, Some("source".into()));
    assert_eq!(request.plan.output_patterns(), ["*.out"]);
    let (cpu_time, wall_time) = (Duration::from_secs(16), Duration::from_secs(300));
    let limits = Limits {
        cpu_time,
        stack: Kilobytes(128_000),
        memory_scope: MemoryScope::EachProcess { total: Kilobytes(512_000) },
        ..Limits::DEFAULT.with_output_size(Kilobytes(9))
    };
    let maxima = Limits { cpu_time, wall_time, ..Limits::DEFAULT_MAXIMA };
    assert_eq!((request.limits, request.jury_limits), (limits, maxima));
    assert_eq!(request.build_limits, BuildLimits::within(maxima));
    assert_eq!((request.run.streams, request.max_files_size), (Streams::Merged, Kilobytes(77)));

    let own = get(&store, cases).await.request;
    assert_eq!(own.plan, Plan::Cases { stop_on_failure: true });
    let arguments = own.tests.cases.iter().map(|case| case.arguments.as_deref().map(texts));
    assert_eq!(Vec::from_iter(arguments), [Some(vec!["x", "y z"]), None, Some(vec![])]);
    let options = own.tests.programs().map(|program| texts(&program.build_arguments));
    assert_eq!(Vec::from_iter(options), [["-g", "-DA=b c"]; 2]);

    let request = get(&store, problem).await.request;
    assert_eq!(request.program.build.convention, Convention::Contest);
    assert_eq!(request.jury_limits, maxima.for_problem_jury());
    assert_eq!(store.problem_tests(request.plan.problem().unwrap()).await.unwrap(), own.tests);
}

async fn results_get_true_endings_and_imports_keep_their_status(place: Place) {
    let old = Release::new(place).await;
    let out_of_memory = "Exited with error status 137 (memory limit exceeded)";
    let not_started = "The program cannot be executed: Exec format error (os error 8)";
    let wall_clock = "Time limit exceeded (wall clock)";
    let only_the_ending = [
        (Accepted, "3, 0, NULL", "", Exited(0)),
        (RuntimeError, "11, 3, NULL", "Exited with error status 3", Exited(3)),
        (RuntimeError, "7, NULL, 11", "Caught fatal signal 11", Signalled(11)),
        (RuntimeError, "14, NULL, NULL", not_started, NotStarted(8)),
        (MemoryLimitExceeded, "11, 137, NULL", out_of_memory, Exceeded(Limit::Memory)),
        (MemoryLimitExceeded, "10, NULL, 6", "Caught fatal signal 6", Signalled(6)),
        (OutputLimitExceeded, "8, NULL, 25", "Caught fatal signal 25", Exceeded(Limit::FileSize)),
        (TimeLimitExceeded, "5, NULL, NULL", "Time limit exceeded", Exceeded(Limit::CpuTime)),
        (TimeLimitExceeded, "5, NULL, NULL", wall_clock, Exceeded(Limit::WallTime)),
    ];
    let mut tokens = Vec::new();
    for (verdict, columns, message, _) in only_the_ending {
        tokens.push(old.finished(verdict, columns, message, Value::Null).await);
    }
    let wrong = old.finished(WrongAnswer, "4, 0, NULL", "line 1 differs", Value::Null).await;
    let unbuilt = old.finished(CompileError, "6, NULL, NULL", "", Value::Null).await;
    let cancelled = old.finished(Cancelled, "13, NULL, NULL", "Cancelled", Value::Null).await;
    let shell = "Exited with error status 153";
    let imported = old.finished(OutputLimitExceeded, "11, 153, NULL", shell, Value::Null).await;
    let store = old.0.open().await.unwrap();

    for (token, (verdict, _, _, ending)) in tokens.into_iter().zip(only_the_ending) {
        let found = get(&store, token).await;
        let Outcome { run, message, build, .. } = found.outcome().unwrap().clone();
        let run = run.unwrap();
        assert_eq!((found.outcome().unwrap().verdict, run.ending), (verdict, ending));
        assert_eq!((run.stdout, run.usage.unwrap().cpu_time.as_nanos()), ("out".into(), 7));
        assert_eq!((message, build, found.verbatim.len()), (None, None, 0), "{ending:?}");
    }
    let outcome = async |token| get(&store, token).await.outcome().unwrap().clone();
    assert_eq!(outcome(wrong).await.message.unwrap(), "line 1 differs");
    let build = Some(Step { stdout: "error".into(), ..Step::default() });
    assert_eq!(outcome(unbuilt).await, Outcome { build, ..Outcome::new(CompileError) });
    assert_eq!(outcome(cancelled).await, Outcome::cancelled());

    assert_eq!(outcome(imported).await.message.unwrap(), shell);
    let kept = json!({ "status_id": "11", "exit_code": "153", "exit_signal": null });
    assert_eq!(json!(get(&store, imported).await.verbatim), kept);
    let ending = Exceeded(Limit::FileSize);
    let tally = Tally::Finished { verdict: OutputLimitExceeded, ending, imported_status: Some(11) };
    assert!(store.statistics(OURS).await.unwrap().by_result.contains(&(tally, 1)));
}

async fn hidden_cases_stay_concealed(place: Place) {
    let old = Release::new(place).await;
    let statuses = [
        "segmentation_fault",
        "arithmetic_error",
        "aborted",
        "other_signal",
        "exec_format_error",
        "non_zero_exit",
    ];
    let hidden = statuses.map(
        |status| json!({ "hidden": true, "run": { "verdict": "runtime_error", "status": status } }),
    );
    let visible = json!({ "name": "a", "points": 0.5, "run": {
        "verdict": "runtime_error", "status": "non_zero_exit", "exit_code": 2, "stdout": "b3V0",
        "message": "Exited with error status 2", "truncated": true,
    } });
    let tests = |cases: Value| json!({ "cases": cases, "score": 0.5, "max_score": 3.0 });
    let by_hidden = old.finished(RuntimeError, "7, NULL, NULL", "", tests(json!(hidden))).await;
    let (message, cases) =
        ("Exited with error status 2", json!([visible, hidden[0], { "run": null }]));
    let by_visible = old.finished(RuntimeError, "11, 2, NULL", message, tests(cases)).await;
    let store = old.0.open().await.unwrap();

    let found = get(&store, by_hidden).await;
    let Outcome { run, tests, .. } = found.outcome().unwrap().clone();
    assert_eq!(run.map(|run| (run.ending, run.is_concealed)), Some((Signalled(11), true)));
    let steps = Vec::from_iter(tests.unwrap().cases.into_iter().map(|case| case.run.unwrap().step));
    let endings = [Signalled(11), Signalled(8), Signalled(6), Signalled(0), NotStarted(0), Unknown];
    assert_eq!(steps, endings.map(|ending| Step { ending, ..Step::default() }.concealed()));
    assert!(found.verbatim.is_empty());

    let Outcome { run, tests, .. } = get(&store, by_visible).await.outcome().unwrap().clone();
    assert_eq!(run.map(|run| (run.ending, run.is_concealed)), Some((Exited(2), false)));
    let tests = tests.unwrap();
    let first = tests.cases[0].run.clone().unwrap();
    assert_eq!(first.step, Step { ending: Exited(2), stdout: "out".into(), ..Step::default() });
    assert_eq!((first.message, first.truncated, &tests.cases[2].run), (None, true, &None));
    assert_eq!(
        [tests.cases[0].points, tests.score, tests.max_score.bound().unwrap()].map(f64::from),
        [0.5, 0.5, 3.0]
    );
}

async fn queued_jobs_get_typed_needs(place: Place) {
    let old = Release::new(place).await;
    old.queued(Value::Null, Value::Null, Value::Null).await;
    let outline = json!({ "jury_languages": [0, 54], "version": "3.12" });
    let options = json!({ "live": { "stats": true }, "version": "3.12" });
    let live = old.queued(options, outline, Value::Null).await;
    let unrunnable = old.queued(json!({ "arguments": "it's" }), Value::Null, Value::Null).await;
    let store = old.0.open().await.unwrap();

    let toolchain = |id, version: Option<&str>| Need::Toolchain {
        language: LanguageId(id),
        version: version.map(str::to_owned),
    };
    let needs = store.waiting_tickets(0, 10).await.unwrap().into_iter().map(|it| it.needs);
    let of_live = vec![toolchain(71, Some("3.12")), toolchain(54, None), Need::LiveSlot];
    assert_eq!(Vec::from_iter(needs), [vec![toolchain(71, None)], of_live]);
    assert_eq!(get(&store, live).await.request.plan, Plan::Live(Live { stats: true }));
    let cause = "command_line_arguments has a single quote that is never closed";
    assert_eq!(get(&store, unrunnable).await.outcome(), Some(&Outcome::internal_error(cause)));
}

/// There are enough rows, and large enough ones, for several batches.
async fn a_damaged_row_costs_no_other_row(place: Place) {
    let old = Release::new(place).await;
    let damaged = old.finished(Accepted, "3, 0, NULL", "", json!("no results")).await;
    old.0.sql("UPDATE gavel.submissions SET options = '{'").await;
    let large =
        json!({ "tests": { "cases": [{ "name": "a".repeat(5 << 20), "arguments": "a" }] } });
    let large = old.queued(Value::Null, json!({ "cases": 1 }), large).await;
    let model = old.finished(Accepted, "3, 0, NULL", "", Value::Null).await;
    let token = match old.0 {
        Place::Sqlite(_) => "format('00000000-0000-4000-8000-%012d', n)",
        Place::Postgres(_) => "gen_random_uuid()",
    };
    let copies = format!(
        "WITH RECURSIVE up (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < 600)
         INSERT INTO gavel.submissions (token, language, created_at, options, callback_private)
         SELECT {token}, 71, 2, options, false FROM up, gavel.submissions WHERE token = '{model}'"
    );
    old.0.sql(&copies).await;
    let store = old.0.open().await.unwrap();

    assert!(!store.get(OURS, damaged, Parts::ALL).await.unwrap_err().is_unavailable());
    assert!(get(&store, large).await.request.tests.cases[0].arguments.is_some());
    let db = Database::at(old.0).await;
    assert_eq!(db.list(0, 602, Parts::NONE).await.unwrap().submissions.len(), 602);
}
