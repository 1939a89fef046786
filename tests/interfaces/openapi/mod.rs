//! `/openapi.json` against the server that it describes.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Client, Deployment, Gavel, Response, Setup, python_with};

const CHECKS: &str = "not_a_server_error,status_code_conformance,content_type_conformance,\
                      response_headers_conformance,response_schema_conformance";

/// With callbacks and networks off, nothing that is sent can make the server call out.
async fn start() -> (Gavel, Client) {
    let setup = Setup::new(Deployment::Single)
        .set("AUTHN_TOKEN", "caller")
        .set("AUTHZ_TOKEN", "admin")
        .set("ENABLE_SUBMISSION_DELETE", "true")
        .set("ENABLE_CALLBACKS", "false")
        .set("ALLOW_ENABLE_NETWORK", "false")
        .set("MAX_CPU_TIME_LIMIT", "7");
    let gavel = setup.start().await;
    let admin = gavel.with_header("X-Auth-Token", "caller").with_header("X-Auth-User", "admin");
    (gavel, admin)
}

fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

#[tokio::test]
async fn the_examples_work_and_the_limits_are_the_servers() {
    let (gavel, admin) = start().await;
    let stranger = Client::new(&format!("http://{}", gavel.address()));
    let document = stranger.get("/openapi.json").await.expect(200);
    every_example_works(&document, &admin).await;
    only_what_is_described_as_open_is(&document, &stranger).await;

    let attributes = &document["components"]["schemas"]["NewSubmission"]["properties"];
    assert_eq!(attributes["cpu_time_limit"]["maximum"], 7.0);
    assert_eq!(attributes.get("callback_url"), None);
    every_attribute_is_read_as_described(attributes, &admin).await;
    every_key_that_is_taken_is_described(&document["components"]["schemas"], &admin).await;
}

async fn every_example_works(document: &Value, admin: &Client) {
    let mut token = String::new();
    for (template, path) in members(&document["paths"]) {
        for (method, operation) in members(path) {
            let id = operation["operationId"].as_str().unwrap();
            assert!(operation["summary"].is_string() && operation["tags"][0].is_string(), "{id}");
            // The first is no plain request, and the others would install and remove.
            if matches!(id, "pistonConnect" | "pistonInstall" | "pistonRemove") {
                continue;
            }
            if template.contains("{token}") {
                let done = admin.run(json!({ "language": "bash", "source_code": ":" })).await;
                token = done["token"].as_str().unwrap().to_owned();
            }
            if matches!(id, "getStarter" | "getScores" | "rejudge") {
                let body = &document["paths"]["/problems/{id}"]["put"]["requestBody"]["content"];
                let problem = &body["application/json"]["examples"]["function"]["value"];
                let request = admin.request(Method::PUT, "/problems/greeting");
                request.body(problem.to_string()).send().await.unwrap();
            }
            let mut url = format!("{template}?");
            if template.starts_with("/tenants/{name}/") {
                admin.put("/tenants/physics", &json!({})).await;
                let key = admin.post("/tenants/physics/keys", &json!({})).await.expect(201);
                url = url.replace("{id}", key["id"].as_str().unwrap());
            }
            for parameter in operation["parameters"].as_array().into_iter().flatten() {
                let name = parameter["name"].as_str().unwrap();
                let example = match parameter.get("example") {
                    Some(_) if name.starts_with("token") => token.clone(),
                    Some(example) => example.to_string().replace('"', ""),
                    None => continue,
                };
                match parameter["in"] == "path" {
                    true => url = url.replace(&format!("{{{name}}}"), &example),
                    false => url += &format!("{name}={example}&"),
                }
            }
            let examples = &operation["requestBody"]["content"]["application/json"]["examples"];
            let mut bodies =
                Vec::from_iter(members(examples).map(|(_, it)| it["value"].to_string()));
            assert_eq!(bodies.is_empty(), operation.get("requestBody").is_none(), "{id}");
            bodies.resize(bodies.len().max(1), String::new());
            for body in bodies {
                let runs = body.contains("hello,") && !matches!(id, "createBatch" | "putProblem");
                let request = admin.request(method.to_uppercase().parse().unwrap(), &url);
                let request = request.header("content-type", "application/json").body(body);
                let reply = request.send().await.unwrap();
                let (status, text) = (reply.status(), reply.text().await.unwrap());
                assert!(status.is_success(), "{id}: {status} {text}");
                assert!(!runs || text.contains(r"hello, world\n"), "{id}: {text}");
                if let Some((_, rest)) = text.split_once(r#""token":""#) {
                    token = rest[..36].to_owned();
                }
            }
        }
    }
}

