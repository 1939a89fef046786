//! Finds the examples on a page of the manual, and runs them.

use std::env;

use super::{Gavel, Launch, Setup, binary};

/// The fenced blocks of one kind, such as `sh`. Those of a list item keep their indentation.
pub fn blocks<'a>(page: &'a str, kind: &str) -> Vec<&'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(|block| block.strip_prefix(kind)?.strip_prefix('\n')).collect()
}

/// The only block of this kind that has `sign` in it.
#[track_caller]
pub fn block<'a>(page: &'a str, kind: &str, sign: &str) -> &'a str {
    let found = Vec::from_iter(blocks(page, kind).into_iter().filter(|it| it.contains(sign)));
    assert_eq!(found.len(), 1, "the {kind} blocks with {sign:?} are {found:?}");
    found[0]
}

/// The first piece of code in the page's prose or tables that begins with `start`.
#[track_caller]
pub fn inline<'a>(page: &'a str, start: &str) -> &'a str {
    let prose = page.split("```").step_by(2);
    let mut code = prose.flat_map(|text| text.split('`').skip(1).step_by(2));
    code.find(|it| it.starts_with(start)).expect(start)
}

/// Splits a `console` block into what is typed and what is shown.
pub fn typed_and_shown(session: &str) -> (String, String) {
    let (typed, shown): (Vec<_>, Vec<_>) =
        session.lines().partition(|line| line.starts_with("$ ") || line.starts_with("    "));
    let typed = Vec::from_iter(typed.iter().map(|line| line.trim_start_matches("$ ")));
    (typed.join("\n"), shown.join("\n"))
}

/// A shell in the setup's folder, which has its settings and finds `gavel` on its `PATH`.
pub fn shell(setup: &Setup, script: &str) -> Launch {
    let mut launch = Launch { program: "bash".into(), ..setup.launch("gavel", &["-ec", script]) };
    let programs = binary("gavel").with_file_name("");
    let path = format!("{}:{}", programs.display(), env::var("PATH").unwrap());
    launch.settings.insert("PATH".to_owned(), path);
    launch
}

/// What a script prints when it has this server in place of the manual's. It must succeed.
pub fn run_example(script: &str, gavel: &Gavel) -> String {
    let addresses = ["127.0.0.1:2358", "localhost:2358"];
    let script = addresses.iter().fold(script.to_owned(), |it, at| it.replace(at, gavel.address()));
    super::output_of(shell(&gavel.setup, &script).command().env("GAVEL", &gavel.url))
}

/// Runs all of a page's `sh` blocks as one script. A comment is what the command before it prints.
pub fn check_examples(page: &str, gavel: &Gavel) {
    let lines = Vec::from_iter(blocks(page, "sh").into_iter().flat_map(str::lines));
    let script: Vec<_> =
        lines.iter().map(|&it| if it.starts_with("# ") { "echo" } else { it }).collect();
    let printed = run_example(&script.join("\n"), gavel);

    let printed: Vec<_> = printed.lines().filter(|line| !line.is_empty()).collect();
    let promised: Vec<_> = lines.iter().filter_map(|line| line.strip_prefix("# ")).collect();
    assert!(!promised.is_empty(), "the page promises nothing");
    assert_eq!(printed, promised);
}
