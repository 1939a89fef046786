//! `POST /run_code`, and the reward function of the manual.

mod test_modes;

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::scripts;
use crate::support::{Client, Deployment, Setup, block, run_example};

crate::support::in_both_deployments!(serves_a_trainer);

async fn serves_a_trainer(deployment: Deployment) {
    let gavel = Setup::new(deployment).set("WORKER_LANGUAGES", "bash").start().await;
    let mut answer = bash(&gavel, json!({ "code": "cat; echo b >&2", "stdin": "a" })).await;
    for time in ["execution_time", "cpu_time"] {
        assert!(answer["run_result"][time].take().is_f64());
    }
    let run_result = json!({
        "status": "Finished", "execution_time": null, "cpu_time": null, "return_code": 0,
        "stdout": "a", "stderr": "b\n",
    });
    let expected = json!({
        "status": "Success", "message": "", "compile_result": null, "run_result": run_result,
        "executor_pod_name": null, "files": {},
    });
    assert_eq!(answer, expected);

    files_go_in_and_out(&gavel).await;
    what_is_not_the_programs_doing_is_a_sandbox_error(&gavel).await;

    let batch = (0..200).map(|n| bash(&gavel, json!({ "code": format!("echo {n}") })));
    for (n, answer) in join_all(batch).await.iter().enumerate() {
        assert_eq!(answer["run_result"]["stdout"], format!("{n}\n"), "{answer}");
    }
}

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn a_runtime_starts_under_a_limit_far_above_the_hosts_memory() {
    let gavel = Setup::new(Deployment::Single).set("WORKER_LANGUAGES", "java").start().await;
    let code = "public class Main { public static void main(String[] a) { System.out.print(7); } }";
    let body = json!({ "language": "java", "code": code, "memory_limit_MB": 1_000_000 });
    let answer = gavel.post("/run_code", &body).await.expect(200);
    assert_eq!(answer["run_result"]["stdout"], "7", "{answer}");
}

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn a_limit_that_the_server_lowered_is_not_the_programs_failure() {
    let setup = Setup::new(Deployment::Single).set("WORKER_LANGUAGES", "bash");
    let setup = setup.set("MAX_CPU_TIME_LIMIT", "0.3").set("MAX_WALL_TIME_LIMIT", "3");
    let gavel = setup.set("MAX_MEMORY_LIMIT", "16000").set("MAX_MAX_FILE_SIZE", "8").start().await;
    let (spin, hoard) = ("while :; do :; done", "head -c 50M /dev/zero | tail -n 1 >/dev/null");
    for (code, setting) in [
        (spin, "MAX_CPU_TIME_LIMIT"),
        ("sleep 60", "MAX_WALL_TIME_LIMIT"),
        (hoard, "MAX_MEMORY_LIMIT"),
        ("yes", "MAX_MAX_FILE_SIZE"),
    ] {
        let answer = bash(&gavel, json!({ "code": code })).await;
        assert_eq!(answer["status"], "SandboxError", "{answer}");
        assert!(answer["message"].as_str().unwrap().contains(setting), "{answer}");
    }
    for own_doing in [
        json!({ "code": spin, "run_timeout": 0.2 }),
        json!({ "code": hoard, "memory_limit_MB": 8 }),
        json!({ "code": "exit 1" }),
    ] {
        assert_eq!(bash(&gavel, own_doing).await["status"], "Failed");
    }
}

async fn bash(gavel: &Client, mut body: Value) -> Value {
    body["language"] = json!("bash");
    gavel.post("/run_code", &body).await.expect(200)
}

async fn files_go_in_and_out(gavel: &Client) {
    let body = json!({
        "code": "ls in; cp in/a '[x]*'; echo >x; echo >.hidden; ln -s /etc/passwd link; exit 1",
        "files": { "./in/a": "AP\n8=\n", "in/skipped": null, "in/empty": "" },
        "fetch_files": ["./[x]*", ".hidden", ".hidden", "link", "missing", "in", "in/empty"],
    });
    let answer = bash(gavel, body).await;
    assert_eq!(answer["run_result"]["stdout"], "a\nempty\n");
    assert_eq!(answer["files"], json!({ "./[x]*": "AP8=", ".hidden": "Cg==", "in/empty": "" }));

    let absolute = json!({
        "code": "printf 7 >/tmp/r", "fetch_files": ["/tmp//r", "/etc/passwd", "/tmp/missing"],
    });
    assert_eq!(bash(gavel, absolute).await["files"], json!({ "/tmp//r": "Nw==" }));

    let namesake = json!({ "code": "cat script.sh", "files": { "script.sh": "aGk=" } });
    assert_eq!(bash(gavel, namesake).await["run_result"]["stdout"], "hi");

    let large = bash(gavel, json!({ "code": "head -c 5000000 /dev/zero | tr '\\0' x" })).await;
    assert_eq!(large["run_result"]["stdout"].as_str().unwrap().len(), 5_000_000);
}

async fn what_is_not_the_programs_doing_is_a_sandbox_error(gavel: &Client) {
    let many: Vec<_> = (0..65).map(|n| n.to_string()).collect();
    for (field, value, status, cause) in [
        ("language", json!("cuda"), 200, "\"cuda\" is not supported"),
        ("language", json!("pytest"), 200, "\"pytest\" is not installed"),
        ("language", json!("junit"), 200, "\"java\" is not installed"),
        ("language", json!("nodejs"), 200, "\"javascript\" is not installed"),
        ("language", json!("nodejs@20"), 200, "\"javascript\" is not installed"),
        ("language", json!("bash@1"), 200, "bash@1 is not installed"),
        ("code", json!(null), 422, "code: invalid type"),
        ("run_timeout", json!(0), 422, "run_timeout must be from"),
        ("files", json!({ "../a": "" }), 422, "leaves the working folder"),
        ("files", json!({ "a": "not Base64!" }), 422, "\"a\" is not Base64"),
        ("files", json!({ "a": "", "a/b": "" }), 422, "both as a file and as a folder"),
        ("fetch_files", json!(["/tmp/../etc/passwd"]), 422, "leaves the working folder"),
        ("fetch_files", json!(["a", "./a"]), 422, "are one file"),
        ("fetch_files", json!(many), 422, "more than 64"),
    ] {
        let body = json!({ "language": "bash", "code": "", field: value });
        let answer = gavel.post("/run_code", &body).await.expect(status);
        assert_eq!(answer["status"], "SandboxError");
        assert!(answer["message"].as_str().unwrap().contains(cause), "{answer}");
    }
}

#[tokio::test]
#[ignore = "needs a sandbox, toolchains, python3-venv and the PyPI clients"]
async fn the_real_client_and_the_manuals_code_work() {
    let setup = Setup::new(Deployment::Single).set("AUTHN_TOKEN", "secret");
    let setup = setup.set("WORKER_LANGUAGES", "cpp java python pytest");
    let gavel = setup.set("PATH", scripts::path_with_pytest()).start().await;
    let export = block(include_str!("../../../docs/agents.md"), "sh", "SANDBOX_FUSION_ENDPOINT");
    let (python, client) = (scripts::python(), scripts::script("run_code/with_sandbox_fusion.py"));
    let script = format!("{}{python:?} {client:?}", export.replace("API_KEY", "secret"));
    assert_eq!(run_example(&script, &gavel), "passed\n");
    scripts::pass("run_code/with_the_manual.py", &[&gavel.url, "secret"]);
}
