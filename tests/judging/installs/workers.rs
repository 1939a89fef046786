//! What running workers make of toolchains that come and go.

use std::os::unix::fs::symlink;

use super::*;
use crate::common::{PYTHON, program};
use crate::support::in_both_deployments;

in_both_deployments!(
    versions_stand_side_by_side_and_the_id_stays_as_it_was,
    a_server_has_its_workers_install_and_remove
);

async fn versions_stand_side_by_side_and_the_id_stays_as_it_was(deployment: Deployment) {
    // This worker keeps its own data folder, and so never gets the other versions.
    let mut gavel = with_stand_in(deployment).start().await;
    if deployment == Deployment::Split {
        let other = ["--data-dir", "other"];
        gavel.workers.push(gavel.setup.launch("gavel-worker", &other).spawn());
    }
    let hosts = version_of(&gavel, "python").await;
    let refusal = in_language("python@3.50", "1").refusal(&gavel, "language").await;
    assert_says(&refusal, "`gavel languages install python@3.50`");

    languages(&gavel.setup, "install python@3.50 python@3.51", true);
    until_offered(&gavel, "3.51.7", true).await;
    for _ in 0..3 {
        assert_eq!(version_of(&gavel, "python@3.50").await, "3.50.7");
        assert_eq!(version_of(&gavel, "python@latest").await, "3.51.7");
        assert_eq!(version_of(&gavel, "python").await, hosts);
    }
    if deployment == Deployment::Single {
        gavel.restart_server().await;
        assert_eq!(version_of(&gavel, "python").await, hosts);
        languages(&gavel.setup, "install --default python@3.50", true);
        eventually("the id to move", async || {
            (version_of(&gavel, "python").await == "3.50.7").then_some(())
        })
        .await;
        assert_eq!(version_of(&gavel, &format!("python@{}", hosts.as_str().unwrap())).await, hosts);
    }

    // A run that is under way keeps its toolchain to the end.
    let slow =
        "import os, time\ntime.sleep(2)\nprint(os.listdir(os.environ['PATH'].split(':')[0]))";
    let token = gavel.submit(in_language("python@3.50", slow).0).await;
    gavel.wait_for_status(&token, 2).await;
    languages(&gavel.setup, "remove python@3.50", true);
    assert_eq!(gavel.result(&token).await["stdout"], "['python3']\n");
    until_offered(&gavel, "3.50.7", false).await;
    assert_eq!(version_of(&gavel, "python").await, hosts);
    assert_eq!(prefixes(&gavel.setup).len(), 1);
}

async fn a_server_has_its_workers_install_and_remove(deployment: Deployment) {
    let gavel = with_stand_in(deployment).workers(2).set("AUTHZ_TOKEN", "admin").start().await;
    let admin = gavel.with_header("X-Auth-User", "admin");
    let change = async |method, version| {
        let body = json!({ "language": "python", "version": version }).to_string();
        let request =
            admin.request(method, "/api/v2/packages").header("Content-Type", "application/json");
        crate::support::Response::of(request.body(body)).await.unwrap()
    };
    assert_eq!(change(reqwest::Method::POST, "3.50").await.expect(200)["version"], "3.50.7");
    assert_eq!(version_of(&gavel, "python@3.50").await, "3.50.7");
    assert_says(&change(reqwest::Method::POST, "3.0").await.text, "libpython is missing");
    assert_eq!(change(reqwest::Method::DELETE, "3.50").await.expect(200)["version"], "3.50.7");
    in_language("python@3.50", "1").refusal(&gavel, "language").await;
    assert_eq!(prefixes(&gavel.setup).len(), 0);
}

#[tokio::test]
#[ignore = "needs a sandbox and /usr/bin/python3"]
async fn a_worker_serves_while_it_installs_at_start_and_is_warm_afterwards() {
    let setup = with_stand_in(Deployment::Single).set("INSTALL_LANGUAGES", "python@3.50");
    let [hold, pid] = ["bin/hold", "bin/pid"].map(|it| setup.folder().join(it));
    fs::write(&hold, "").unwrap();
    let mut gavel = setup.start_cold().await;
    eventually("the install to stall", async || pid.exists().then_some(())).await;
    program(PYTHON, "print(1)").prints(&gavel, "1\n").await;
    assert_eq!(gavel.get("/readyz?warm=true").await.status, 503);

    fs::remove_file(hold).unwrap();
    gavel.warm().await;
    assert_eq!(version_of(&gavel, "python@3.50").await, "3.50.7");
}

/// A language that takes no host's Python, and whose package is the stand-in's Python `version`.
fn define(setup: &Setup, slug: &str, id: u32, version: &str) {
    let file = format!(
        r#"name = "{slug} ({{version}})"
        ids = [{{ id = {id} }}]
        source_file = "script.py"
        [recipe]
        hello = 'print("hello, world")'
        toolchain.programs = ["python3"]
        toolchain.version = {{ arguments = ["--version"], pattern = '^Python (3\.(0|5\d)\.7)$' }}
        install.conda = {{ package = "python", version = "{version}" }}
        run.command = ["{{program}}", "{{source}}"]"#
    );
    let folder = setup.folder().join("data/languages");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join(format!("{slug}.toml")), file).unwrap();
}

#[tokio::test]
#[ignore = "needs a sandbox and /usr/bin/python3"]
async fn a_missing_language_is_installed_on_first_use_or_its_job_says_why_not() {
    let setup = with_stand_in(Deployment::Single).set("WORKER_LANGUAGES", "good bad");
    define(&setup, "good", 5000, "3.50");
    define(&setup, "bad", 5001, "3.0");
    let mut gavel = setup.start().await;
    let refusal = in_language("good", "1").refusal(&gavel, "language").await;
    assert_says(&refusal, "`gavel languages install good`");

    gavel.server.launch.settings.insert("INSTALL_ON_FIRST_USE".into(), "true".into());
    gavel.restart_server().await;
    assert_eq!(version_of(&gavel, "good").await, "3.50.7");
    let failed = in_language("bad", "1").gives(&gavel, json!({ "status_id": 13 })).await;
    assert_says(failed["message"].as_str().unwrap(), "cannot install bad: it failed its hello");
}

#[tokio::test]
#[ignore = "needs a sandbox and /usr/bin/python3"]
async fn a_new_language_file_and_a_program_that_appears_on_the_host_need_no_restart() {
    let setup = with_stand_in(Deployment::Single).set("WORKER_LANGUAGES", "later");
    define(&setup, "later", 5000, "3.50");
    let gavel = setup.start().await;
    let file = gavel.setup.folder().join("data/languages/later.toml");
    let text = fs::read_to_string(&file).unwrap().replace("python3", "later");
    let text = text.replace(r"3\.(0|5\d)\.7", ".*").replace("ids =", "aliases = ['soon']\nids =");
    fs::write(&file, &text).unwrap();

    let program = gavel.setup.folder().join("bin/later");
    symlink("/usr/bin/python3", &program).unwrap();
    let is_listed = async || gavel.get("/languages").await.text.contains("later (3.");
    eventually("the language to come", async || is_listed().await.then_some(())).await;
    version_of(&gavel, "soon").await;

    // A mistake leaves the language as it was.
    fs::write(&file, "name = ").unwrap();
    eventually("the mistake to be logged", async || {
        gavel.server.log().contains("later.toml").then_some(())
    })
    .await;
    version_of(&gavel, "soon").await;

    fs::remove_file(program).unwrap();
    eventually("the language to go", async || (!is_listed().await).then_some(())).await;
}
