//! One tenant's key against another's data, on every route.
//!
//! The requests are made from `/openapi.json` and the router's own list, so a new route is walked too.
//! A parameter of a path that is not known here fails the test, until it is given the owner's value.

use std::collections::BTreeMap;

use reqwest::Method;
use serde_json::{Value, json};
use tokio::task::JoinHandle;

use super::{holding, new_key, new_tenant, operator, setup, solving};
use crate::support::{Client, Deployment, Response, Socket, eventually, init};
use crate::{bash, in_both_deployments};

in_both_deployments!(nothing_of_another_tenant_shows_or_changes);

/// Every text of the owner's has this in it, and the intruder never sends it.
const SECRET: &str = "classified";
const OWNER: &str = "physics";
const PROBLEM: &str = "exam";
/// This route serves only files that are built into the program.
const ASSETS: &str = "/pages/{asset:.+}";
/// These members of a reply follow the clock.
const TIMES: [&str; 4] = ["created_at", "cached_until", "last_30_days", "date"];

struct Route {
    method: Method,
    template: String,
    operation: Value,
}

/// A tenant that has one of everything.
struct Owner {
    client: Client,
    key: Value,
    finished: String,
    running: String,
    live: Socket,
    mcp_call: JoinHandle<Response>,
}

async fn nothing_of_another_tenant_shows_or_changes(deployment: Deployment) {
    let setup = setup(deployment).set("COUNT", "3").set("ENABLE_SUBMISSION_DELETE", "true");
    let gavel = setup.start().await;
    let intruder_key = new_key(&gavel, "default", "manage").await;
    let intruders =
        [new_tenant(&gavel, "history", json!({})).await, holding(&gavel, &intruder_key)];
    let routes = routes(&gavel).await;

    let mut before = Vec::new();
    for intruder in &intruders {
        before.push(all_that_shows(intruder, &routes).await);
    }
    let mut owner = Owner::new(&gavel).await;
    let owned = owner.everything(&gavel).await;
    // The owner fills the cache of the statistics, which the others must not be served from.
    let statistics = owner.client.get("/statistics?invalidate_cache=true").await.expect(200);
    assert_ne!(statistics["submissions"]["total"], 0);
    for (intruder, before) in intruders.iter().zip(before) {
        assert_eq!(intruder.get("/statistics").await.expect(200)["submissions"]["total"], 0);
        assert_eq!(all_that_shows(intruder, &routes).await, before);
    }

    for intruder in &intruders {
        for route in &routes {
            for token in [&owner.finished, &owner.running] {
                route.try_on(&owner, token, intruder).await;
                if !route.template.contains("/submissions/") {
                    break;
                }
            }
        }
        owner.try_the_other_ways(intruder).await;
    }
    assert_eq!(owner.everything(&gavel).await, owned);

    owner.live.write("on\n").await;
    owner.live.expect("on\n").await;
    assert!(!owner.mcp_call.is_finished());
    mcp(&owner.client, cancel_call()).await;
    assert_eq!(owner.mcp_call.await.unwrap().expect(200)["error"]["code"], -32800);
}

async fn routes(server: &Client) -> Vec<Route> {
    let document = server.get("/openapi.json").await.expect(200);
    let mut routes = Vec::new();
    for (template, path) in document["paths"].as_object().unwrap() {
        routes.extend(path.as_object().unwrap().iter().map(|(method, operation)| Route {
            method: method.to_uppercase().parse().unwrap(),
            template: template.clone(),
            operation: operation.clone(),
        }));
    }
    // The description leaves out the pages and the routes that feed them.
    for (method, template) in gavel_api::Application::routes() {
        if template != ASSETS && document["paths"][template][method].is_null() {
            let names = template.split('{').skip(1).filter_map(|it| it.split('}').next());
            let parameters = Vec::from_iter(names.map(|it| json!({ "name": it, "in": "path" })));
            routes.push(Route {
                method: method.to_uppercase().parse().unwrap(),
                template: template.into(),
                operation: json!({ "parameters": parameters }),
            });
        }
    }
    // The routes that read and change submissions are served again under `/extra`.
    let reads_data = |route: &&Route| {
        route.template.starts_with("/submissions/{token}")
            || route.method == Method::GET
                && ["/submissions", "/statistics", "/workers"].contains(&route.template.as_str())
    };
    let extra = Vec::from_iter(routes.iter().filter(reads_data).map(|route| Route {
        method: route.method.clone(),
        template: format!("/extra{}", route.template),
        operation: route.operation.clone(),
    }));
    routes.extend(extra);
    assert!(routes.len() > 45);
    routes
}

