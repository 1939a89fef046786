//! The main job: a program goes in, and its verdict comes out.

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::{Deployment, Gavel, Listener, Setup};
use crate::{bash, in_both_deployments, python, with};

in_both_deployments!(
    each_way_gives_the_verdict,
    extra_fields_appear_only_when_named,
    a_waiting_request_is_told_what_is_stored
);

fn adder(a: u32) -> Value {
    let case = json!({ "stdin": format!("{a} 2\n"), "expected_output": format!("{}\n", a + 2) });
    with(python("print(sum(map(int, input().split())))"), case)
}

#[track_caller]
fn assert_accepted(result: &Value, stdout: &str) {
    assert_eq!(result["status"], json!({ "id": 3, "description": "Accepted" }), "{result}");
    assert_eq!(result["stdout"], stdout);
}

async fn each_way_gives_the_verdict(deployment: Deployment) {
    let gavel = Setup::new(deployment).workers(2).start().await;

    let token = gavel.submit(adder(1)).await;
    assert_accepted(&gavel.result(&token).await, "3\n");

    assert_accepted(&gavel.post("/submissions?wait=true", &adder(2)).await.expect(201), "4\n");

    let batch = json!({ "submissions": Value::from_iter((0..20).map(adder)) });
    let created = gavel.post("/submissions/batch", &batch).await.expect(201);
    let tokens = Vec::from_iter((0..20).map(|item| created[item]["token"].as_str().unwrap()));
    let path = format!("/submissions/batch?wait=true&tokens={}", tokens.join(","));
    let found = gavel.get(&path).await.expect(200);
    for item in 0..20 {
        assert_accepted(&found["submissions"][item], &format!("{}\n", item + 2));
    }

    let listener = Listener::start().await;
    let token =
        gavel.submit(with(adder(3), json!({ "callback_url": listener.url("/done") }))).await;
    let callback = listener.wait_for(1).await.remove(0);
    assert_eq!(callback.first_line, "PUT /done HTTP/1.1");
    assert_accepted(&callback.json(), "NQo=\n");
    let fetched = gavel.get(&format!("/submissions/{token}?base64_encoded=true")).await;
    assert_eq!(callback.body, fetched.text.as_bytes());
}

async fn a_waiting_request_is_told_what_is_stored(deployment: Deployment) {
    let gavel = Setup::new(deployment).start().await;
    let input = json!({ "stdin": "in", "output_files": ["*.txt"] });
    let submission = with(bash("tee kept.txt; echo failed >&2; exit 3"), input);
    for fields in ["*", "started_at,verdict,language_version,artifacts,token"] {
        let path = format!("/submissions?wait=true&fields={fields}");
        let told = gavel.post(&path, &submission).await.expect(201);
        let path = format!("/submissions/{}?fields={fields}", told["token"].as_str().unwrap());
        assert_eq!(gavel.get(&path).await.expect(200), told);
    }
}

async fn extra_fields_appear_only_when_named(deployment: Deployment) {
    let gavel = Setup::new(deployment).start().await;
    let result = gavel.run(python("import platform; print(platform.python_version())")).await;
    let version = result["stdout"].as_str().unwrap().trim();
    assert_eq!(result["verdict"], "accepted");
    assert_eq!(result["language_version"], version);
    assert_eq!(result["language"]["name"], format!("Python ({version})"));
    let moments =
        ["created_at", "started_at", "finished_at"].map(|it| result[it].as_str().unwrap());
    assert!(moments.is_sorted(), "{moments:?}");

    let token = result["token"].as_str().unwrap();
    let star = gavel.get(&format!("/submissions/{token}?fields=*")).await.expect(200);
    assert_eq!(star.as_object().unwrap().len(), 35);

    let languages = gavel.get("/languages?fields=*").await.expect(200);
    let listed = languages.as_array().unwrap().iter().find(|it| it["id"] == 71).unwrap();
    assert_eq!((&listed["slug"], &listed["version"]), (&json!("python"), &json!(version)));
}

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn a_batch_answers_for_each_item_in_its_place() {
    let gavel = Gavel::start().await;
    let batch = json!({ "submissions": [bash(" "), bash("echo 1"), { "source_code": "x", "language_id": 1 }, bash("echo 3")] });
    let created = gavel.post("/submissions/batch", &batch).await.expect(201);
    assert_eq!(created[0], json!({ "source_code": ["can't be blank"] }));
    assert!(created[2]["language_id"][0].as_str().unwrap().contains("archived"));

    let tokens = [3, 1].map(|item| created[item]["token"].as_str().unwrap()).join(",");
    let path = "/submissions/batch?wait=true&fields=stdout&tokens=ignored";
    let found = gavel.with_header("tokens", &tokens).get(path).await.expect(200);
    assert_eq!(found, json!({ "submissions": [{ "stdout": "3\n" }, { "stdout": "1\n" }] }));

    let refused = gavel.post("/submissions/batch", &json!({ "submissions": [bash("")] })).await;
    assert_eq!(refused.expect(422), json!([{ "source_code": ["can't be blank"] }]));
}

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn many_blocking_calls_at_once_each_get_their_own_result() {
    let gavel = Gavel::start().await;
    let results = join_all((0..128).map(|n| gavel.run(python(&format!("print({n})"))))).await;
    for (n, result) in results.iter().enumerate() {
        assert_accepted(result, &format!("{n}\n"));
    }
}
