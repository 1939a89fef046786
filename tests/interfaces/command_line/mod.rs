//! What holds for every command of the three programs.

mod run;
mod working_folder;

use std::fs;
use std::io::pipe;
use std::process::Command;

use crate::support::{Deployment, Setup, output_of};

/// Each command, hidden ones aside, with the words that lead to it.
fn helps(setup: &Setup, program: &str, words: &[&str]) -> Vec<(Vec<String>, String)> {
    let help = output_of(setup.launch(program, words).command().arg("--help"));
    let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1);
    let names = listed.map_while(|line| line.split_whitespace().next());
    let beneath = names
        .filter(|name| *name != "help")
        .flat_map(|name| helps(setup, program, &[words, &[name]].concat()));
    let mut all = Vec::from_iter(beneath);
    all.push((Vec::from_iter(words.iter().map(|word| word.to_string())), help));
    all
}

fn assert_ends_quietly_when_unread(command: &mut Command) {
    let (_, writer) = pipe().unwrap();
    let output = command.stdout(writer).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{command:?}");
    assert!(matches!(output.status.code(), Some(0 | 141)), "{command:?}: {}", output.status);
}

#[test]
fn every_command_has_help_with_an_example_and_a_place_in_the_manual() {
    let setup = Setup::new(Deployment::Single);
    let manual = include_str!("../../../docs/command-line.md");
    for (program, least) in [("gavel", 11), ("gavel-server", 1), ("gavel-worker", 1)] {
        let helps = helps(&setup, program, &[]);
        assert!(helps.len() >= least);
        for (words, help) in helps {
            let name = format!("{program} {}", words.join(" "));
            let (_, examples) = help.split_once("\nExample").expect(&name);
            assert!(examples.contains(name.trim()) && manual.contains(name.trim()), "{name}");
            assert!(!help.contains('\x1b'), "{name}");
            let mut command = setup.launch(program, &[]).command();
            assert_ends_quietly_when_unread(command.args(&words).arg("--help"));
        }
    }
}

#[test]
#[ignore = "needs a sandbox"]
fn a_reader_may_leave_early() {
    let setup = Setup::new(Deployment::Single).set("LOG_LEVEL", "error");
    for (name, content) in [("yes.sh", "yes"), ("true.sh", ":"), ("1.in", ""), ("1.ans", "")] {
        fs::write(setup.folder().join(name), content).unwrap();
    }
    for line in ["completions bash", "run yes.sh", "run --json true.sh", "judge . true.sh"] {
        let words = Vec::from_iter(line.split(' '));
        assert_ends_quietly_when_unread(&mut setup.launch("gavel", &words).command());
    }
}

#[test]
#[ignore = "needs Python"]
fn a_terminal_gets_colour_unless_no_color_is_set() {
    const ON_A_TERMINAL: &str = "import pty, sys; pty.spawn(sys.argv[1:])";
    let setup = Setup::new(Deployment::Single).wrapper(&["python3", "-c", ON_A_TERMINAL]);
    fs::write(setup.folder().join("true.sh"), ":").unwrap();
    for words in [&["--help"][..], &["run", "true.sh"]] {
        for (no_color, has_colour) in [("", true), ("1", false)] {
            let mut command = setup.launch("gavel", words).command();
            let shown = output_of(command.env("TERM", "xterm").env("NO_COLOR", no_color));
            assert_eq!(shown.contains('\x1b'), has_colour, "{shown}");
        }
    }
}
