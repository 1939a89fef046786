//! `/api/v2/packages`.

use reqwest::Method;

use super::*;
use crate::support::Response;

const PACKAGES: &str = "/api/v2/packages";

async fn change(server: &Client, method: Method, name: &str, selector: &str) -> (u16, Value) {
    let package = json!({ "language": name, "version": selector }).to_string();
    let request = server.request(method, PACKAGES).header("X-Auth-User", "admin").body(package);
    let response = Response::of(request).await.unwrap();
    (response.status, response.expect(response.status))
}

fn refusal(status: u16, message: &str) -> (u16, Value) {
    (status, json!({ "message": message }))
}

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn packages_are_listed_and_refused_in_pistons_words() {
    let gavel = setup(Deployment::Single, "bash").set("AUTHZ_TOKEN", "admin").start().await;
    let version = execute(&gavel, bash("")).await["version"].take();
    let listed = gavel.get(PACKAGES).await.expect(200);
    for (name, version, installed) in [("bash", version, true), ("node", json!("*"), false)] {
        let package =
            json!({ "language": name, "language_version": version, "installed": installed });
        assert!(listed.as_array().unwrap().contains(&package), "{listed}");
    }

    let stranger = gavel.post(PACKAGES, &json!({ "language": "node", "version": "*" })).await;
    assert!(stranger.expect(403)["message"].as_str().unwrap().contains("X-Auth-User"));
    for (method, name, selector, expected) in [
        (Method::POST, "none", "*", refusal(404, "Requested package none-* does not exist")),
        (
            Method::POST,
            "node",
            "--help",
            refusal(404, "Requested package node---help does not exist"),
        ),
        (Method::POST, "node", "", refusal(400, "version is required as a string")),
        (Method::POST, "sh", "*", refusal(500, "Already installed")),
        (Method::DELETE, "node", "20", refusal(500, "node-20 is not installed")),
    ] {
        assert_eq!(change(&gavel, method, name, selector).await, expected);
    }
}
