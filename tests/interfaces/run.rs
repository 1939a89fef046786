//! `POST /run`, `GET /health` and the `/eval` base.

use serde_json::{Value, json};

use crate::support::{Client, Deployment, Setup};

crate::support::in_both_deployments!(runs_code_and_says_how_it_ended);

async fn run(gavel: &Client, language: &str, code: &str, limits: Value) -> Value {
    let body = json!({ "language": language, "code": code, "limits": limits });
    gavel.post("/run", &body).await.expect(200)
}

/// `ok`, `exitCode`, `timedOut` and `error`.
fn ending(answer: &Value) -> Value {
    json!([answer["ok"], answer["exitCode"], answer["timedOut"], answer["error"]])
}

async fn runs_code_and_says_how_it_ended(deployment: Deployment) {
    let gavel = Setup::new(deployment).set("WORKER_LANGUAGES", "bash c python").start().await;
    let code = "import sys; print(input() * 2); print('é', file=sys.stderr)";
    for path in ["/run", "/eval/run"] {
        let body = json!({ "language": "Py", "code": code, "stdin": "日" });
        let mut answer = gavel.post(path, &body).await.expect(200);
        assert!(answer["durationSeconds"].take().as_f64().unwrap() > 0.0);
        let expected = json!({
            "ok": true, "stdout": "日日\n", "stderr": "é\n", "exitCode": 0, "timedOut": false,
            "durationSeconds": null, "error": "",
        });
        assert_eq!(answer, expected);
    }
    failures_are_told_apart(&gavel).await;
    limits_hold(&gavel).await;
    bad_requests_get_the_same_shape(&gavel).await;
    languages_are_listed(&gavel).await;
}

async fn failures_are_told_apart(gavel: &Client) {
    for (code, exit_code) in [("exit 3", 3), ("kill -SEGV $$", 139), ("exit 137", 137)] {
        let answer = run(gavel, "bash", code, json!(null)).await;
        assert_eq!(ending(&answer), json!([false, exit_code, false, ""]));
    }
    let broken = run(gavel, "c", "int main() { return y; }", json!(null)).await;
    assert_eq!(ending(&broken), json!([false, 1, false, "compilation failed"]));
    assert!(broken["stderr"].as_str().unwrap().contains("undeclared"), "{broken}");

    let optimised = run(gavel, "c", "int main() { return !__OPTIMIZE__; }", json!(null)).await;
    assert_eq!(optimised["ok"], true, "{optimised}");
    assert_eq!(run(gavel, "bash", r"printf 'a\377'", json!(null)).await["stdout"], "a\u{fffd}");
    assert_eq!(run(gavel, "bash", "", json!(null)).await["ok"], true);
}

async fn limits_hold(gavel: &Client) {
    let spin = run(gavel, "python", "print('a')\nwhile 1: 0", json!({ "cpuSeconds": 0.4 })).await;
    assert_eq!(ending(&spin), json!([false, null, true, "time limit exceeded"]));
    assert_eq!(spin["stdout"], "a\n");
    let sleep = run(gavel, "bash", "sleep 9", json!({ "wallClockSeconds": 0.2 })).await;
    assert_eq!(ending(&sleep), json!([false, null, true, "time limit exceeded (wall clock)"]));

    let hungry = run(gavel, "python", "b'x' * (64 << 20)", json!({ "memoryMb": 32 })).await;
    assert_eq!(ending(&hungry), json!([false, 137, false, "memory limit exceeded"]));

    for (asked, kept) in [(json!(null), 200_000), (json!(10), 10), (json!(1e9), 1_000_000)] {
        let flood = run(gavel, "bash", "yes", json!({ "maxOutputBytes": asked })).await;
        assert_eq!(flood["error"], "output limit exceeded");
        assert_eq!(flood["stdout"].as_str().unwrap().len(), kept);
    }
    let forks = "import os, signal\ncount = 1\ntry:\n  while os.fork(): count += 1\n  \
                 signal.pause()\nexcept OSError: print(count)";
    for (asked, most) in [(json!(null), "16\n"), (json!(1000), "32\n")] {
        let forked = run(gavel, "python", forks, json!({ "maxProcesses": asked })).await;
        assert_eq!(forked["stdout"], most);
    }
}

