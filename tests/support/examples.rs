//! Runs the examples on a page of the manual.

use std::process::Command;

use super::Gavel;

/// A comment in an example is what the command before it prints.
pub fn check_examples(page: &str, gavel: &Gavel) {
    let examples = page.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    let lines: Vec<_> = examples.flat_map(str::lines).collect();
    let script: Vec<_> =
        lines.iter().map(|&it| if it.starts_with("# ") { "echo" } else { it }).collect();
    let mut shell = Command::new("sh");
    shell.args(["-ec", &script.join("\n")]).current_dir(gavel.setup.folder());
    let output = shell.env("GAVEL", &gavel.url).env("no_proxy", "*").output().unwrap();

    let printed = String::from_utf8(output.stdout).unwrap();
    let printed: Vec<_> = printed.lines().filter(|line| !line.is_empty()).collect();
    let promised: Vec<_> = lines.iter().filter_map(|line| line.strip_prefix("# ")).collect();
    assert_eq!(printed, promised, "{}", String::from_utf8_lossy(&output.stderr));
}
