//! `gavel judge`, on the packages in `packages/` and on a plain folder.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::common::{each, points, setup};
use crate::support::Setup;

/// The exit code, and standard output followed by standard error.
fn judge(setup: &Setup, arguments: &[&str]) -> (i32, String) {
    let launch = setup.launch("gavel", &[&["judge"], arguments].concat());
    let output = launch.command().env("LOG_LEVEL", "error").output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

/// Checks a package's own submissions, and gives each one's report by its name.
fn check(package: &str, verdicts: &[(&str, &str)]) -> Vec<Value> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("problems/packages");
    let (code, output) = judge(&setup(""), &[path.join(package).to_str().unwrap(), "--json"]);
    assert_eq!(code, 0, "{output}");
    let report: Value = serde_json::from_str(&output).unwrap();
    let reports = report["submissions"].as_array().unwrap();
    let found: Vec<_> = (reports.iter())
        .map(|it| (it["file"].as_str().unwrap(), it["verdict"].as_str().unwrap()))
        .collect();
    assert_eq!(found, verdicts);
    reports.clone()
}

#[test]
#[ignore = "needs a sandbox"]
fn a_legacy_package_with_the_default_validator() {
    check(
        "legacy",
        &[
            ("accepted/rounded.sh", "accepted"),
            ("run_time_error/crash.sh", "runtime_error"),
            ("run_time_error/hungry.sh", "memory_limit_exceeded"),
            ("time_limit_exceeded/spin.sh", "time_limit_exceeded"),
            ("wrong_answer/whole.sh", "wrong_answer"),
        ],
    );
}

#[test]
#[ignore = "needs a sandbox and gcc"]
fn a_current_package_with_its_own_validator_and_scored_groups() {
    let reports = check(
        "current",
        &[
            ("accepted/halves.c", "accepted"),
            ("partially_accepted/uneven.sh", "accepted"),
            ("run_time_error/crash.sh", "runtime_error"),
            ("run_time_error/hungry.sh", "memory_limit_exceeded"),
            ("time_limit_exceeded/spin.sh", "time_limit_exceeded"),
            ("wrong_answer/fives.sh", "wrong_answer"),
        ],
    );
    assert_eq!(
        each(&reports[0], "name"),
        ["sample/1", "secret/any/1", "secret/even/1", "secret/even/2"]
    );
    assert_eq!(points(&reports[1]), [0.0, 40.0, 30.0, 15.0]);
    assert_eq!((&reports[0]["score"], &reports[1]["score"]), (&100.0.into(), &70.0.into()));
}

#[test]
#[ignore = "needs a sandbox"]
fn a_draft_package_with_an_interactor_that_builds_itself() {
    check(
        "draft",
        &[
            ("accepted/echo.sh", "accepted"),
            ("run_time_error/crash.sh", "runtime_error"),
            ("time_limit_exceeded/spin.sh", "time_limit_exceeded"),
            ("wrong_answer/hang.sh", "wrong_answer"),
        ],
    );
}

#[test]
#[ignore = "needs a sandbox"]
fn a_plain_folder_gets_a_table_and_the_first_difference() {
    let setup = setup("");
    fs::create_dir(setup.folder().join("tests")).unwrap();
    for (name, content) in [
        ("tests/2.in", "2"),
        ("tests/2.ans", "4"),
        ("tests/10.in", "10"),
        ("tests/10.out", "100"),
        ("square.sh", "read -r n; echo $((n * n))"),
        ("double.sh", "read -r n; echo $((n + n))"),
    ] {
        fs::write(setup.folder().join(name), content).unwrap();
    }
    assert_eq!(judge(&setup, &["tests", "square.sh"]).0, 0);

    let (code, output) = judge(&setup, &["tests", "double.sh"]);
    let starts = [
        "case  verdict",
        "2     accepted",
        "10    wrong_answer",
        "double.sh: wrong_answer, 1/2 cases, score 1/2",
        r#"  10: Line 1, column 1: expected "100", found "20""#,
    ];
    assert_eq!((code, output.lines().count()), (1, starts.len()), "{output}");
    assert!(output.lines().zip(starts).all(|(line, start)| line.starts_with(start)), "{output}");

    fs::create_dir_all(setup.folder().join("tests/submissions/accepted")).unwrap();
    let misfiled = setup.folder().join("tests/submissions/accepted/double.sh");
    fs::copy(setup.folder().join("double.sh"), misfiled).unwrap();
    let (code, output) = judge(&setup, &["tests"]);
    assert!(code == 1 && output.starts_with("FAIL  accepted/double.sh: wrong_answer"), "{output}");
}

#[test]
#[ignore = "needs a sandbox"]
fn a_mark_is_passed_over_in_an_answer_and_refused_in_an_input() {
    let setup = setup("");
    let write = |name, content| fs::write(setup.folder().join(name), content).unwrap();
    fs::create_dir(setup.folder().join("tests")).unwrap();
    write("tests/1.in", "7");
    write("tests/1.ans", "\u{feff}7");
    write("copy.sh", "cat");
    let (code, output) = judge(&setup, &["tests", "copy.sh"]);
    assert_eq!(code, 0, "{output}");

    write("tests/1.in", "\u{feff}7");
    let (code, output) = judge(&setup, &["tests", "copy.sh"]);
    assert!(code != 0 && output.contains(r#""1.in", which begins with a byte order"#), "{output}");
}

#[test]
#[ignore = "needs a sandbox and Python"]
fn the_librarys_example_runs() {
    let example = crate::support::build_folder().join("examples/two_cases");
    let output = std::process::Command::new(example).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}