async fn only_what_is_described_as_open_is(document: &Value, stranger: &Client) {
    let caller = stranger.with_header("X-Auth-Token", "caller");
    for (template, path) in members(&document["paths"]) {
        for (method, operation) in members(path) {
            let method: Method = method.to_uppercase().parse().unwrap();
            let url = template.replace(['{', '}'], "");
            for (client, scheme, refusal) in
                [(stranger, "authentication", 401), (&caller, "authorization", 403)]
            {
                let status = client.request(method.clone(), &url).send().await.unwrap().status();
                let is_needed = operation["security"][0].get(scheme).is_some();
                assert_eq!(status == refusal, is_needed, "{method} {template}: {status}");
            }
        }
    }
}

async fn submit_with(admin: &Client, name: &str, value: Value) -> Response {
    admin
        .post("/submissions", &json!({ "language": "bash", "source_code": ":", name: value }))
        .await
}

async fn every_attribute_is_read_as_described(attributes: &Value, admin: &Client) {
    for (name, schema) in members(attributes) {
        let wrong = if schema["type"] == "string" { json!(true) } else { json!("nonsense") };
        let mut refused = vec![wrong];
        for (bound, step) in [("minimum", -1.0), ("maximum", 1.0)] {
            if let Some(edge) = schema[bound].as_f64().filter(|_| schema.get("maximum").is_some()) {
                submit_with(admin, name, edge.into()).await.expect(201);
                refused.push((edge + step).into());
            }
        }
        for value in refused {
            let complaints = submit_with(admin, name, value).await.expect(422);
            assert!(complaints.get(name).is_some(), "{name}: {complaints}");
        }
    }
}

/// The complaint about an unknown key lists the known ones.
async fn every_key_that_is_taken_is_described(schemas: &Value, admin: &Client) {
    for (schema, name, value) in [
        ("TestCase", "test_cases", json!([{ "?": 1 }])),
        ("FunctionCase", "test_cases", json!([{ "arguments": [], "?": 1 }])),
        ("ClassCase", "test_cases", json!([{ "calls": [], "?": 1 }])),
        ("Function", "function", json!({ "?": 1 })),
        ("Class", "function", json!({ "class": "A", "?": 1 })),
        ("JsonChecker", "checker", json!({ "type": "json", "?": 1 })),
        ("File", "files", json!([{ "?": 1 }])),
        ("Interactor", "interactor", json!({ "?": 1 })),
        ("TokensChecker", "checker", json!({ "type": "tokens", "?": 1 })),
        ("ProgramChecker", "checker", json!({ "type": "program", "?": 1 })),
    ] {
        let complaints = submit_with(admin, name, value).await.expect(422);
        let (_, keys) = complaints[name][0].as_str().unwrap().split_once("the keys are ").unwrap();
        let mut taken = Vec::from_iter(keys.split(", "));
        let mut described = Vec::from_iter(members(&schemas[schema]["properties"]).map(|it| it.0));
        taken.sort_unstable();
        described.sort_unstable();
        assert_eq!(taken, described);
    }
}

fn beside_this(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("interfaces/openapi").join(name)
}

/// Nothing can be installed: `hooks.py` gives every order for a package a name that none has.
///
/// `GAVEL_TEST_FUZZ` replaces the arguments that keep the run short and repeatable.
#[tokio::test]
#[ignore = "needs Python and PyPI"]
async fn schemathesis_finds_no_server_error_and_no_reply_that_breaks_the_description() {
    let python = python_with("schemathesis", &beside_this("requirements.txt"));
    let (gavel, _) = start().await;
    let effort = env::var("GAVEL_TEST_FUZZ");
    let effort =
        effort.as_deref().unwrap_or("--phases=examples,fuzzing --max-examples=10 --seed=1");
    let mut command = Command::new(python.with_file_name("schemathesis"));
    command
        .args(["run", &format!("http://{}/openapi.json", gavel.address()), "--checks", CHECKS])
        .args(["--header", "X-Auth-Token: caller", "--header", "X-Auth-User: admin"])
        .args(["--suppress-health-check=all", "--request-timeout=180", "--no-shrink"])
        .args(effort.split(' '))
        .env("SCHEMATHESIS_HOOKS", beside_this("hooks.py"))
        .env("PYTHONPYCACHEPREFIX", python.with_file_name("compiled"))
        .env("NO_PROXY", "127.0.0.1")
        .current_dir(gavel.setup.folder());
    let output = command.output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{said}");
    println!("{said}");
}
