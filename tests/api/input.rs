//! Requests as people really send them, and failures that users of other judges have met.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{Answer, Client, Deployment, Gavel, Listener, Response, Setup};
use crate::{bash, in_both_deployments, python, stored, with, without_worker};

in_both_deployments!(large_and_binary_texts_arrive_whole);

/// A zip that holds `run`, which is `echo hi`.
const ZIP_WITH_RUN: &str = "UEsDBBQAAAAIAAAAIVCiZIKhCQAAAAcAAAADAAAAcnVuS03OyFfIyAQAUEsBAhQDFAAAAAgAAAAhUKJkgqEJ\
                            AAAABwAAAAMAAAAAAAAAAAAAAKSBAAAAAHJ1blBLBQYAAAAAAQABADEAAAAqAAAAAAA=";

async fn send(client: &Client, content_type: &str, body: impl Into<reqwest::Body>) -> Response {
    let request = client.request(Method::POST, "/submissions").header("Content-Type", content_type);
    Response::of(request.body(body)).await.unwrap()
}

#[tokio::test]
async fn every_form_of_a_request_stores_the_same() {
    let gavel = without_worker().start_cold().await;
    let saved = "\u{feff}{\r\n\t\"language_id\": \" Python \",\r\n\t\"source_code\": \"print('é')\",\r\n\t\
                 \"stdin\": \"a&b\\r\\n\",\r\n\t\"redirect_stderr_to_stdout\": \"Yes\"\r\n}\r\n";
    let form =
        "language_id=71&source_code=print('%C3%A9')&stdin=a%26b%0D%0A&redirect_stderr_to_stdout=on";
    let part = |name, value| {
        format!(
            "--x\r\nContent-Disposition: form-data; name=\"{name}\"; filename=\"a\"\r\n\r\n{value}\r\n"
        )
    };
    let parts =
        part("language_id", "71") + &part("source_code", "print('é')") + &part("stdin", "a&b\r\n");
    let encoded = json!({
        "language_id": 71.0, "source_code": "cHJpbnQo\r\nJ8OpJyk", "stdin": "YSZiDQo=\n",
        "base64_encoded": true, "redirect_stderr_to_stdout": 1,
    });
    let forms: [(_, Vec<u8>); 5] = [
        ("application/x-www-form-urlencoded", saved.into()),
        ("text/plain", saved.into()),
        ("application/x-www-form-urlencoded", form.into()),
        (
            "multipart/form-data; boundary=x",
            (parts + &part("redirect_stderr_to_stdout", "T") + "--x--\r\n").into(),
        ),
        ("application/json", encoded.to_string().into()),
    ];
    let clean = with(
        python("print('é')"),
        json!({ "stdin": "a&b\r\n", "redirect_stderr_to_stdout": true }),
    );
    for (content_type, body) in forms {
        let created = send(&gavel, content_type, body).await.expect(201);
        let token = created["token"].as_str().unwrap();
        let path = format!(
            "/submissions/{token}?fields=language_id, source_code, stdin, redirect_stderr_to_stdout"
        );
        assert_eq!(gavel.get(&path).await.expect(200), clean, "{content_type}");
    }
}