/// The replies of all the routes that read, and that need no name of anything.
async fn all_that_shows(client: &Client, routes: &[Route]) -> BTreeMap<String, (u16, Value)> {
    fn drop_times(value: &mut Value) {
        match value {
            Value::Object(members) => {
                members.retain(|name, _| !TIMES.contains(&name.as_str()));
                members.values_mut().for_each(drop_times);
            }
            Value::Array(items) => items.iter_mut().for_each(drop_times),
            _ => {}
        }
    }
    let reads = routes.iter().filter(|it| it.method == Method::GET && !it.template.contains('{'));
    let filters =
        ["format=csv", "problem=exam", "label.user=u1", "verdict=accepted", "language=bash"];
    let lists = filters.map(|filter| format!("/submissions?{filter}"));
    let mut shown = BTreeMap::new();
    for path in reads.map(|it| format!("{}?invalidate_cache=true", it.template)).chain(lists) {
        let Response { status, text, .. } = client.get(&path).await;
        let mut body = text.parse().unwrap_or(Value::String(text));
        drop_times(&mut body);
        shown.insert(path, (status, body));
    }
    shown
}

impl Route {
    /// The route's URL, and whether that names anything of the owner's.
    fn url(&self, owner: &Owner, token: &str) -> (String, bool) {
        let (mut url, mut names_theirs) = (format!("{}?", self.template), false);
        let area = self.template.split('/').nth(1).unwrap();
        for parameter in self.operation["parameters"].as_array().into_iter().flatten() {
            let (name, is_in_path) =
                (parameter["name"].as_str().unwrap(), parameter["in"] == "path");
            let theirs = match (area, name) {
                (_, "token" | "tokens") => Some(token),
                ("problems", "id") | (_, "problem") => Some(PROBLEM),
                ("tenants", "name") => Some(OWNER),
                ("tenants", "id") => owner.key["id"].as_str(),
                ("languages", "id") => None,
                _ if is_in_path => panic!("give {name} of {} the owner's value", self.template),
                _ => None,
            };
            let example = parameter.get("example").map(|it| it.to_string().replace('"', ""));
            let Some(value) = theirs.map(str::to_owned).or(example) else { continue };
            names_theirs |= is_in_path && theirs.is_some();
            match is_in_path {
                true => url = url.replace(&format!("{{{name}}}"), &value),
                false => url += &format!("{name}={value}&"),
            }
        }
        (url, names_theirs)
    }

    async fn try_on(&self, owner: &Owner, token: &str, intruder: &Client) {
        let ((url, names_theirs), id) = (self.url(owner, token), &self.operation["operationId"]);
        let examples = &self.operation["requestBody"]["content"]["application/json"]["examples"];
        // Were its guard to fail, the example would install or remove a toolchain.
        let is_for_toolchains = self.template == "/api/v2/packages" && self.method != Method::GET;
        let example =
            examples.as_object().and_then(|it| it.values().next()).filter(|_| !is_for_toolchains);
        let body = example.map(|it| it["value"].to_string()).unwrap_or_default();
        let request =
            intruder.request(self.method.clone(), &url).header("Idempotency-Key", id.to_string());
        let request = request.header("Content-Type", "application/json").body(body);
        let reply = Response::of(request).await.unwrap();

        let said = format!("{} {url}: {} {}", self.method, reply.status, reply.text);
        let secrets = [SECRET, "Y2xhc3NpZmllZ", &owner.finished, &owner.running];
        assert!(!secrets.iter().any(|secret| reply.text.contains(secret)), "{said}");
        if self.template.starts_with("/tenants") || is_for_toolchains || id == "getMetrics" {
            assert_eq!(reply.status, 403, "{said}");
        } else if id == "putProblem" {
            assert_eq!(reply.status, 201, "it replaced a problem: {said}");
            intruder.delete(&format!("/problems/{PROBLEM}")).await.expect(200);
        } else if names_theirs {
            assert_eq!(reply.status, 404, "{said}");
            if self.method == Method::GET && token == owner.finished {
                assert_eq!(owner.client.get(&url).await.status, 200, "{url} names nothing");
            }
        } else if id != "pistonConnect" {
            assert!(reply.status < 300, "{said}");
        }
    }
}

