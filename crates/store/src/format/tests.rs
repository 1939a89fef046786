//! These texts are in users' databases. A test here may change only along with a migration.

use serde_json::Value;

use super::*;

/// Each text must be written again exactly as it was read, so no key or name can change unnoticed.
fn assert_pinned<T: Stored>(text: &str) -> T {
    let json: Value = text.parse().unwrap();
    let value = T::read(&json).unwrap_or_else(|| panic!("cannot read {text}"));
    assert_eq!(value.write(), json);
    value
}

#[test]
fn a_request_keeps_its_form() {
    assert_pinned::<Request>(
        r#"{
        "program": {
            "language": 54, "version": "12", "source_name": "a/b.cpp",
            "build": {
                "arguments": ["-g", "", {"text": "*.c", "pattern": "*.c"}],
                "more_sources": ["c.cpp"], "optimize": true, "convention": "contest"
            },
            "arguments": ["a b"]
        },
        "plan": {"once": {"output_patterns": ["*.out"]}},
        "run": {
            "repeats": 2, "streams": "merged", "network": true, "unbuffered": true, "assertions": true
        },
        "limits": {
            "cpu_time": {"secs": 1, "nanos": 5}, "kill_cpu_time": {}, "main_process_time_only": true,
            "wall_time": {"secs": 2}, "memory": 3, "memory_scope": {"each_process": {"total": 4}},
            "stack": 0, "processes": 6, "open_files": 0, "file_size": 0, "output_bytes": 0,
            "excess_stderr": "is_discarded"
        },
        "build_limits": {"exactly": {"memory": 7}}, "jury_limits": {"memory": 8}, "max_files_size": 9
    }"#,
    );
    assert_pinned::<Vec<Plan>>(
        r#"[{"once": {}}, {"cases": {}}, {"cases": {"stop_on_failure": true}}, {"live": {"stats": true}},
        {"problem": {
            "version": {"id": "a", "version": "b", "cases": 2, "languages": [54]}, "stop_on_failure": true
        }}]"#,
    );
    assert_pinned::<Plan>(r#"{"once": {"output_scope": "written"}}"#);
    assert_pinned::<Vec<Convention>>(r#"["standard", "contest", "launcher", "script"]"#);
    assert_pinned::<Vec<Streams>>(r#"["separate", "merged", "interleaved"]"#);
    assert_pinned::<Vec<Need>>(r#"[{"toolchain": {"language": 71, "version": "3"}}, "live_slot"]"#);
    assert_pinned::<Need>(r#"{"framework": {"language": 71, "version": "3", "name": "pytest"}}"#);
}

#[test]
fn what_is_left_out_keeps_its_meaning() {
    let text =
        r#"{"program": {"language": 71}, "plan": {"cases": {}}, "build_limits": {"at_least": {}}}"#;
    let Request { program, run, limits, max_files_size, .. } = assert_pinned(text);
    assert_eq!(program.build.convention, Convention::Standard);
    assert_eq!((run.repeats, run.streams, max_files_size.0), (1, Streams::Separate, 10_240));
    let times = [limits.cpu_time, limits.kill_cpu_time, limits.wall_time];
    assert_eq!(times, [5, 1, 10].map(Duration::from_secs));
    assert_eq!([limits.memory.0, limits.stack.0, limits.file_size.0], [128_000, 64_000, 1024]);
    assert_eq!((limits.processes, limits.output_bytes), (60, 1 << 20));

    let tests: Tests = assert_pinned(r#"{"cases": [{"token_rules": {}}]}"#);
    assert_eq!((tests.checker, tests.cases[0].points), (Checker::Lines, Amount::ONE));
    assert!(tests.cases[0].token_rules.unwrap().case_sensitive);
}

#[test]
fn tests_keep_their_form() {
    let digest = "ab".repeat(32);
    assert_pinned::<Tests>(&format!(
        r#"{{
        "cases": [{{
            "name": "", "input": {{"stored": {{"digest": "{digest}", "size": 1}}}},
            "answer": {{"inline": ""}}, "arguments": [],
            "files": [{{"path": "a", "content": {{"inline": "AP8K"}}, "executable": true}}],
            "group": "g", "points": 0.0, "requires": ["h"], "hidden": true, "validator_flags": ["f"],
            "full_score": 0.1,
            "token_rules": {{
                "case_sensitive": false, "space_sensitive": true,
                "absolute_tolerance": 1e-9, "relative_tolerance": 0.0
            }}
        }}],
        "checker": "exact",
        "interactor": {{
            "protocol": "icpc", "language": 54, "source": {{"inline": "YQ=="}},
            "files": [{{"path": "a", "content": {{"inline": ""}}}}],
            "build_arguments": ["-g"], "hidden": true
        }}
    }}"#
    ));
    assert_pinned::<Vec<Checker>>(
        r#"["lines", {"tokens": {}}, {"program": {"protocol": "testlib", "language": 54}}]"#,
    );
    assert_pinned::<PartialLimits>(
        r#"{"cpu_time": {}, "wall_time": {"secs": 1}, "memory": 0, "stack": 1, "processes": 2,
            "file_size": 3, "excess_stderr": "ends_run"}"#,
    );
}

#[test]
fn results_keep_their_form() {
    assert_pinned::<TestResults>(
        r#"{
        "cases": [{}, {
            "name": "a", "hidden": true, "points": 0.30000000000000004,
            "run": {
                "verdict": "wrong_answer", "truncated": true, "message": "", "judge_message": "b",
                "step": {
                    "ending": {"exited": 0}, "stdout": "YQ==", "stderr": "Yg==", "turns": [0, 1],
                    "usage": {"cpu_time": {"nanos": 1}, "wall_time": {"secs": 2}, "memory": 3},
                    "concealed": true
                }
            }
        }],
        "score": 1.0, "max_score": 2.5
    }"#,
    );
    assert_pinned::<Vec<Ending>>(
        r#"[{"signalled": 9}, {"not_started": 8}, "nothing_to_run", "overruled", "unknown",
        {"exceeded": "cpu_time"}, {"exceeded": "wall_time"}, {"exceeded": "memory"},
        {"exceeded": "stdout"}, {"exceeded": "stderr"}, {"exceeded": "file_size"}]"#,
    );
    assert_pinned::<Artifact>(r#"{"name": "a", "content": "AP8K"}"#);
}

#[test]
fn json_of_another_shape_is_refused() {
    for text in
        [r#""a""#, "[]", r#"{"cases": 1}"#, r#"{"checker": "new"}"#, r#"{"interactor": {}}"#]
    {
        assert_eq!(Tests::read(&text.parse().unwrap()), None, "{text}");
    }
}

#[test]
fn functions_keep_their_form() {
    assert_pinned::<Tests>(
        r#"{
        "cases": [{"kind": "call"}, {"kind": "calls"}],
        "checker": {"json": {"absolute_tolerance": 0.0, "relative_tolerance": 0.5, "order": "all_ignored"}},
        "function": {
            "signature": {"name": "A", "parameters": [{"name": "a", "type": "map<int,char?>[]"}]},
            "kind": {"class": {"methods": [{"name": "b", "parameters": [], "returns": "void"}]}},
            "share_process": true
        }}"#,
    );
    assert_pinned::<Vec<FunctionKind>>(r#"["returning", {"in_place": {"argument": 1}}]"#);
    assert_pinned::<Vec<Order>>(r#"["kept", "outer_ignored"]"#);
    assert_pinned::<CaseResult>(
        r#"{"kind": "call", "run": {
        "verdict": "accepted", "call": {"arguments": "W10=", "expected": "MQ==", "returned": "Mg=="}
    }}"#,
    );
}

#[test]
fn scoring_and_terms_keep_their_form() {
    assert_pinned::<Tests>(
        r#"{
        "cases": [{"scale": "points"}, {"scale": "open"}, {"scale": "unbounded"}],
        "scoring": {"tree": {"grader": {"protocol": "icpc", "language": 71}, "root": {
            "cases": [0, 3], "on_reject": "continue", "grading": {"program": ["a"]},
            "max_score": "unbounded", "score_limit": 9.0, "reject_score": 1.0,
            "groups": [{
                "name": "g", "cases": [1, 2], "on_reject": "break", "max_score": 2.0,
                "grading": {"rules": {"verdict": "worst_error", "score": "min", "accepts_any": true}},
                "requires": ["f"], "ignored": true
            }]
        }}},
        "terms": {
            "languages": [{}, {
                "language": 54, "time_factor": 2.0, "build_arguments": ["-g"], "starter": "s",
                "files": [{"path": "a", "content": {"inline": ""}}], "solution_name": "b.cpp"
            }],
            "input_file": "i", "output_file": "o", "passes": 2, "code_size": 3,
            "compilation": {"cpu_time": {"secs": 1}, "memory": 2}, "validation": {"output": 3}
        }}"#,
    );
    assert_pinned::<Scoring>(r#"{"flat": {"on_reject": "break"}}"#);
    assert_pinned::<TestResults>(
        r#"{"groups": [{"name": "a", "verdict": "accepted", "score": 1.0, "max_score": "unbounded"}]}"#,
    );
}

#[test]
fn a_problem_from_before_groups_could_stop_is_ready_and_runs_every_case() {
    let tests: Tests = assert_pinned(r#"{"cases": [{"group": "g"}]}"#);
    assert_eq!(tests.scoring, Scoring::Flat { on_reject: gavel_core::OnReject::Continue });
    assert_eq!(tests.cases[0].scale, Scale::Usual);
    let summary: crate::ProblemSummary = assert_pinned(r#"{"cases": 1, "max_score": 1.0}"#);
    assert_eq!(summary.state, gavel_core::ProblemState::Ready);
}
