//! Quotas, usage and retention, which hold across servers.

use serde_json::{Value, json};

use super::{holding, new_key, new_tenant, operator, setup};
use crate::support::{Client, Deployment, Response, eventually};
use crate::{bash, in_both_deployments};

in_both_deployments!(cpu_time_is_counted_even_for_a_cancelled_run_and_retention_is_the_tenants);

/// The cause of a 429, and the seconds of its `Retry-After`.
#[track_caller]
fn refusal(reply: &Response) -> (String, u64) {
    (reply.error(429), reply.header("Retry-After").unwrap().parse().unwrap())
}

async fn usage(server: &Client, tenant: &str) -> Value {
    operator(server).get(&format!("/tenants/{tenant}")).await.expect(200)["usage"].take()
}

/// A test may run over midnight.
fn total(usage: &Value, name: &str) -> f64 {
    usage["days"].as_array().unwrap().iter().map(|day| day[name].as_f64().unwrap()).sum()
}

#[tokio::test]
#[ignore = "needs PostgreSQL and Redis"]
async fn all_keys_on_all_servers_share_a_quota() {
    let gavel = setup(Deployment::Split).workers(0).start_cold().await;
    let (_process, second) = gavel.another_server().await;
    let both = async |name, settings| {
        let first = new_tenant(&gavel, name, settings).await;
        (first, holding(&second, &new_key(&gavel, name, "submit").await))
    };

    let (here, there) = both("capped", json!({ "max_unfinished": 2 })).await;
    let token = here.submit(bash("echo")).await;
    there.submit(bash("echo")).await;
    let (cause, _) = refusal(&there.post("/submissions", &bash("echo")).await);
    assert_eq!(cause, "the tenant capped may have 2 unfinished submissions");
    operator(&second).submit(bash("echo")).await;
    here.post(&format!("/submissions/{token}/cancel"), &json!({})).await.expect(200);
    there.submit(bash("echo")).await;

    // On a slow machine the allowance may come back in between, and then the pair is tried again.
    let (here, there) = both("slow", json!({ "requests_per_minute": 1 })).await;
    let refused = eventually("one server to know of the other's request", async || {
        let has_passed = here.get("/about").await.status == 200;
        if !has_passed {
            return None;
        }
        Some(there.get("/about").await).filter(|reply| reply.status == 429)
    });
    let (cause, seconds) = refusal(&refused.await);
    assert!(cause.contains("1 requests a minute") && (1..=60).contains(&seconds), "{cause}");
    operator(&here).put("/tenants/slow", &json!({})).await.expect(200);
    here.get("/about").await.expect(200);
}

async fn cpu_time_is_counted_even_for_a_cancelled_run_and_retention_is_the_tenants(
    deployment: Deployment,
) {
    let gavel = setup(deployment).start().await;
    let metered = new_tenant(&gavel, "metered", json!({ "cpu_seconds_per_day": 0.25 })).await;
    let brief = new_tenant(&gavel, "brief", json!({ "retention_days": 0.00001 })).await;
    let short_lived = brief.submit(bash("echo")).await;

    // The first case uses 0.3 s, which field 14 has in ticks, and the second one shows that it is over.
    let source = r#"read n; ((n)) && sleep 900
        until read -a stat < /proc/$$/stat; ((stat[13] + stat[14] >= 30)); do :; done"#;
    let mut submission = bash(source);
    submission["test_cases"] =
        json!([{ "stdin": "0", "expected_output": "" }, { "stdin": "1", "expected_output": "" }]);
    let token = metered.submit(submission).await;
    let events = metered.request(reqwest::Method::GET, &format!("/submissions/{token}/events"));
    let (mut events, mut read) = (events.send().await.unwrap(), Vec::new());
    while !String::from_utf8_lossy(&read).contains("event: test") {
        read.extend(events.chunk().await.unwrap().unwrap());
    }
    metered.post(&format!("/submissions/{token}/cancel"), &json!({})).await.expect(200);
    let used = eventually("the time to be counted", async || {
        Some(usage(&gavel, "metered").await).filter(|it| total(it, "cpu_seconds") >= 0.25)
    });
    let used = used.await;
    let reply = metered.post("/run", &json!({ "language": "bash", "code": "echo" })).await;
    let has_day_ended =
        usage(&gavel, "metered").await["days"][0]["cpu_seconds"].as_f64() < Some(0.25);
    if !has_day_ended {
        let (cause, seconds) = refusal(&reply);
        assert!(cause.ends_with("T00:00:00Z") && (1..=86_400).contains(&seconds), "{cause}");
    }
    assert!(used["stored_bytes"].as_u64() > Some(source.len() as u64), "{used}");

    eventually("the other tenant's submission to run and go", async || {
        let usage = usage(&gavel, "brief").await;
        (usage["stored_bytes"] == 0 && total(&usage, "submissions") == 1.0).then_some(())
    })
    .await;
    brief.get(&format!("/submissions/{short_lived}")).await.error(404);
    metered.get(&format!("/submissions/{token}")).await.expect(200);

    let status = async |client: &Client| client.get("/pages/status.json").await.expect(200);
    let submitter = holding(&gavel, &new_key(&gavel, "metered", "submit").await);
    assert_eq!(status(&metered).await["tenant"]["usage"]["stored_submissions"], 1);
    assert_eq!(status(&submitter).await["tenant"].get("usage"), None);

    // A tenant that is deleted takes its running job along.
    brief.submit(bash("sleep 900")).await;
    operator(&gavel).wait_for_jobs(0, 1).await;
    operator(&gavel).delete("/tenants/brief").await.expect(200);
    brief.get("/about").await.error(401);
    operator(&gavel).wait_for_jobs(0, 0).await;
}
