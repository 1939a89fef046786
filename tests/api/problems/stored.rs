use reqwest::Method;
use serde_json::{Value, json};

use super::{DOUBLE, delete, doubling, each, keys, put, setup, solving, zip};
use crate::support::{Client, Deployment, Response};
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
    let problem =
        json!({ "test_cases": doubling([1]), "cpu_time_limit": 30, "memory_limit": 1_000_000 });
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
async fn the_default_is_the_ceiling_of_a_limit_that_a_problem_does_not_set() {
    let gavel = without_worker().set("AUTHZ_TOKEN", "setter").start_cold().await;
    let setter = gavel.with_header("X-Auth-User", "setter");
    put(&gavel, "p", json!({ "test_cases": doubling([1]) }).to_string()).await.expect(201);
    let given = async |client: &Client, name: &str, value: Value| {
        let token = client.submit(with(solving("p", "echo"), json!({ name: value }))).await;
        gavel.wait_for_status(&token, 1).await
    };
    for (name, default, more) in [
        ("cpu_time_limit", json!("5.0"), json!("5.5")),
        ("cpu_extra_time", json!("1.0"), json!("1.5")),
        ("wall_time_limit", json!("10.0"), json!("11.0")),
        ("memory_limit", json!(128_000), json!(128_001)),
        ("stack_limit", json!(128_000), json!(128_001)),
        ("max_processes_and_or_threads", json!(60), json!(61)),
        ("max_file_size", json!(1024), json!(1025)),
        ("enable_per_process_and_thread_time_limit", json!(false), json!(true)),
        ("enable_per_process_and_thread_memory_limit", json!(false), json!(true)),
    ] {
        let asking = with(solving("p", "echo"), json!({ name: more }));
        assert_eq!(keys(&gavel.post("/submissions", &asking).await.expect(422)), [name]);
        let batch = gavel.post("/submissions/batch", &json!({ "submissions": [asking] })).await;
        assert_eq!(keys(&batch.expect(422)[0]), [name]);
        assert_eq!(given(&gavel, name, default.clone()).await[name], default);
        assert_eq!(given(&gavel, name, Value::Null).await[name], default);
        assert_eq!(given(&setter, name, more.clone()).await[name], more);
    }
    assert_eq!(given(&gavel, "cpu_time_limit", json!(0)).await["cpu_time_limit"], "5.0");
    assert_eq!(given(&setter, "cpu_time_limit", json!(0)).await["cpu_time_limit"], "15.0");
    assert_eq!(given(&setter, "memory_limit", json!(400_000)).await["stack_limit"], 400_000);

    let timed =
        json!({ "test_cases": doubling([1]), "cpu_time_limit": 1, "memory_limit": 262_144 });
    put(&gavel, "p", timed.to_string()).await.expect(200);
    assert_eq!(given(&gavel, "stack_limit", json!(0)).await["stack_limit"], 262_144);
    for (client, name, value) in [
        (&gavel.client, "wall_time_limit", json!(4)),
        (&setter, "cpu_time_limit", json!(2)),
        (&setter, "enable_per_process_and_thread_memory_limit", json!(true)),
    ] {
        let asking = with(solving("p", "echo"), json!({ name: value }));
        assert_eq!(keys(&client.post("/submissions", &asking).await.expect(422)), [name]);
    }
}

#[tokio::test]
async fn tests_that_would_pass_or_fail_every_program_are_refused() {
    let gavel = without_worker().set("AUTHZ_TOKEN", "setter").start_cold().await;
    for name in ["problem", "test_cases", "checker", "interactor"] {
        for blank in [json!(""), json!(" \n"), json!([]), json!({}), json!(false), json!(0)] {
            let refused =
                gavel.post("/submissions", &with(bash("echo"), json!({ name: blank }))).await;
            assert_eq!(keys(&refused.expect(422)), [name], "{blank}");
        }
        let refused = gavel.post(&format!("/submissions?{name}="), &bash("echo")).await;
        assert_eq!(refused.expect(422), json!({ name: ["can't be blank"] }));
    }

    // The texts are in Base64: "7" in UTF-8 with a mark, and in UTF-16 of either order.
    for (case, cause) in [
        (json!({ "stdin": "Nw==" }), "needs an expected_output"),
        (
            json!({ "stdin": "77u/Nw==", "expected_output": "" }),
            "stdin begins with a byte order mark",
        ),
        (json!({ "stdin": "//43AA==", "expected_output": "" }), "stdin is in UTF-16"),
        (json!({ "expected_output": "/v8ANw==" }), "expected_output is in UTF-16"),
    ] {
        let problem = json!({ "test_cases": [{ "expected_output": "" }, case] }).to_string();
        let refused = put(&gavel, "p?base64_encoded=true", problem).await.expect(422);
        let complaint = refused["test_cases"][0].as_str().unwrap();
        assert!(complaint.starts_with(&format!("at index 1: {cause}")), "{complaint}");
    }
    for (name, content, cause) in [
        ("data/secret/2.ans", &b"7"[..], "has no .in file beside it"),
        ("data/secret/1.in", b"\xef\xbb\xbf7", "begins with a byte order mark"),
        ("data/secret/1.in", b"\xff\xfe7\0", "is in UTF-16"),
        ("data/secret/1.ans", b"\xfe\xff\x007", "is in UTF-16"),
    ] {
        let others = ["data/secret/1.in", "data/secret/1.ans"].into_iter().filter(|it| *it != name);
        let package = zip(others.map(|it| (it, &b"7"[..])).chain([(name, content)]));
        let refused = put(&gavel, "p", package).await.expect(422);
        let complaint = refused["package"][0].as_str().unwrap();
        assert!(complaint.starts_with(&format!("has {name:?}, which {cause}")), "{complaint}");
    }
}

#[tokio::test]
async fn a_bad_upload_is_refused_with_its_cause_and_changes_nothing() {
    let gavel = without_worker().set("AUTHZ_TOKEN", "setter");
    let gavel =
        gavel.set("MAX_REQUEST_SIZE", "64").set("MAX_PROBLEM_SIZE", "256").start_cold().await;
    let of_sizes = |sizes: &[usize]| {
        let cases: Vec<_> = sizes
            .iter()
            .map(|kb| json!({ "stdin": "x".repeat(kb << 10), "expected_output": "" }))
            .collect();
        json!({ "test_cases": cases })
    };
    let stored = put(&gavel, "p", of_sizes(&[40, 40, 41]).to_string()).await.expect(201);
    assert_eq!((&stored["size"], &stored["tests_hidden"]), (&json!(81 << 10), &json!(3)));

    let one_case = |more| with(of_sizes(&[0]), more);
    for (problem, name, cause) in [
        (of_sizes(&[100]), "problem", "MAX_REQUEST_SIZE"),
        (of_sizes(&[]), "test_cases", "can't be empty"),
        (json!({ "test_cases": vec![json!({}); 10_001] }), "test_cases", "maximum is 10000"),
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
