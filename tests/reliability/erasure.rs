//! Nothing in the data folder holds a run or a problem that has been deleted.

use std::process::Command;

use reqwest::Method;
use serde_json::json;

use crate::rig::*;
use crate::support::{Deployment, Gavel, Response, eventually};

const SECRET: &str = "a-secret-";

fn is_readable(gavel: &Gavel) -> bool {
    let data = gavel.setup.folder().join("data");
    Command::new("grep").args(["-rq", SECRET]).arg(data).status().unwrap().success()
}

async fn start() -> Gavel {
    let setup = with_short_lease(setup(Deployment::Single)).set("ENABLE_SUBMISSION_DELETE", "true");
    setup.set("AUTHZ_TOKEN", "setter").start().await
}

async fn as_setter(gavel: &Gavel, method: Method, path: &str, body: String) {
    let request = gavel.with_header("X-Auth-User", "setter").request(method, path);
    let reply = Response::of(request.body(body)).await.unwrap();
    assert!(reply.status < 300, "{}", reply.text);
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_run_that_is_deleted_or_not_kept_leaves_no_text() {
    let (gavel, source) = (start().await, format!("echo {SECRET}"));
    let token = tokens_in(&gavel.run(bash(&source)).await).remove(0);
    assert!(is_readable(&gavel));
    as_setter(&gavel, Method::DELETE, &format!("/submissions/{token}"), String::new()).await;
    assert!(!is_readable(&gavel));

    let piston = json!({ "language": "bash", "version": "*", "files": [{ "content": source }] });
    for (path, body) in [
        ("/submissions?wait=true", with(bash(&source), "store", false)),
        ("/run_code", json!({ "language": "bash", "code": source })),
        ("/api/v2/execute", piston),
    ] {
        assert!(gavel.post(path, &body).await.text.contains(SECRET), "{path}");
    }
    assert!(!is_readable(&gavel));
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_deleted_problem_leaves_the_store_and_the_cache() {
    let gavel = start().await;
    let case = json!({ "stdin": SECRET.repeat(10_000), "expected_output": "ok" });
    as_setter(&gavel, Method::PUT, "/problems/p", json!({ "test_cases": [case] }).to_string())
        .await;
    let submission = json!({ "language_id": BASH, "source_code": "echo ok", "problem": "p" });
    assert_eq!(gavel.run(submission).await["verdict"], "accepted");
    assert!(is_readable(&gavel));

    as_setter(&gavel, Method::DELETE, "/problems/p", String::new()).await;
    let file = gavel.setup.folder().join("data/gavel.db");
    on_sqlite(&file, "UPDATE problem_versions SET held_until = 0".to_owned()).await;
    eventually("the problem to be erased", async || (!is_readable(&gavel)).then_some(())).await;
}
