//! `gavel doctor`, and refusing to start where the chosen level cannot be had.

use serde_json::Value;

use crate::arena::{ORDINARY_USER, Site};
use crate::at_every_site;
use crate::support::Setup;

/// Whether it exited with 0, and its findings.
fn doctor(setup: &Setup) -> (bool, Value) {
    let output = setup.launch("gavel", &["doctor", "--json"]).command().output().unwrap();
    let diagnosis: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(diagnosis["ok"], output.status.success());
    (output.status.success(), diagnosis)
}

fn check<'a>(diagnosis: &'a Value, name: &str) -> &'a Value {
    diagnosis["checks"].as_array().unwrap().iter().find(|check| check["name"] == name).unwrap()
}

/// Both `gavel doctor` and `gavel serve` fail, with a remedy that holds `words`.
async fn assert_refused(setup: &Setup, words: &str) {
    let (ok, diagnosis) = doctor(setup);
    assert!(
        !ok && check(&diagnosis, "level")["remedy"].to_string().contains(words),
        "{diagnosis:#}"
    );
    let mut server = setup.launch("gavel", &[]).spawn();
    assert!(!server.exit().await.success());
    assert!(server.log().contains(words) && server.log().lines().count() == 1, "{}", server.log());
}

at_every_site!(every_probe_holds);
async fn every_probe_holds(site: Site) {
    let (ok, diagnosis) = doctor(&site.setup());
    assert!(ok && diagnosis["sandbox"] == site.level(), "{diagnosis:#}");
    let probes =
        diagnosis["checks"].as_array().unwrap().iter().filter(|check| check["section"] == "probes");
    assert_eq!(probes.filter(|probe| probe["status"] == "ok").count(), 9);
}

#[tokio::test]
#[ignore = "needs root"]
async fn a_user_with_no_cgroup_falls_back_only_when_left_to_choose() {
    let as_user = |level: &str| Site::RootlessAsUser.setup().set("SANDBOX", level);
    let (ok, diagnosis) = doctor(&as_user("auto"));
    assert!(ok && diagnosis["sandbox"] == "rootless", "{diagnosis:#}");
    assert_eq!(check(&diagnosis, "level")["status"], "warning");

    assert_refused(&as_user("cgroup"), "SANDBOX=rootless needs no cgroup").await;
    assert_refused(&as_user("landlock"), "as root").await;
}

#[tokio::test]
#[ignore = "needs root"]
async fn a_covered_proc_is_refused_with_the_way_out() {
    // As Docker covers it.
    let script = format!(
        r#"mount --bind /dev/null /proc/uptime && exec setpriv --reuid {ORDINARY_USER} --regid {ORDINARY_USER} --clear-groups "$@""#
    );
    let setup = Site::RootlessAsUser.setup().set("SANDBOX", "auto");
    let mut launch = setup.launch("gavel", &[]);
    launch.user = None;
    launch.wrapper = ["unshare", "--mount", "sh", "-c", &script, "sh"].map(String::from).into();
    let mut server = launch.spawn();
    assert!(!server.exit().await.success());
    assert!(
        server.log().contains("cannot mount /proc") && server.log().contains("SANDBOX=landlock"),
        "{}",
        server.log()
    );
}

#[tokio::test]
#[ignore = "needs root"]
async fn a_root_that_cannot_switch_users_is_refused() {
    let setup = Site::CgroupAsRoot.setup().wrapper(&["setpriv", "--bounding-set", "-setuid"]);
    assert_refused(&setup, "SETUID").await;
}

#[tokio::test]
#[ignore = "needs root"]
async fn a_service_that_is_down_fails_the_check_and_keeps_its_password() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let setup =
        Site::CgroupAsRoot.setup().set("DATABASE_URL", format!("postgres://u:hunter2@{closed}/d"));
    let (ok, diagnosis) = doctor(&setup.set("REDIS_URL", format!("redis://:hunter2@{closed}")));
    assert!(!ok && !diagnosis.to_string().contains("hunter2"));
    for (service, key) in [("PostgreSQL", "DATABASE_URL"), ("Redis", "REDIS_URL")] {
        assert!(check(&diagnosis, service)["remedy"].to_string().contains(key), "{diagnosis:#}");
    }
}