impl Owner {
    async fn new(server: &Client) -> Self {
        operator(server).put(&format!("/tenants/{OWNER}"), &json!({})).await.expect(201);
        let key = new_key(server, OWNER, "manage").await;
        let client = holding(server, &key);
        let problem = json!({
            "name": SECRET,
            "languages": { "*": { "starter": SECRET } },
            "test_cases": [{ "expected_output": SECRET, "hidden": false }],
        });
        client.put(&format!("/problems/{PROBLEM}"), &problem).await.expect(201);
        let mut solution = solving(PROBLEM, "u1", &format!("echo {SECRET}"));
        solution["labels"][SECRET] = SECRET.into();
        // The walk sends this key too, with another body.
        let repeatable = client.with_header("Idempotency-Key", r#""createSubmission""#);
        let finished = repeatable.run(solution).await["token"].as_str().unwrap().to_owned();
        let running = client.submit(bash(&format!("sleep 900 # {SECRET}"))).await;

        let code = json!({ "language": "bash", "code": format!("sleep 900 # {SECRET}") });
        let call = json!({ "name": "run_code", "arguments": code });
        let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call });
        let caller = client.clone();
        let mcp_call = tokio::spawn(async move { mcp(&caller, call).await });
        client.wait_for_jobs(0, 2).await;
        let live = Socket::run(&client, &init("bash", "cat", json!({}))).await;
        eventually("the owner's run to be counted", async || {
            let status = client.get("/pages/status.json").await.expect(200);
            (status["activity"][0]["runs"] == 1).then_some(())
        })
        .await;
        Self { client, key, finished, running, live, mcp_call }
    }

    /// The ways of naming another's data that are in a body or a message.
    async fn try_the_other_ways(&self, intruder: &Client) {
        let solution = solving(PROBLEM, "u1", "echo");
        let refusal = json!({ "problem": [r#""exam" doesn't exist"#] });
        assert_eq!(intruder.post("/submissions", &solution).await.expect(422), refusal);
        let batch = json!({ "submissions": [solution] });
        assert_eq!(intruder.post("/submissions/batch", &batch).await.expect(422), json!([refusal]));

        // A problem with the same id is a new one, to which nothing has been submitted.
        let path = format!("/problems/{PROBLEM}");
        intruder
            .put(&path, &json!({ "test_cases": [{ "expected_output": "" }] }))
            .await
            .expect(201);
        let scores = intruder.get(&format!("{path}/scores?by=user")).await.expect(200);
        let rejudges = intruder.post(&format!("{path}/rejudge"), &json!({})).await.expect(201);
        assert_eq!([scores, rejudges], [json!({ "scores": [] }), json!({ "submissions": [] })]);

        let both =
            format!("/submissions/batch?wait=true&tokens={},{}", self.finished, self.running);
        assert_eq!(intruder.get(&both).await.expect(200), json!({ "submissions": [null, null] }));
        assert_eq!(mcp(intruder, cancel_call()).await.status, 202);
        let mut socket = Socket::bash(intruder, "read line; echo own $line").await;
        socket.write("words\n").await;
        assert_eq!(socket.rest().await.success(), "own words\n");

        // The owner's key beside its own makes a caller neither the owner, nor authorized.
        let submitter = holding(intruder, &new_key(intruder, "history", "submit").await);
        let mixed = submitter.with_header("X-Auth-User", self.key["key"].as_str().unwrap());
        assert_eq!(mixed.get("/submissions").await.status, 403);
        assert_eq!(mixed.get(&format!("/submissions/{}", self.finished)).await.status, 404);
    }

    async fn everything(&self, server: &Client) -> Vec<Value> {
        let mut all = Vec::new();
        for path in [
            "/submissions?fields=*,labels,test_results",
            "/problems",
            "/problems/exam/scores?by=user",
        ] {
            all.push(self.client.get(path).await.expect(200));
        }
        let (operator, path) = (operator(server), format!("/tenants/{OWNER}"));
        all.push(operator.get(&format!("{path}/keys")).await.expect(200));
        let mut tenant = operator.get(&path).await.expect(200);
        assert_eq!(tenant["usage"]["unfinished"], 3);
        tenant["usage"]["days"].take();
        all.push(tenant);
        all
    }
}

/// Everyone here names the same session, so only the key tells them apart.
async fn mcp(client: &Client, message: Value) -> Response {
    let session = "00000000-0000-4000-8000-000000000000";
    client.with_header("Mcp-Session-Id", session).post("/mcp", &message).await
}

fn cancel_call() -> Value {
    json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 1 } })
}

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn a_build_is_reused_only_within_its_tenant() {
    let gavel = setup(Deployment::Single).set("WORKER_LANGUAGES", "c").start().await;
    let [one, other] =
        [new_tenant(&gavel, "a", json!({})).await, new_tenant(&gavel, "b", json!({})).await];
    let program = json!({ "language": "c", "source_code": "int main() {}" });
    for (tenant, hits) in [(&one, 0), (&other, 0), (&other, 1)] {
        assert_eq!(tenant.run(program.clone()).await["verdict"], "accepted");
        let metrics = operator(&gavel).get("/metrics").await.text;
        let series =
            metrics.lines().find(|it| it.contains(r#"cache="builds""#) && it.contains("hit"));
        assert_eq!(series.and_then(|it| it.rsplit(' ').next()).unwrap_or("0"), hits.to_string());
    }
}
