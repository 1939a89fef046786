//! The manual's examples, run as they are written.

use std::process::Command;

use crate::support::{Deployment, Setup, binary};

const ADDRESS: &str = "127.0.0.1:2358";

/// The commands of the blocks that have `sign` in them.
fn examples(page: &str, sign: &str) -> Vec<String> {
    let commands = |block: &str| match block.split_once('\n')? {
        ("sh", script) => Some(script.to_owned()),
        ("console", session) => {
            let typed = session.lines().filter(|it| it.starts_with("$ ") || it.starts_with("    "));
            Some(Vec::from_iter(typed.map(|line| line.trim_start_matches("$ "))).join("\n"))
        }
        _ => None,
    };
    page.split("```")
        .skip(1)
        .step_by(2)
        .filter(|it| it.contains(sign))
        .filter_map(commands)
        .collect()
}

#[tokio::test]
#[ignore = "needs a sandbox, toolchains, curl and jq"]
async fn each_example_gives_its_answer() {
    let gavel = Setup::new(Deployment::Single)
        .set("WORKER_LANGUAGES", "bash python cpp javascript multi-file");
    let gavel = gavel.start().await;
    let (hi, forty_two) = (r#""stdout":"hi\n""#, r#""stdout":"42\n""#);
    for (page, sign, answers) in [
        (
            include_str!("../../README.md"),
            "curl",
            &[r#"{"verdict":"accepted","tests_passed":2}"#][..],
        ),
        (include_str!("../../docs/api.md"), "curl", &[hi, hi, r#""stdout":"2\n""#]),
        (include_str!("../../docs/agents.md"), "curl", &[forty_two, r#"{"status":"Success""#]),
        (include_str!("../../docs/from-piston.md"), "v2/execute -d", &[forty_two]),
        (include_str!("../../docs/languages.md"), "curl", &[forty_two, hi]),
        (include_str!("../../docs/judging.md"), "gavel judge", &["double.sh: wrong_answer, 1/2"]),
    ] {
        let scripts = examples(page, sign);
        assert_eq!(scripts.len(), answers.len(), "{scripts:?}");
        for (script, answer) in scripts.iter().zip(answers) {
            let folder = gavel.setup.folder();
            let programs = binary("gavel").with_file_name("");
            let output = Command::new("bash")
                .args(["-ec", &script.replace(ADDRESS, gavel.address())])
                .env("PATH", format!("{}:/usr/local/bin:/usr/bin:/bin", programs.display()))
                .env("DATA_DIR", folder.join("local"))
                .env("no_proxy", "*")
                .current_dir(folder)
                .output()
                .unwrap();
            assert!(
                String::from_utf8_lossy(&output.stdout).contains(answer),
                "{script}: {output:?}"
            );
        }
    }
}
