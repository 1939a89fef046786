//! Packages are judged as their own contests would judge them.

use serde_json::{Value, json};

use super::{each, groups, put, setup, solving, zip};
use crate::support::{Deployment, Gavel};

type Files<'a> = &'a [(&'a str, &'a str)];

/// A validator that accepts the output `ok`, and gives it the answer as its score.
const SCORING: &str = r#"[[ $(cat) == ok ]] || exit 43; cp "$2" "$3/score.txt"; exit 42"#;

/// Stores a package. Each case is a name, an input and an answer.
async fn store(gavel: &Gavel, cases: &[[&str; 3]], more: Files<'_>) -> Value {
    let data = cases.iter().flat_map(|[name, input, answer]| {
        [(format!("data/{name}.in"), *input), (format!("data/{name}.ans"), *answer)]
    });
    let files = data.chain(more.iter().map(|(name, text)| ((*name).to_owned(), *text)));
    let status = put(gavel, "p", zip(files)).await.status;
    assert!(status < 300, "{status} for {more:?}");
    gavel.get("/problems/p?wait=true").await.expect(200)
}

/// The verdict, the score and the most that `source` could have scored.
async fn totals(gavel: &Gavel, source: &str) -> Value {
    let result = gavel.run(solving("p", source)).await;
    json!([result["verdict"], result["score"], result["max_score"]])
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn legacy_groups_are_graded_by_their_flags_or_by_the_packages_grader() {
    let gavel = setup(Deployment::Single, "bash").start().await;
    let scoring = ("problem.yaml", "type: scoring");
    let cases = [["sample/1", "no", "ok"], ["secret/1", "ok", "ok"], ["secret/2", "ok", "ok"]];
    let secret = ("data/secret/testdata.yaml", "accept_score: 50\ngrader_flags: sum");
    for (flags, expected) in [
        ("min", json!(["wrong_answer", 0, 10])),
        ("ignore_sample", json!(["accepted", 100, 100])),
        ("always_accept", json!(["accepted", 100, 110])),
    ] {
        let root = format!("on_reject: continue\naccept_score: 10\ngrader_flags: {flags}");
        store(&gavel, &cases, &[scoring, secret, ("data/testdata.yaml", &root)]).await;
        assert_eq!(totals(&gavel, "cat").await, expected, "{flags}");
    }
    assert_eq!(totals(&gavel, "echo ok").await, json!(["accepted", 110, 110]));

    // An accepted solution gives the time limit if it earns anything, and the default is 5 s.
    for (source, limit) in [("cat", "9.0"), ("exit 1", "5.0")] {
        let files = [
            ("problem.yaml", "type: scoring\nlimits: {time_resolution: 9}"),
            ("data/testdata.yaml", "on_reject: continue\ngrader_flags: always_accept"),
            ("submissions/accepted/part.sh", source),
        ];
        assert_eq!(store(&gavel, &cases, &files).await["cpu_time_limit"], limit, "{source}");
    }

    let cases = [["secret/1", "ok", "70"], ["secret/2", "ok", "30"]];
    let scored = ("problem.yaml", "type: scoring\nvalidation: custom score");
    let validator = ("output_validators/score.sh", SCORING);
    for (settings, expected) in [
        ("range: 0 100", json!(["accepted", 100, 100])),
        ("range: 0 99", json!(["judge_error", 0, 99])),
        ("grader_flags: max", json!(["accepted", 70, null])),
        ("grading: custom\ngrader_flags: AC 5\nrange: 0 999", json!(["accepted", 200, 999])),
        ("grading: custom\ngrader_flags: maybe 5", json!(["judge_error", 0, null])),
    ] {
        // The grader multiplies the difference of its two members' scores.
        let grader = "read -r _ one; read -r _ other; echo $1 $(((one - other) * $2))";
        let more = [("data/secret/testdata.yaml", settings), ("graders/grade.sh", grader)];
        store(&gavel, &cases, &[&[scored, validator][..], &more].concat()).await;
        assert_eq!(totals(&gavel, "cat").await, expected, "{settings}");
    }
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_failed_group_stops_alone_and_a_shared_case_runs_once() {
    let gavel = setup(Deployment::Single, "bash").start().await;
    let cases = [
        ["secret/a/1", "ok", "ok"],
        ["secret/a/2", "no", "ok"],
        ["secret/a/3", "late", "late"],
        ["secret/b/1", "ok", "ok"],
        ["secret/b/2", "late", "late"],
        ["secret/c/1", "other", "other"],
    ];
    let files = [
        ("problem.yaml", "problem_format_version: 2025-09\ntype: scoring"),
        ("data/secret/a/test_group.yaml", "max_score: 20"),
        ("data/secret/b/test_group.yaml", "max_score: 30"),
        ("data/secret/c/test_group.yaml", "max_score: 50\nrequire_pass: secret/a"),
    ];
    store(&gavel, &cases, &files).await;
    let setter = gavel.with_header("X-Auth-User", "setter");
    let solution = solving("p", "cat; echo $EPOCHREALTIME >&2");
    let result = setter.post("/submissions?wait=true&reveal=true", &solution).await.expect(201);
    let verdicts = ["accepted", "wrong_answer", "skipped", "accepted", "accepted", "skipped"];
    assert_eq!((each(&result, "verdict"), &result["score"]), (json!(verdicts), &json!(30)));
    assert_eq!(
        groups(&result),
        json!([
            ["secret/a", "wrong_answer", 0, 20],
            ["secret/b", "accepted", 30, 30],
            ["secret/c", "skipped", 0, 50],
        ])
    );
    let moments = each(&result, "stderr");
    assert!(moments[0].is_string() && moments[0] == moments[3] && moments[0] != moments[4]);

    let files = [
        ("problem.yaml", "problem_format_version: 2025-09\ntype: scoring"),
        ("data/secret/test_group.yaml", "max_score: unbounded"),
        ("output_validator/score.sh", SCORING),
    ];
    store(&gavel, &[["secret/1", "ok", "1e6"], ["secret/2", "ok", "0"]], &files).await;
    assert_eq!(totals(&gavel, "cat").await, json!(["accepted", 1_000_000, null]));
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn each_pass_gets_the_input_that_the_validator_left_for_it() {
    let gavel = setup(Deployment::Single, "bash").start().await;
    // It wants each number doubled until 8, and needs its own notes of the passes before.
    let judging = r#"read -r n <"$1"; read -r reply; ((reply == 2 * n)) || exit 43
        echo >>"$3/passes"; ((reply < 8)) && echo $reply >"$3/nextpass.in" && exit 42
        (($(wc -l <"$3/passes") == 3)) && exit 42; exit 43"#;
    let talking = format!("cat \"$1\"; {judging}");
    for (kind, validator) in [("multi-pass", judging), ("[multi-pass, interactive]", &talking)] {
        for (passes, verdict) in [(2, "judge_error"), (3, "accepted")] {
            let settings = format!(
                "problem_format_version: 2025-09\ntype: {kind}\nlimits: {{validation_passes: {passes}}}"
            );
            let files = [("problem.yaml", &*settings), ("output_validator/run.sh", validator)];
            store(&gavel, &[["secret/1", "1\n", ""]], &files).await;
            assert_eq!(totals(&gavel, "read -r n; echo $((2 * n))").await[0], verdict, "{kind}");
        }
        assert_eq!(totals(&gavel, "read -r n; echo 2").await[0], "wrong_answer", "{kind}");
    }
}

#[tokio::test]
#[ignore = "needs a sandbox and Python"]
async fn a_packages_languages_files_and_limits_bind_its_solutions() {
    let gavel = setup(Deployment::Single, "bash python").start().await;
    let files = [
        ("problem.yaml", "languages: bash\nlimits: {code: 1, output: 1}"),
        ("include/default/word", "ok"),
    ];
    store(&gavel, &[["secret/1", "", "ok"]], &files).await;
    for (source, verdict) in [
        ("cat word".to_owned(), "accepted"),
        (format!("cat word {}", " ".repeat(1024)), "compile_error"),
        ("printf 'ok%600000s'".to_owned(), "accepted"),
        ("printf 'ok%600000s' | tee /dev/stderr".to_owned(), "output_limit_exceeded"),
    ] {
        assert_eq!(totals(&gavel, &source).await[0], verdict, "{source}");
    }
    let python = json!({ "language": "python", "source_code": "print('ok')", "problem": "p" });
    let refusal = gavel.post("/submissions", &python).await.expect(422);
    assert_eq!(
        refusal,
        json!({ "language": ["is not allowed in this problem, which takes bash"] })
    );

    let files = [
        ("problem.yaml", "validation: custom\nlimits: {validation_output: 1}"),
        ("output_validators/loud.sh", "printf %2000000s; exit 42"),
    ];
    store(&gavel, &[["secret/1", "", ""]], &files).await;
    assert_eq!(totals(&gavel, "true").await[0], "judge_error");
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_polygon_package_is_judged_by_its_checker_on_its_files() {
    let gavel = setup(Deployment::Single, "bash").start().await;
    let described = r#"<problem><judging input-file="in.txt" output-file="out.txt"><testset name="tests">
        <time-limit>10000</time-limit><memory-limit>268435456</memory-limit>
        <input-path-pattern>tests/%d</input-path-pattern><answer-path-pattern>tests/%d.a</answer-path-pattern>
        <tests><test group="1" points="100"/><test group="2" points="10"/></tests>
        <groups><group name="1" points-policy="each-test"/><group name="2" points-policy="complete-group">
        <dependencies><dependency group="1"/></dependencies></group></groups></testset></judging>
        <files><resources><file path="files/helper"/></resources></files>
        <assets><checker><source path="files/check.sh"/></checker></assets></problem>"#;
    let package = zip([
        ("problem.xml", described),
        ("files/check.sh", "source helper"),
        ("files/helper", r#"echo "points $(cat "$2")" >&2; exit 7"#),
        ("tests/1", "25"),
        ("tests/1.a", ""),
        ("tests/2", "1"),
        ("tests/2.a", ""),
    ]);
    put(&gavel, "p", package).await.expect(201);
    assert_eq!(totals(&gavel, "cp in.txt out.txt").await, json!(["accepted", 26, 110]));
    let printed = gavel.run(solving("p", "cat in.txt")).await;
    assert_eq!(each(&printed, "verdict"), json!(["wrong_answer", "skipped"]));
}
