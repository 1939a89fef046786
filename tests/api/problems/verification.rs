//! What a worker finds out about a problem after its upload.

use serde_json::json;

use super::{DOUBLE, doubling, put, setup, solving, zip};
use crate::support::Deployment;
use crate::{bash, in_both_deployments, with};

in_both_deployments!(a_submission_waits_for_the_time_limit_that_the_solutions_give);

async fn a_submission_waits_for_the_time_limit_that_the_solutions_give(deployment: Deployment) {
    let gavel = setup(deployment, "bash").set("COUNT", "1").set("MAX_WALL_TIME_LIMIT", "600");
    let gavel = gavel.start().await;
    let package = |limits: &str, solution: &str| {
        zip([
            ("problem.yaml", &*format!("problem_format_version: 2025-09\nlimits: {limits}")),
            ("data/secret/1.in", "4\n"),
            ("data/secret/1.ans", "8\n"),
            ("submissions/accepted/double.sh", solution),
        ])
    };
    // The only slot is taken, so that the verification cannot end before the submission is in.
    let blocker = gavel.submit(with(bash("sleep 600"), json!({ "wall_time_limit": 600 }))).await;
    gavel.wait_for_status(&blocker, 2).await;
    let stored = put(&gavel, "p", package("{time_resolution: 7}", DOUBLE)).await.expect(201);
    assert_eq!(json!([stored["state"], stored["cpu_time_limit"]]), json!(["verifying", null]));
    let early = gavel.submit(solving("p", DOUBLE)).await;
    gavel.post(&format!("/submissions/{blocker}/cancel"), &json!({})).await;
    let result = gavel.result(&early).await;
    let found = json!([result["verdict"], result["cpu_time_limit"], result["wall_time_limit"]]);
    assert_eq!(found, json!(["accepted", "7.0", "15.0"]));

    let given = "p?wait=true&cpu_time_limit=9";
    for (id, limits, solution, limit, warnings) in [
        ("p?wait=true", "{time_resolution: 8}", DOUBLE, "8.0", 0),
        ("p?wait=true", "{time_resolution: 8}", "echo 1", "5.0", 2),
        (given, "{}", DOUBLE, "9.0", 0),
        (given, "{time_limit: 6}", DOUBLE, "6.0", 0),
    ] {
        let stored = put(&gavel, id, package(limits, solution)).await.expect(200);
        assert_eq!(json!([stored["state"], stored["cpu_time_limit"]]), json!(["ready", limit]));
        assert_eq!(stored["warnings"].as_array().unwrap().len(), warnings, "{stored}");
    }
}

#[tokio::test]
#[ignore = "needs a sandbox and gcc"]
async fn only_its_owner_is_told_why_a_problem_is_broken_or_in_doubt() {
    let gavel = setup(Deployment::Single, "bash c").start().await;
    let checker = json!({ "type": "program", "protocol": "icpc", "language": "c", "source_code": "a secret" });
    let problem = json!({ "test_cases": doubling([1]), "checker": checker });
    let stored = put(&gavel, "p?wait=true", problem.to_string()).await.expect(201);
    assert_eq!(stored["state"], "broken");
    assert!(stored["state_message"].as_str().unwrap().contains("a secret"), "{stored}");
    let message = "The checker does not compile";
    assert_eq!(gavel.get("/problems/p").await.expect(200)["state_message"], message);
    let result = gavel.run(solving("p", DOUBLE)).await;
    assert_eq!(json!([result["verdict"], result["message"]]), json!(["judge_error", message]));

    let wrong = |source| with(bash(source), json!({ "verdict": "wrong_answer" }));
    let solutions = [bash(DOUBLE), wrong("echo 0"), wrong("echo 2")];
    let problem =
        json!({ "test_cases": doubling([1]), "cpu_time_limit": 9, "solutions": solutions });
    let stored = put(&gavel, "p?wait=true", problem.to_string()).await.expect(200);
    let warning = "A solution does not do as it is said to";
    assert_eq!(stored["warnings"], json!([format!("{warning}: solutions[2]: accepted")]));
    assert_eq!(gavel.get("/problems/p").await.expect(200)["warnings"], json!([warning]));
}

#[tokio::test]
#[ignore = "needs a sandbox and Node.js"]
async fn a_suites_tests_are_those_that_its_accepted_solution_passes() {
    let gavel = setup(Deployment::Single, "javascript").start().await;
    let tests = "const { test } = require('node:test'), assert = require('node:assert');
        const { two } = require('./two.js');
        test('is two', () => assert.equal(two, 2));
        test('is three', () => assert.equal(two, 3));
        test.skip('is later', () => {});";
    let files = json!([{ "name": "two.test.js", "content": tests }]);
    let suite = json!({ "framework": "node", "solution_file": "two.js", "files": files });
    let giving = |value: u32| json!({ "language": "javascript", "source_code": format!("exports.two = {value}") });
    let problem =
        |value| json!({ "test_suite": suite, "cpu_time_limit": 20, "solutions": [giving(value)] });

    let stored = put(&gavel, "p?wait=true", problem(2).to_string()).await.expect(201);
    assert_eq!(json!([stored["state"], stored["tests_total"]]), json!(["ready", 1]), "{stored}");
    for (value, verdict) in [(2, "accepted"), (3, "wrong_answer")] {
        assert_eq!(
            gavel.run(with(giving(value), json!({ "problem": "p" }))).await["verdict"],
            verdict
        );
    }
    assert_eq!(
        put(&gavel, "p?wait=true", problem(4).to_string()).await.expect(200)["state"],
        "broken"
    );
}
