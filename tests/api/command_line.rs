//! Starting the programs: what they say, and how they fail.

use std::ffi::OsStr;
use std::fs;
use std::net::TcpListener;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::support::{Deployment, Gavel, Launch, Setup};
use crate::without_worker;

/// Runs it to its end, which must be a failure with one line, and gives that line.
fn refusal(launch: &Launch) -> String {
    let output = launch.command().output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    assert_eq!((output.status.code(), said.lines().count()), (Some(1), 1), "{said}");
    assert!(output.stdout.is_empty());
    said
}

#[tokio::test]
#[ignore = "needs a sandbox, toolchains and curl"]
async fn the_banner_has_a_line_to_try_that_works() {
    let mut gavel = Gavel::start().await;
    let level = gavel.get("/system_info").await.expect(200)["Sandbox"].take();
    assert!(gavel.server.wait_for_log("  Sandbox").await.ends_with(level.as_str().unwrap()));

    let line = gavel.server.wait_for_log("curl ").await;
    let tried = Command::new("sh").args(["-c", &line]).env("no_proxy", "*").output().unwrap();
    let reply = String::from_utf8(tried.stdout).unwrap();
    assert!(reply.contains(r#""stdout":"42\n""#) && reply.contains("Accepted"), "{reply}");
}

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn the_banner_names_a_language_as_working_only_after_its_trial() {
    let setup = Setup::new(Deployment::Single).set("WORKER_LANGUAGES", "bash held");
    // This toolchain's trial fails once the test has opened the gate, which is after the banner.
    let (languages, bin) = (setup.folder().join("data/languages"), setup.folder().join("held/bin"));
    let (program, gate) = (bin.join("held"), bin.join("open"));
    let file = format!(
        "name = 'Held'\nids = [{{ id = 2000 }}]\nsource_file = 'a'\nrecipe.hello = ''\n\
         recipe.toolchain = {{ programs = ['held'], search = [{bin:?}] }}\n\
         recipe.run.command = ['{{program}}']"
    );
    fs::create_dir_all(&languages).and(fs::create_dir_all(&bin)).unwrap();
    fs::write(languages.join("held.toml"), file).unwrap();
    fs::write(&program, format!("#!/bin/sh\nuntil [ -e {gate:?} ]; do sleep 0.1; done")).unwrap();
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();

    let mut gavel = setup.start_cold().await;
    let checking = gavel.server.wait_for_log("the log will list those that work").await;
    assert!(checking.contains("held") && !gavel.server.log().contains("Held"), "{checking}");
    fs::write(gate, "").unwrap();
    let bash = gavel.server.wait_for_log("these languages work").await;
    let name = gavel.get("/languages/46").await.expect(200)["name"].take();
    assert!(bash.ends_with(&format!("work: {}", name.as_str().unwrap())), "{bash}");

    gavel.restart_server().await;
    let listed = gavel.server.wait_for_log("  Languages").await;
    assert_eq!(listed, format!("  Languages  {}", name.as_str().unwrap()));
}

#[test]
fn a_start_that_fails_says_why_in_one_line() {
    let setup = without_worker();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    fs::write(setup.folder().join("file"), "").unwrap();
    for (name, arguments, cause) in [
        (
            "gavel",
            &["--listen", &address][..],
            format!("{address}: another program is using").as_str(),
        ),
        ("gavel", &["serve", "--data-dir", "file/data"], "DATA_DIR"),
        ("gavel", &["serve", "--sandbox", "none"], "SANDBOX"),
        ("gavel", &["--set", "MEMORY_LIMIT=much", "serve"], "MEMORY_LIMIT"),
        ("gavel", &["--set", "MEMORY_LIMIT"], "KEY=VALUE"),
        ("gavel", &["--config", "missing.conf"], "missing.conf"),
        ("gavel-server", &[], "DATABASE_URL"),
        ("gavel-worker", &[], "REDIS_URL"),
    ] {
        let said = refusal(&setup.launch(name, arguments));
        assert!(said.starts_with("error: ") && said.contains(cause), "{said}");
    }
}

#[test]
fn a_setting_that_is_not_utf8_is_refused_with_its_place() {
    // With no database set, a start that gets past the settings fails with another message.
    let setup = without_worker();
    let launch = setup.launch("gavel-server", &[]);
    for key in ["AUTHN_TOKEN", "PGPASSWORD"] {
        let output = launch.command().env(key, OsStr::from_bytes(b"hunter\xe9")).output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(said.starts_with(&format!("error: {key} (in the environment)")), "{said}");
        assert!(said.contains("UTF-8") && !said.contains("hunter"), "{said}");
    }
    for line in [&b"AUTHN_TOKEN=hunter\xe9"[..], b"AUTHN_TOKEN=hunter #\xe9"] {
        let file = [b"\xef\xbb\xbfCOUNT=0\r\n", line, b"\r\n"].concat();
        fs::write(setup.folder().join("judge0.conf"), file).unwrap();
        let said = refusal(&launch);
        assert!(said.contains("judge0.conf, line 2: this line is not UTF-8"), "{said}");
    }
}

#[test]
#[ignore = "needs root"]
fn a_host_without_the_chosen_sandbox_is_refused() {
    let setup = Setup::new(Deployment::Single).user(65534).set("SANDBOX", "cgroup");
    let said = refusal(&setup.launch("gavel", &[]));
    assert!(said.contains("cannot run programs on this host") && said.contains("cgroup"), "{said}");
}

#[tokio::test]
async fn flags_beat_the_environment_which_beats_the_file() {
    let setup = without_worker().set("MAX_QUEUE_SIZE", "2").set("NUMBER_OF_RUNS", "2");
    let file = "MAX_QUEUE_SIZE=1\r\nNUMBER_OF_RUNS=1\r\nMAX_FILE_SIZE=1\r\nMEMORY_LIMT=1\r\n";
    fs::write(setup.folder().join("judge0.conf"), file).unwrap();
    let mut gavel = setup.start_cold().await;
    gavel.server.launch.arguments = ["serve", "--set", "NUMBER_OF_RUNS=3"].map(String::from).into();
    gavel.restart_server().await;

    let config = gavel.get("/config_info").await.expect(200);
    assert_eq!(
        ["max_file_size", "max_queue_size", "number_of_runs"].map(|key| &config[key]),
        [1, 2, 3]
    );
    assert!(gavel.server.wait_for_log("MEMORY_LIMT").await.contains("MEMORY_LIMIT"));
}

#[tokio::test]
async fn every_address_is_served() {
    let mut gavel = without_worker().set("LISTEN", "127.0.0.1:0 127.0.0.2:0").start_cold().await;
    let second = gavel.server.wait_for_log("http://127.0.0.2").await;
    let second = crate::support::Client::new(second.split_whitespace().last().unwrap());
    let token = gavel.submit(crate::bash("true")).await;
    assert_eq!(second.get(&format!("/submissions/{token}")).await.status, 200);
}

#[tokio::test]
#[ignore = "needs user and network namespaces"]
async fn listening_beyond_loopback_with_no_token_is_warned_of() {
    let alone = ["unshare", "--map-root-user", "--net"];
    let setup = without_worker().wrapper(&alone).set("LISTEN", "0.0.0.0:0");
    setup.launch("gavel", &[]).spawn().wait_for_log("no AUTHN_TOKEN").await;
}
