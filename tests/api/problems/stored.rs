use reqwest::Method;
use serde_json::json;

use super::{DOUBLE, delete, doubling, each, keys, put, setup, solving, zip};
use crate::support::{Deployment, Response};
use crate::{bash, in_both_deployments, with, without_worker};

in_both_deployments!(a_submission_is_judged_against_the_version_it_was_accepted_under);

async fn a_submission_is_judged_against_the_version_it_was_accepted_under(deployment: Deployment) {
    let gavel = setup(deployment, "bash").set("COUNT", "1").set("MAX_WALL_TIME_LIMIT", "600");
    let gavel = gavel.start().await;
    let blocker = gavel.submit(with(bash("sleep 600"), json!({ "wall_time_limit": 600 }))).await;
    let first = put(&gavel, "p", json!({ "test_cases": doubling(1..3) }).to_string()).await;
    let under_first = gavel.submit(solving("p", DOUBLE)).await;
    let package = zip([
        ("p/problem.yaml", "name: Double\nlimits:\n  memory: 1024\n"),
        ("p/data/sample/1.in", "1\n"),
        ("p/data/sample/1.ans", "2\n"),
        ("p/data/secret/1.in", "5\n"),
        ("p/data/secret/1.ans", "11\n"),
    ]);
    let second = put(&gavel, "p", package).await.expect(200);
    assert_ne!(first.expect(201)["version"], second["version"]);
    assert_eq!(gavel.get("/problems/p").await.expect(200), second);
    let under_second = gavel.submit(solving("p", DOUBLE)).await;
    assert_eq!(delete(&gavel, "p").await.expect(200), second);
    assert_eq!(gavel.get("/problems/p").await.error(404), "no problem has this id");

    gavel.post(&format!("/submissions/{blocker}/cancel"), &json!({})).await;
    let result = gavel.result(&under_first).await;
    assert_eq!(each(&result, "verdict"), json!(["accepted", "accepted"]));
    let result = gavel.result(&under_second).await;
    assert_eq!(each(&result, "verdict"), json!(["accepted", "wrong_answer"]));
    assert_eq!(each(&result, "stdout"), json!(["2\n", null]));
    assert_eq!(result["memory_limit"], 1024 * 1024);
}

#[tokio::test]
async fn a_problems_limits_can_only_be_lowered() {
    let gavel = without_worker().set("AUTHZ_TOKEN", "setter").start_cold().await;
    let problem = json!({ "test_cases": [{}], "cpu_time_limit": 30, "memory_limit": 1_000_000 });
    put(&gavel, "p", problem.to_string()).await.expect(201);
    let limits = async |asked| {
        let token = gavel.submit(with(solving("p", "echo"), asked)).await;
        let found = gavel.wait_for_status(&token, 1).await;
        json!([found["cpu_time_limit"], found["wall_time_limit"], found["memory_limit"]])
    };
    assert_eq!(limits(json!({ "cpu_time_limit": 0 })).await, json!(["30.0", "61.0", 1_000_000]));
    let lower = json!({ "cpu_time_limit": 20, "memory_limit": 900_000 });
    assert_eq!(limits(lower).await, json!(["20.0", "61.0", 900_000]));

    for (name, value, complaint) in [
        ("cpu_time_limit", json!(31), "must be less than or equal to 30.0"),
        ("memory_limit", json!(1_000_001), "must be less than or equal to 1000000"),
        ("stdin", json!("1"), "can't be used together with problem"),
        ("test_cases", json!([{}]), "can't be used together with problem"),
        ("checker", json!({ "type": "exact" }), "can't be used together with problem"),
        ("output_files", json!(["*"]), "can't be used together with problem"),
        (
            "enable_per_process_and_thread_time_limit",
            json!(true),
            "can't be enabled together with problem",
        ),
    ] {
        let refused =
            gavel.post("/submissions", &with(solving("p", "echo"), json!({ name: value }))).await;
        assert_eq!(refused.expect(422), json!({ name: [complaint] }));
    }
}

#[tokio::test]
async fn a_bad_upload_is_refused_with_its_cause_and_changes_nothing() {
    let gavel = without_worker().set("AUTHZ_TOKEN", "setter");
    let gavel =
        gavel.set("MAX_REQUEST_SIZE", "64").set("MAX_PROBLEM_SIZE", "256").start_cold().await;
    let of_sizes = |sizes: &[usize]| {
        let cases: Vec<_> =
            sizes.iter().map(|kb| json!({ "stdin": "x".repeat(kb << 10) })).collect();
        json!({ "test_cases": cases })
    };
    let stored = put(&gavel, "p", of_sizes(&[40, 40, 41]).to_string()).await.expect(201);
    assert_eq!((&stored["size"], &stored["tests_hidden"]), (&json!(81 << 10), &json!(3)));

    let one_case = |more| with(of_sizes(&[0]), more);
    for (problem, name, cause) in [
        (of_sizes(&[100]), "problem", "MAX_REQUEST_SIZE"),
        (of_sizes(&[]), "test_cases", "can't be empty"),
        (of_sizes(&[0; 1001]), "test_cases", "maximum is 1000"),
        (json!({ "test_cases": [{}, { "input": "" }] }), "test_cases", "at index 1"),
        (one_case(json!({ "time_limit": 1 })), "problem", "unknown key \"time_limit\""),
        (one_case(json!({ "memory_limit": 3e6 })), "memory_limit", "MAX_PROBLEM_MEMORY_LIMIT"),
        (one_case(json!({ "checker": {} })), "checker", "type can't be blank"),
    ] {
        let refused = put(&gavel, "p", problem.to_string()).await.expect(422);
        assert!(refused[name][0].as_str().is_some_and(|it| it.contains(cause)), "{refused}");
    }
    assert!(put(&gavel, "p", "nonsense").await.error(400).contains("neither a zip nor"));
    assert_eq!(keys(&put(&gavel, "p", zip([("README", "")])).await.expect(422)), ["package"]);
    assert_eq!(keys(&put(&gavel, "a%20b", "{}").await.expect(422)), ["id"]);
    let too_large = put(&gavel, "p", of_sizes(&[60; 5]).to_string()).await;
    assert!(too_large.error(413).contains("MAX_PROBLEM_SIZE"));
    for method in [Method::PUT, Method::DELETE] {
        let request = gavel.request(method, "/problems/p").body(of_sizes(&[0]).to_string());
        assert!(Response::of(request).await.unwrap().error(403).contains("X-Auth-User"));
    }
    assert_eq!(gavel.get("/problems/p").await.expect(200), stored);
    assert_eq!(gavel.setup.folder().join("data/uploads").read_dir().unwrap().count(), 0);
}
