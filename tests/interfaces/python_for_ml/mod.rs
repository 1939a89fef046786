//! Python for ML: its figures, and which APIs run it.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Deployment, Setup, python_with};
use crate::{mcp, scripts};

const PRINTS_PREFIX: &str = "import sys; print(sys.prefix, end='')";

/// It is kept off the usual `PATH`, where every server of every test would try it.
fn python_for_ml() -> PathBuf {
    let packages = ["matplotlib==3.11.2", "numpy==2.4.6", "pandas==3.1.2", "scipy==1.17.1"];
    let imports = "import pandas, scipy, matplotlib.pyplot, matplotlib.backends.backend_agg";
    scripts::python_for_sandboxes("python-for-ml", &packages, imports)
}

/// The memory limit is the default, which must do for a plot.
fn setup(languages: &str, pythons: &[&Path]) -> Setup {
    let setup = Setup::new(Deployment::Single).set("WORKER_LANGUAGES", languages);
    let times = ["CPU_TIME_LIMIT", "MAX_CPU_TIME_LIMIT", "WALL_TIME_LIMIT", "MAX_WALL_TIME_LIMIT"];
    let setup = times.iter().fold(setup, |setup, key| setup.set(key, "300"));
    setup.set("PATH", scripts::path_with(pythons))
}

#[tokio::test]
#[ignore = "needs a sandbox, python3-venv and PyPI"]
async fn mcp_takes_a_large_csv_and_gives_a_plot_over_each_transport() {
    let python = python_for_ml();
    mcp::pass_in_every_set_up("mcp/plots.py", || setup("python-ml", &[&python])).await;
}

#[tokio::test]
#[ignore = "needs a sandbox, python3-venv and PyPI"]
async fn each_figure_that_is_shown_is_a_file_for_a_request_that_asks_for_files() {
    // Plain Python has matplotlib here, as it has where that is added as a library.
    let gavel = setup("python", &[&python_for_ml()]).start().await;
    let ran = gavel.run(json!({
        "language": "python", "source_code": "import figures", "output_files": ["**/*figure*.p??", "**/*.py"],
        "files": [
            { "name": "figures.py", "content": include_str!("figures.py") },
            { "name": "figure-2.png", "content": "mine" },
        ],
    }));
    let ran = ran.await;
    assert_eq!(ran["status"]["id"], 3, "{ran}");
    let text = |file: &Value, key: &str| file[key].as_str().unwrap().to_owned();
    let files = ran["artifacts"].as_array().unwrap().iter();
    let files = files.filter(|it| !text(it, "name").starts_with("__pycache__/"));
    let (drawn, others): (Vec<_>, Vec<_>) =
        files.partition(|it| text(it, "content").starts_with("iVBORw0KGgo"));
    let names = |files: Vec<&Value>| Vec::from_iter(files.iter().map(|it| text(it, "name")));
    assert_eq!(names(drawn), ["figure-1.png", "figure-3.png", "figure-4.png"]);
    assert_eq!(names(others), ["figure-2.png", "figures.py", "script.py"]);

    let code = "import os; print('show', os.listdir(), os.getenv('MPLBACKEND'))";
    let unasked = gavel.run(json!({ "language": "python", "source_code": code })).await;
    assert_eq!(unasked["stdout"], "show ['script.py'] None\n");
}

#[tokio::test]
#[ignore = "needs a sandbox, python3-venv and PyPI"]
async fn no_api_runs_python_for_ml_unless_it_is_named() {
    let (plain, for_ml) = (scripts::python_with_pytest(), python_for_ml());
    let setup = setup("python python-ml multi-file", &[&plain, &for_ml]);
    let setup = setup.set("PISTON_RUN_TIMEOUT", "300000").set("PISTON_RUN_CPU_TIME", "300000");
    let mut gavel = setup.set("AUTHN_TOKEN", "secret").start().await;
    let [plain, for_ml] =
        [plain, for_ml].map(|it| it.canonicalize().unwrap().display().to_string());
    let client = gavel.with_header("X-Auth-Token", "secret");

    for (language, prefix) in [("python", &plain), ("python-ml", &for_ml)] {
        let snippet = json!({ "language": language, "code": PRINTS_PREFIX });
        let call = json!({ "name": "run_code", "arguments": snippet });
        let files = json!([{ "content": PRINTS_PREFIX }]);
        for (route, body, stdout) in [
            (
                "/submissions?wait=true",
                json!({ "language": language, "source_code": PRINTS_PREFIX }),
                "/stdout",
            ),
            (
                "/api/v2/execute",
                json!({ "language": language, "version": "*", "files": files }),
                "/run/stdout",
            ),
            ("/run", snippet.clone(), "/stdout"),
            ("/run_code", snippet.clone(), "/run_result/stdout"),
            ("/mcp", mcp::request(1, "tools/call", call), "/result/structuredContent/stdout"),
        ] {
            let reply: Value = client.post(route, &body).await.text.parse().unwrap();
            assert_eq!(reply.pointer(stdout), Some(&json!(prefix)), "{route}: {reply}");
        }
    }
    let script = json!([{ "name": "run", "content": format!("python3 -c \"{PRINTS_PREFIX}\"") }]);
    assert_eq!(client.run(json!({ "language_id": 89, "files": script })).await["stdout"], plain);

    let clients = scripts::script("../api/clients/requirements.txt");
    let mut sdk = std::process::Command::new(python_with("judge0-clients", &clients));
    sdk.arg(scripts::script("python_for_ml/with_the_judge0_sdk.py")).env_clear();
    scripts::expect_pass(sdk.args([&gavel.url, "secret", &plain, &for_ml]));
    let extra = client.get("/extra/languages/10").await.expect(200);
    assert_eq!((&extra["id"], &extra["is_archived"]), (&json!(10), &json!(false)));
    assert_eq!(client.get("/languages/10").await.expect(200)["is_archived"], true);
    assert_eq!(gavel.get("/extra/languages").await.status, 401);

    let snippet = json!({ "language": "python", "code": PRINTS_PREFIX });
    for (pin, field, expected) in [
        ("python-ml@3", "/run_result/stdout", for_ml.as_str()),
        ("python@3.1", "/status", "SandboxError"),
    ] {
        gavel.server.launch.settings.insert("RUN_CODE_PYTHON".to_owned(), pin.to_owned());
        gavel.restart_server().await;
        gavel.client = gavel.with_header("X-Auth-Token", "secret");
        gavel.warm().await;
        let reply = gavel.post("/run_code", &snippet).await.expect(200);
        assert_eq!(reply.pointer(field), Some(&json!(expected)), "{reply}");
    }
}
