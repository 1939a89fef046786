//! Labels, filters, CSV, scores and rejudges.

use reqwest::Method;
use serde_json::{Value, json};

use super::{holding, new_key, new_tenant, setup, solving};
use crate::support::{Client, Deployment, Response, with_field};
use crate::{bash, in_both_deployments};

in_both_deployments!(a_mended_test_changes_the_scores_and_no_old_result);

fn each(items: &Value, key: &str) -> Value {
    items.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

fn doubling(second_answer: u32) -> Value {
    json!({ "test_cases": [
        { "stdin": "1", "expected_output": "2" },
        { "stdin": "3", "expected_output": second_answer.to_string() },
    ]})
}

async fn listed(client: &Client, query: &str) -> Value {
    let page = client.get(&format!("/submissions?fields=token&{query}")).await.expect(200);
    assert_eq!(page["meta"]["total_count"], page["submissions"].as_array().unwrap().len());
    each(&page["submissions"], "token")
}

async fn a_mended_test_changes_the_scores_and_no_old_result(deployment: Deployment) {
    let gavel = setup(deployment).start().await;
    let teacher = new_tenant(&gavel, "a", json!({})).await;
    let student = holding(&gavel, &new_key(&gavel, "a", "submit").await);
    let wrong = teacher.put("/problems/double", &doubling(4)).await.expect(201);
    teacher.put("/problems/a-first", &doubling(6)).await.expect(201);
    let problems = teacher.get("/problems?per_page=1&page=2").await.expect(200);
    assert_eq!(
        (&problems["problems"], &problems["meta"]["total_count"]),
        (&json!([wrong]), &json!(2))
    );

    let formula = "=HYPERLINK(\"é\",\n1)";
    let mut tokens = Vec::new();
    for (user, source) in
        [("ann", "read n; echo $((n * 2))"), (formula, "read n; echo $((n + 1))"), ("ann", "echo")]
    {
        tokens.push(student.run(solving("double", user, source)).await["token"].take());
    }
    let [right, lucky, empty] = &tokens[..] else { panic!() };
    let plain = student.run(bash("echo")).await;
    assert_eq!(plain.get("labels"), None);
    for (query, expected) in [
        ("problem=double", json!([empty, lucky, right])),
        ("problem=double&label.user=ann&verdict=wrong_answer&language=bash", json!([empty, right])),
        ("verdict=accepted&language=46&since=2020-01-01", json!([plain["token"], lucky])),
        ("problem=unknown", json!([])),
        ("until=2020-01-01T00:00:00+02:00", json!([])),
    ] {
        assert_eq!(listed(&teacher, query).await, expected, "{query}");
    }
    for path in ["/submissions?verdict=fine", "/submissions?format=xls", "/problems/double/scores"]
    {
        teacher.get(path).await.expect(422);
    }
    for path in ["/problems", "/problems/double/scores?by=user", "/submissions?format=csv"] {
        student.get(path).await.error(403);
    }
    student.post("/problems/double/rejudge", &json!({})).await.error(403);
    teacher.post("/problems/double/rejudge?lable.user=ann", &json!({})).await.expect(422);
    for body in ["lable.user=ann", r#"["ann"]"#, "[]"] {
        for content_type in ["text/plain", "application/json"] {
            let request = teacher.request(Method::POST, "/problems/double/rejudge");
            let request = request.header("Content-Type", content_type).body(body);
            assert_eq!(Response::of(request).await.unwrap().status, 422, "{body}");
        }
    }

    let scores =
        async || teacher.get("/problems/double/scores?by=user").await.expect(200)["scores"].take();
    let score = |value: &str, score: u32, attempts: u32, token: &Value| json!({ "value": value, "score": score, "max_score": 2, "attempts": attempts, "token": token });
    assert_eq!(scores().await, json!([score(formula, 2, 1, lucky), score("ann", 1, 2, right)]));
    let old = teacher.result(right.as_str().unwrap()).await;

    let mended = with_field(doubling(6), "memory_limit", 100_000);
    let mended = teacher.put("/problems/double", &mended).await.expect(200);
    let rejudge = async |filter: Value| {
        let started = teacher.post("/problems/double/rejudge", &filter).await.expect(201);
        for token in each(&started["submissions"], "token").as_array().unwrap() {
            teacher.result(token.as_str().unwrap()).await;
        }
        (each(&started["submissions"], "token"), each(&started["submissions"], "rejudge_of"))
    };
    let (new, originals) = rejudge(json!({})).await;
    assert_eq!(originals, json!(tokens));
    assert_eq!(scores().await, json!([score(formula, 1, 1, &new[1]), score("ann", 2, 2, &new[0])]));
    assert_eq!(teacher.result(right.as_str().unwrap()).await, old);
    let fields = "fields=labels,problem,problem_version,rejudge_of,memory_limit";
    assert_eq!(
        student
            .get(&format!("/submissions/{}?{fields}", new[0].as_str().unwrap()))
            .await
            .expect(200),
        json!({
            "memory_limit": 100_000, "labels": { "user": "ann" }, "problem": "double",
            "problem_version": mended["version"], "rejudge_of": right,
        })
    );
    let (newest, originals) = rejudge(json!({ "verdict": "accepted" })).await;
    assert_eq!(originals, json!([right]));

    let csv = teacher.get("/problems/double/scores?by=user&format=csv").await;
    let [first, second] = [&new[1], &newest[0]].map(|token| token.as_str().unwrap());
    assert_eq!(csv.header("Content-Type"), Some("text/csv; charset=utf-8"));
    let rows = format!("\"'=HYPERLINK(\"\"é\"\",\n1)\",1,2,1,{first}\r\nann,2,2,2,{second}\r\n");
    assert_eq!(csv.text, format!("\u{feff}value,score,max_score,attempts,token\r\n{rows}"));
    let path = "/submissions?format=csv&label.user=ann&verdict=accepted&fields=status,labels,score";
    let rows = "Accepted,ann,2\r\n".repeat(2);
    assert_eq!(teacher.get(path).await.text, format!("\u{feff}status,label.user,score\r\n{rows}"));

    let python_only = with_field(doubling(6), "languages", json!({ "python": {} }));
    teacher.put("/problems/double", &python_only).await.expect(200);
    let started = teacher.post("/problems/double/rejudge", &json!({})).await.expect(201);
    assert_eq!(
        (each(&started["skipped"], "token"), &started["submissions"]),
        (json!(tokens), &json!([]))
    );
}

#[tokio::test]
async fn a_large_rejudge_outlasts_a_crash_and_keeps_no_new_submission_out() {
    const COUNT: usize = 1100;
    let setup =
        setup(Deployment::Single).set("COUNT", "0").set("MAX_SUBMISSION_BATCH_SIZE", "2000");
    let mut gavel = setup.set("MAX_QUEUE_SIZE", (COUNT + 1).to_string()).start_cold().await;
    let teacher = new_tenant(&gavel, "a", json!({ "max_unfinished": COUNT + 1 })).await;
    let key = new_key(&gavel, "a", "manage").await;
    teacher.put("/problems/double", &doubling(6)).await.expect(201);
    let mut batch = Vec::from_iter((0..COUNT).map(|n| solving("double", &format!("u{n}"), "echo")));
    (0..70).for_each(|n| batch[n]["labels"][format!("rare{n}")] = "x".into());
    teacher.post("/submissions/batch", &json!({ "submissions": batch })).await.expect(201);
    // Of two requests at once, the later is refused or is told the tokens of the earlier.
    let ask = async || teacher.post("/problems/double/rejudge", &json!({})).await;
    let mut replies: [Response; 2] = tokio::join!(ask(), ask()).into();
    replies.sort_by_key(|reply| reply.status);
    let [first, second] = replies;
    assert!(second.status == 429 || second.text == first.text, "{}", second.status);
    let started = first.expect(201);
    assert_eq!(started["submissions"].as_array().unwrap().len(), COUNT);

    gavel.restart_server().await;
    let teacher = holding(&gavel, &key);
    assert_eq!(teacher.post("/problems/double/rejudge", &json!({})).await.expect(201), started);
    teacher.submit(bash("echo")).await;
    teacher.post("/submissions", &bash("echo")).await.error(429);

    let csv = teacher.get("/submissions?problem=double&format=csv").await.text;
    let (header, rows) = csv.split_once("\r\n").unwrap();
    assert!(
        header.starts_with("\u{feff}token,") && header.ends_with(",label.user,other_labels"),
        "{header}"
    );
    let tokens = std::collections::BTreeSet::from_iter(rows.lines().map(|row| &row[..36]));
    assert_eq!((tokens.len(), rows.lines().count()), (2 * COUNT, 2 * COUNT));
    assert_eq!(rows.matches("rare").count(), 2 * 7);
}

#[tokio::test]
async fn labels_have_limits() {
    let gavel = setup(Deployment::Single).set("COUNT", "0").start_cold().await;
    let numbered = |count: u32| Value::from_iter((0..count).map(|n| (n.to_string(), "x")));
    for (labels, complaint) in [
        (numbered(17), "one too many"),
        (json!({ "a b": "x" }), "at \"a b\": must have a name"),
        (json!({ "a": "é".repeat(257) }), "too long"),
        (json!({ "a": "\0" }), "NUL"),
        (json!({ "a": ["x"] }), "must be text"),
        (json!("user"), "must be an object"),
    ] {
        let said = gavel
            .post("/submissions", &with_field(bash("echo"), "labels", labels))
            .await
            .expect(422);
        assert!(said["labels"][0].as_str().unwrap().contains(complaint), "{said}");
    }
    let labels = with_field(numbered(15), "a", "é".repeat(256));
    let token = gavel.submit(with_field(bash("echo"), "labels", labels.clone())).await;
    assert_eq!(gavel.get(&format!("/submissions/{token}")).await.expect(200)["labels"], labels);
}
