//! The examples of `gavel judge`, and the checker, the interactor and the package that it is given.

use std::fs;

use serde_json::{Value, json};

use super::setup;
use crate::support::{Setup, block, inline, shell, typed_and_shown};

const JUDGING: &str = include_str!("../../../docs/judging.md");
const UNIT_TESTS: &str = include_str!("../../../docs/unit-tests.md");

fn write(setup: &Setup, path: &str, content: &str) {
    let path = setup.folder().join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// What a script prints. It must exit with `code`.
#[track_caller]
fn printed_by(setup: &Setup, script: &str, code: i32) -> String {
    let output = shell(setup, script).command().output().unwrap();
    assert_eq!(output.status.code(), Some(code), "{script}: {output:?}");
    assert!(!output.stdout.is_empty(), "{script}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// One field of the result of each solution that a command judges. Some of them must fail.
fn each(setup: &Setup, command: &str, field: &str) -> Value {
    let report: Value = printed_by(setup, &format!("{command} --json"), 1).parse().unwrap();
    report["submissions"].as_array().unwrap().iter().map(|it| it[field].clone()).collect()
}

#[test]
#[ignore = "needs a sandbox"]
fn the_first_example_prints_what_is_shown() {
    let (typed, shown) = typed_and_shown(block(JUDGING, "console", "gavel judge"));
    let measurement = regex_lite::Regex::new(r" +[\d.,]+ (s|[KM]B)\b").unwrap();
    let printed = printed_by(&setup("bash"), &typed, 1);
    assert_eq!(
        measurement.replace_all(printed.trim_end(), ""),
        measurement.replace_all(&shown, "")
    );
}

/// Makes the files of the table under "Writing a package".
fn write_package(setup: &Setup) {
    let (_, section) = JUDGING.split_once("### Writing a package").unwrap();
    let table = section.lines().skip_while(|line| !line.starts_with("| ---")).skip(1);
    for row in table.take_while(|line| line.starts_with('|')) {
        let (names, contents) = row.split_once(" | ").unwrap();
        let names = Vec::from_iter(names.split('`').skip(1).step_by(2));
        let contents = match contents {
            "The settings below |" => vec![block(JUDGING, "yaml", "name: Split")],
            "The checker |" => vec![block(JUDGING, "python", "one + other")],
            _ => contents.split('`').skip(1).step_by(2).collect(),
        };
        assert_eq!(names.len(), contents.len(), "{row}");
        // A second name is that of a file beside the first.
        let (folder, first) = names[0].rsplit_once('/').unwrap_or((".", names[0]));
        for (name, content) in [first].iter().chain(&names[1..]).zip(contents) {
            write(setup, &format!("split/{folder}/{name}"), &format!("{content}\n"));
        }
    }
}

#[test]
#[ignore = "needs a sandbox and Python"]
fn the_package_scores_its_groups_with_the_checker() {
    let setup = setup("bash python");
    write_package(&setup);
    // The package's own limit would leave a busy machine only five seconds of wall time.
    let judge = format!("{} --time-limit 100", inline(JUDGING, "gavel judge split"));
    let printed = printed_by(&setup, &judge, 0);
    assert!(
        printed.contains("accepted/a.py: accepted") && printed.contains("100/100"),
        "{printed}"
    );

    write(&setup, "small.sh", "read -r n; echo 3 $((n % 100 - 3))");
    write(&setup, "words.sh", "echo one two");
    let judge = format!("{judge} small.sh words.sh");
    assert_eq!(each(&setup, &judge, "score"), json!([30.0, 0.0]));
    assert_eq!(each(&setup, &judge, "verdict"), json!(["wrong_answer", "wrong_answer"]));
}

#[test]
#[ignore = "needs a sandbox and Python"]
fn the_interactor_allows_seven_guesses() {
    let setup = setup("bash python");
    let source = block(JUDGING, "python", "secret");
    let interactor = json!({ "protocol": "icpc", "language": "python", "source_code": source });
    let cases = json!([{ "stdin": "8" }]);
    let problem = json!({ "cpu_time_limit": 60, "interactor": interactor, "test_cases": cases });
    write(&setup, "guess.json", &problem.to_string());
    let counting_from = |first: u32| {
        format!(
            "for n in {{{first}..8}}; do echo $n; read -r hint; [[ $hint == '>' ]] || break; done"
        )
    };
    write(&setup, "seven.sh", &counting_from(2));
    write(&setup, "eight.sh", &counting_from(1));
    write(&setup, "word.sh", "echo eight");
    assert_eq!(
        each(&setup, "gavel judge guess.json seven.sh eight.sh word.sh", "verdict"),
        json!(["accepted", "wrong_answer", "wrong_answer"])
    );
}

#[test]
#[ignore = "needs a sandbox, Python and pytest"]
fn a_file_of_unit_tests_grades_a_solution() {
    let setup = setup("python");
    let request = block(UNIT_TESTS, "sh", "leap_year").split("END").nth(1).unwrap();
    let request: Value = request.trim_start_matches('\'').parse().unwrap();
    write(&setup, "leap.py", request["source_code"].as_str().unwrap());
    write(&setup, "leap_test.py", request["test_suite"]["files"][0]["content"].as_str().unwrap());
    let mut commands = block(UNIT_TESTS, "text", "gavel judge").lines();
    let printed = printed_by(&setup, commands.find(|it| it.contains("pytest")).unwrap(), 1);
    assert!(printed.contains("leap.py: wrong_answer, 1/2"), "{printed}");
}