async fn bad_requests_get_the_same_shape(gavel: &Client) {
    let longest = format!("#{}", "é".repeat(99_999));
    assert_eq!(run(gavel, "bash", &longest, json!(null)).await["ok"], true);
    for (body, cause) in [
        (json!({ "language": "bash", "code": longest + "x" }), "longer than 100000 characters"),
        (json!({ "language": "bash" }), "missing field `code`"),
        (json!({ "language": "bash", "code": "", "stdin": 5 }), "stdin: invalid type"),
        (json!({ "language": "c", "code": "", "limits": { "memoryMb": "1" } }), "limits.memoryMb"),
        (json!({ "language": "klingon", "code": "" }), "installed: bash, c, python"),
        (json!({ "language": "go", "code": "" }), "\"go\" is not installed"),
    ] {
        let answer = gavel.post("/run", &body).await.expect(400);
        assert!(answer["error"].as_str().unwrap().contains(cause), "{answer}");
        assert_eq!((&answer["ok"], &answer["stdout"]), (&json!(false), &json!("")));
    }
}

async fn languages_are_listed(gavel: &Client) {
    assert_eq!(gavel.get("/eval/languages").await.expect(200), json!(["bash", "c", "python"]));
    let health = gavel.get("/health").await.expect(200);
    assert_eq!(gavel.get("/eval/health").await.expect(200), health);
    assert_eq!(health["ok"], true);
    assert_eq!(health["languages"]["go"], json!({ "available": false, "version": null }));

    let asked = "import platform; print(platform.python_version(), end='')";
    let version = &run(gavel, "python", asked, json!(null)).await["stdout"];
    assert_eq!(health["languages"]["python"], json!({ "available": true, "version": version }));
}

#[tokio::test]
async fn with_no_worker_nothing_is_available() {
    let gavel = Setup::new(Deployment::Single).set("COUNT", "0").start_cold().await;
    let health = gavel.get("/health").await.expect(200);
    assert_eq!(health["ok"], false);
    assert_eq!(health["languages"]["bash"]["available"], false);
}

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn runtimes_with_many_threads_fit_the_default_limits() {
    let setup = Setup::new(Deployment::Single).set("WORKER_LANGUAGES", "java javascript");
    let gavel = setup.start_cold().await;
    let java = "class Main { public static void main(String[] a) { System.out.println(1); } }";
    for (language, code) in [("java", java), ("javascript", "console.log(1)")] {
        let answer = run(&gavel, language, code, json!(null)).await;
        assert_eq!((&answer["stdout"], &answer["stderr"]), (&json!("1\n"), &json!("")), "{answer}");
    }
}

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn ceilings_that_the_operator_set_lower_both_apis() {
    let setup = Setup::new(Deployment::Single).set("WORKER_LANGUAGES", "bash python");
    let setup = setup.set("MAX_MEMORY_LIMIT", "32000").set("MAX_CPU_TIME_LIMIT", "0.5");
    let gavel = setup.start().await;
    for (code, cause, setting) in [
        ("b'x' * (64 << 20)", "memory limit", "MAX_MEMORY_LIMIT"),
        ("while 1: 0", "time limit", "MAX_CPU_TIME_LIMIT"),
    ] {
        let limits = json!({ "memoryMb": 1024, "cpuSeconds": 30, "wallClockSeconds": 60 });
        let answer = run(&gavel, "python", code, limits).await;
        assert!(answer["error"].as_str().unwrap().contains(cause), "{answer}");

        let body = json!({ "language": "python", "code": code, "run_timeout": 60 });
        let answer = gavel.post("/run_code", &body).await.expect(200);
        assert!(answer["message"].as_str().unwrap().contains(setting), "{answer}");
    }
}
