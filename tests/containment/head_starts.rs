//! Programs that are started ahead. The other files' tests also run at these sites.

use std::fs;

use serde_json::json;

use crate::arena::{Arena, PROBES, Site};
use crate::leaks::settled_census;
use crate::support::{Setup, eventually};
use crate::{at_every_site, host};

/// Makes the probes' program the runtime of language 44, whose source is then a probe's words.
pub fn with_probes_as_runtime(setup: Setup, method: &str) -> Setup {
    let [languages, bin] = ["languages", "runtime/bin"].map(|name| setup.folder().join(name));
    for folder in [&languages, &bin] {
        fs::create_dir_all(folder).unwrap();
    }
    fs::copy(&*PROBES, bin.join("gavel-probes")).unwrap();
    let room = "-".repeat(400);
    let language = format!(
        r#"
        name = "Probes"
        ids = [{{ id = 44 }}]
        source_file = "words"
        [recipe]
        hello = ""
        env = {{ LSAN_OPTIONS = "detect_leaks=0" }}
        toolchain = {{ programs = ["gavel-probes"], search = [{bin:?}] }}
        [recipe.run]
        command = ["{{program}}", "--{method}", "{room}"]
        head_start = {{ method = "{method}" }}
        "#
    );
    fs::write(languages.join("executable.toml"), language).unwrap();
    setup.set("LANGUAGES_DIR", languages.display().to_string())
}

macro_rules! at_sites_ahead {
    ($check:ident) => {
        at_every_site!($check, forked_as_root: ForkedAsRoot, forked_as_user: ForkedAsUser, waiting_as_root: WaitingAsRoot, waiting_as_user: WaitingAsUser);
    };
}

at_sites_ahead!(a_program_is_as_confined);
async fn a_program_is_as_confined(site: Site) {
    let cold = if site.level() == "cgroup" { Site::CgroupAsRoot } else { Site::RootlessAsUser };
    let limits = json!({ "stack_limit": 9000, "max_file_size": 77, "stdin": "aGk=" });
    let mut descriptions = Vec::new();
    for site in [cold, site] {
        let attempt = Arena::start(site).await.probe(&["describe_self"], &limits).await;
        assert!(attempt.got_through() && attempt.stdout.contains("Seccomp:\t2"), "{attempt}");
        descriptions.push(attempt.stdout.lines().map(String::from).collect::<Vec<_>>());
    }
    assert_eq!(descriptions[0], descriptions[1]);
}

at_sites_ahead!(they_are_bounded_and_leave_nothing);
async fn they_are_bounded_and_leave_nothing(site: Site) {
    let setup = site.setup().set("COUNT", "1").set("HEAD_START_IDLE_TIME", "1000");
    let arena = Arena::with(site, setup).await;
    let run_with_stacks = async |arena: &Arena, stacks: std::ops::Range<u32>| {
        for stack in stacks {
            let attempt = arena.probe(&["well_behaved"], &json!({ "stack_limit": stack })).await;
            assert!(attempt.got_through(), "{attempt}");
        }
    };
    // Each stack limit needs a head start of its own.
    run_with_stacks(&arena, 4000..4004).await;
    let worker = arena.gavel.server.id();
    let full = settled_census(worker).await;
    run_with_stacks(&arena, 4002..4012).await;
    let after = settled_census(worker).await;
    assert_eq!((after.processes, after.mounts), (full.processes, full.mounts));

    // Whatever has been killed is started again, at no cost to the next program.
    let runtimes = || {
        let marked = host::processes_marked("gavel-probes");
        host::family(worker).into_iter().filter(|pid| marked.contains(pid)).collect::<Vec<_>>()
    };
    let killed = runtimes();
    assert!(killed.len() >= 4);
    killed.iter().copied().for_each(host::kill);
    let is_gone = |pid: &u32| !fs::exists(format!("/proc/{pid}")).unwrap();
    eventually("them to be collected", async || killed.iter().all(is_gone).then_some(())).await;
    run_with_stacks(&arena, 4010..4012).await;

    let arena = Arena::with(site, site.setup().set("HEAD_START_IDLE_TIME", "1")).await;
    run_with_stacks(&arena, 4000..4002).await;
    let worker = arena.gavel.server.id();
    eventually("the idle ones to go", async || {
        let marked = host::processes_marked("gavel-probes");
        (!host::family(worker).iter().any(|pid| marked.contains(pid))).then_some(())
    })
    .await;
    run_with_stacks(&arena, 4000..4001).await;
}
