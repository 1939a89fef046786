//! Who is let in, and as what. Nothing here runs code.

use serde_json::{Value, json};

use super::{holding, new_key, new_tenant, operator, setup};
use crate::support::{Client, Deployment, Gavel, eventually};
use crate::{bash, with};

async fn until_status(client: &Client, status: u16) {
    let has_it = async || (client.get("/about").await.status == status).then_some(());
    eventually(&format!("a reply with status {status}"), has_it).await;
}

/// What a command prints, or its complaint.
fn command(gavel: &Gavel, line: &str) -> Result<Value, String> {
    let arguments = Vec::from_iter(line.split(' '));
    let output = gavel.setup.launch("gavel", &arguments).command().output().unwrap();
    match output.status.success() {
        true => Ok(serde_json::from_slice(&output.stdout).unwrap()),
        false => Err(String::from_utf8(output.stderr).unwrap()),
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL and Redis"]
async fn a_key_holds_on_every_server_from_its_making_to_its_revocation() {
    let gavel = setup(Deployment::Split).workers(0).start_cold().await;
    let (_process, second) = gavel.another_server().await;
    operator(&gavel).put("/tenants/a", &json!({})).await.expect(201);
    second.get("/about").await.expect(200);

    let key = new_key(&gavel, "a", "submit").await;
    gavel.get("/about").await.error(401);
    holding(&second, &key).submit(bash("echo")).await;
    second.get("/about").await.error(401);
    let listed = operator(&second).get("/tenants/a/keys").await.expect(200);
    let known = json!({ "id": key["id"], "role": "submit", "created_at": key["created_at"] });
    assert_eq!(listed, json!({ "keys": [known] }));

    let path = format!("/tenants/a/keys/{}", key["id"].as_str().unwrap());
    assert_eq!(operator(&gavel).delete(&path).await.expect(200), known);
    holding(&gavel, &key).get("/about").await.error(401);
    until_status(&holding(&second, &key), 401).await;
    second.get("/about").await.error(401);
    operator(&holding(&second, &key)).get("/about").await.error(401);
    assert!(!gavel.server.log().contains(key["key"].as_str().unwrap()));
}

#[tokio::test]
async fn a_tenants_key_is_never_passed_over_for_the_default_tenant() {
    let setup = setup(Deployment::Single).set("COUNT", "0").set("AUTHN_TOKEN", "gavel_shared");
    let gavel = setup.start_cold().await;
    let shared = gavel.with_header("X-Auth-Token", "gavel_shared");
    operator(&shared).put("/tenants/a", &json!({})).await.expect(201);
    let key = new_key(&shared, "a", "manage").await;
    let text = key["key"].as_str().unwrap();

    shared.with_header("X-Auth-User", text).submit(bash("echo")).await;
    shared.submit(with(bash("echo"), json!({ "X-Auth-User": text }))).await;
    let mistyped = shared.with_header("X-Auth-User", &text[..text.len() - 1]);
    mistyped.post("/submissions", &bash("echo")).await.error(401);
    for (client, count) in [(holding(&gavel, &key), 2), (operator(&shared), 0)] {
        assert_eq!(client.get("/submissions").await.expect(200)["meta"]["total_count"], count);
    }
}

#[tokio::test]
async fn a_submit_key_is_not_told_its_tenants_bytes() {
    let gavel = setup(Deployment::Single).set("COUNT", "0").start_cold().await;
    operator(&gavel).put("/tenants/a", &json!({})).await.expect(201);
    let student = holding(&gavel, &new_key(&gavel, "a", "submit").await);
    let teacher = holding(&gavel, &new_key(&gavel, "a", "manage").await);
    student.submit(bash("echo")).await;
    let size = async |client: &Client| {
        client.get("/statistics").await.expect(200)["database"]["size_in_bytes"].as_u64().unwrap()
    };
    assert!(size(&teacher).await > 0);
    assert_eq!(size(&student).await, 0);
}

#[tokio::test]
async fn the_command_line_does_the_same_under_a_running_server() {
    let gavel = setup(Deployment::Single).set("COUNT", "0").start_cold().await;
    assert!(command(&gavel, "keys create a").unwrap_err().contains("gavel tenants set a"));
    command(&gavel, "tenants set a --max-unfinished 5 --retention-days 1.5").unwrap();
    let set =
        command(&gavel, "tenants set a --max-unfinished none --requests-per-minute 900").unwrap();
    let shown = operator(&gavel).get("/tenants/a").await.expect(200);
    for tenant in [set, shown] {
        let settings = ["max_unfinished", "retention_days", "requests_per_minute"];
        assert_eq!(json!(settings.map(|name| &tenant[name])), json!([null, 1.5, 900]));
    }
    assert!(
        command(&gavel, "tenants set a --retention-days 0")
            .unwrap_err()
            .contains("--retention-days must")
    );

    let key = command(&gavel, "keys create a --role manage").unwrap();
    holding(&gavel, &key).get("/problems").await.expect(200);
    gavel.get("/about").await.error(401);
    assert!(command(&gavel, "keys reopen").unwrap_err().contains("revoked first"));
    command(&gavel, &format!("keys revoke a {}", key["id"].as_str().unwrap())).unwrap();
    until_status(&holding(&gavel, &key), 401).await;
    command(&gavel, "keys reopen").unwrap();
    until_status(&gavel, 200).await;
    holding(&gavel, &key).get("/about").await.error(401);

    command(&gavel, "tenants delete a").unwrap();
    assert_eq!(command(&gavel, "tenants list").unwrap()["tenants"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn the_operators_tokens_work_as_before_and_belong_to_the_default_tenant() {
    let gavel =
        setup(Deployment::Single).set("COUNT", "0").set("AUTHN_TOKEN", "caller").start_cold().await;
    let caller = gavel.with_header("X-Auth-Token", "caller");
    let token = caller.submit(bash("echo")).await;
    let other = new_tenant(&caller, "a", json!({})).await;
    let [submitter, manager] =
        [new_key(&caller, "default", "submit").await, new_key(&caller, "default", "manage").await];
    let manager = manager["key"].as_str().unwrap();
    let one = format!("/submissions/{token}");
    let paths = [&one, "/submissions", "/metrics", "/tenants"];
    for (who, client, expected) in [
        ("nobody", gavel.client.clone(), [401; 4]),
        ("AUTHZ_TOKEN alone", operator(&gavel), [401; 4]),
        ("AUTHN_TOKEN", caller.clone(), [200, 403, 200, 403]),
        ("both", operator(&caller), [200; 4]),
        ("a submit key", holding(&gavel, &submitter), [200, 403, 403, 403]),
        (
            "a manage key",
            gavel.with_header("Authorization", &format!("Bearer {manager}")),
            [200, 200, 403, 403],
        ),
        (
            "a manage key that authorizes",
            caller.with_header("X-Auth-User", manager),
            [200, 200, 403, 403],
        ),
        ("the operator in another tenant", operator(&other), [404, 200, 200, 200]),
    ] {
        for (path, status) in paths.into_iter().zip(expected) {
            assert_eq!(client.get(path).await.status, status, "{who} at {path}");
        }
    }
}

#[tokio::test]
async fn what_is_wrong_with_a_tenant_is_said_and_nothing_is_changed() {
    let gavel = setup(Deployment::Single).set("COUNT", "0").start_cold().await;
    let operator = operator(&gavel);
    operator.put("/tenants/a", &json!({ "max_unfinished": 7 })).await.expect(201);
    for (body, name, complaint) in [
        (json!({ "max_unfinshed": 1 }), "tenant", "unknown key"),
        (json!([]), "tenant", "must be an object"),
        (json!({ "max_unfinished": 0 }), "max_unfinished", "from 1 to"),
        (json!({ "requests_per_minute": 1.5 }), "requests_per_minute", "whole number"),
        (json!({ "cpu_seconds_per_day": "much" }), "cpu_seconds_per_day", "not a number"),
        (json!({ "retention_days": 0 }), "retention_days", "from 0.00001 to"),
        (json!({ "allow_private_callbacks": [] }), "allow_private_callbacks", "array"),
    ] {
        let said = operator.put("/tenants/a", &body).await.expect(422);
        assert!(said[name][0].as_str().is_some_and(|it| it.contains(complaint)), "{said}");
    }
    assert!(operator.put("/tenants/-a", &json!({})).await.expect(422)["name"].is_array());
    assert!(
        operator.post("/tenants/a/keys", &json!({ "role": "own" })).await.expect(422)["role"]
            .is_array()
    );
    operator.post("/tenants/b/keys", &json!({})).await.error(404);
    operator.delete("/tenants/a/keys/%00").await.error(404);
    operator.delete("/tenants/default").await.error(400);
    assert_eq!(operator.get("/tenants/a").await.expect(200)["max_unfinished"], 7);
    gavel.get("/about").await.expect(200);
}