#[tokio::test]
async fn what_is_ambiguous_is_refused_by_name_and_stores_nothing() {
    let gavel = without_worker().start_cold().await;
    let without_run = STANDARD.decode(ZIP_WITH_RUN).unwrap();
    let without_run = Vec::from_iter(
        without_run
            .iter()
            .enumerate()
            .map(|(at, byte)| if without_run[at..].starts_with(b"run") { b'f' } else { *byte }),
    );
    let project = json!({ "language_id": 89, "source_code": null, "additional_files": STANDARD.encode(without_run) });
    for (attributes, name, cause) in [
        (json!({ "wait": "maybe" }), "wait", "true or false"),
        (json!({ "enable_network": "nope" }), "enable_network", "true or false"),
        (json!({ "cpu_time_limit": "1,5" }), "cpu_time_limit", "not a number"),
        (json!({ "language_id": "Klingon" }), "language_id", "Klingon"),
        (json!({ "stdin": ["1", "2"] }), "stdin", "array"),
        (json!({ "base64_encoded": true }), "source_code", "Base64"),
        (json!({ "command_line_arguments": "it's" }), "command_line_arguments", "quote"),
        (json!({ "callback_url": "app.example/done" }), "callback_url", "http"),
        (json!({ "additional_files": "bm90IGEgemlw" }), "additional_files", "zip"),
        (project, "additional_files", "run"),
    ] {
        let refused =
            gavel.post("/submissions", &with(bash("echo hi"), attributes)).await.expect(422);
        assert!(
            refused[name][0].as_str().is_some_and(|it| it.contains(cause)),
            "{name}: {refused}"
        );
    }
    for (body, cause) in [
        (b"{\"language_id\": 46, \"source_code\": \"echo caf\xe9\"}".to_vec(), "not UTF-8"),
        ("\u{feff}{}".encode_utf16().flat_map(u16::to_le_bytes).collect(), "not UTF-8"),
        (b"{'language_id': 46}".to_vec(), "line 1 column 2"),
        (vec![b'['; 1 << 20], "16 deep"),
        (format!("[{}0]", "0,".repeat(300_000)).into(), "250000 values"),
    ] {
        let refusal = send(&gavel, "application/json", body).await.error(400);
        assert!(refusal.contains(cause), "{refusal}");
    }
    assert_eq!(stored(&gavel).await, 0);
}

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn text_beyond_ascii_needs_no_base64() {
    let gavel = Gavel::start().await;
    assert_eq!(gavel.run(python("print('é日本')")).await["stdout"], "é日本\n");

    let broken =
        gavel.run(json!({ "language_id": 50, "source_code": "int main(){return y;}" })).await;
    assert_eq!(broken["status_id"], 6);
    assert!(broken["compile_output"].as_str().unwrap().contains("undeclared"));

    let cut = gavel.run(with(python("print('日' * 1000)"), json!({ "max_file_size": 1 }))).await;
    assert_eq!(cut["stdout"], "日".repeat(341));
}

async fn large_and_binary_texts_arrive_whole(deployment: Deployment) {
    let gavel = Setup::new(deployment).start().await;
    let counter = python("import sys; print(len(sys.stdin.buffer.read()))");
    let large = with(counter, json!({ "stdin": "123\r\n".repeat(1_000_000), "fields": "stdout" }));
    assert_eq!(
        gavel.post("/submissions?wait=true", &large).await.expect(201)["stdout"],
        "5000000\n"
    );

    let printer = python("print('x' * 2000000)");
    let whole = gavel.run(with(printer.clone(), json!({ "max_file_size": 4096 }))).await;
    assert!(whole["stdout"] == "x".repeat(2_000_000) + "\n");
    let cut = gavel.run(printer).await;
    assert_eq!(cut["verdict"], "output_limit_exceeded");
    assert!(cut["stdout"] == "x".repeat(1024 * 1024));

    let every_byte = STANDARD.encode(Vec::from_iter(0..=u8::MAX));
    let cat =
        with(bash(&STANDARD.encode("cat")), json!({ "stdin": every_byte, "base64_encoded": true }));
    assert_eq!(gavel.run(cat).await["stdout"].as_str().unwrap().replace('\n', ""), every_byte);
}

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn a_multi_file_program_runs() {
    let project = json!({ "language_id": 89, "additional_files": ZIP_WITH_RUN });
    assert_eq!(Gavel::start().await.run(project).await["stdout"], "hi\n");
}

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn a_dropped_callback_is_logged_and_sent_again() {
    let gavel = Gavel::start().await;
    let listener =
        Listener::answering(
            |earlier, _| if earlier == 0 { Answer::Drop } else { Answer::Status(200) },
        )
        .await;
    let token =
        gavel.submit(with(bash("echo hi"), json!({ "callback_url": listener.url("/") }))).await;
    let second: Value = listener.wait_for(2).await[1].json();
    assert_eq!((&second["token"], &second["stdout"]), (&json!(token), &json!("aGkK\n")));
    let log = gavel.server.log();
    assert!(
        log.lines().any(|it| it.contains("WARN") && it.contains("callback") && it.contains(&token)),
        "{log}"
    );
}
