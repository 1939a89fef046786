//! What a solution can find of the answers, the checker and the other cases.

use gavel_core::Protocol::Icpc;
use gavel_core::{Attachment, FilePath, JuryProgram, TestCase, Tests, Verdict};
use gavel_judge::{Judge, Level};

use crate::support::*;

tests! { a_solution_finds_only_what_it_is_given, an_interactor_is_another_user }

/// Prints each secret in the files that a run can write, or its processes hold open or were given.
/// Then leaves its own input behind.
const SEARCH: &str = r#"
    read -r own
    shopt -s nullglob
    files=()
    for file in /proc/[0-9]*/{fd/*,cmdline,environ}; do [[ -f $file ]] && files+=("$file"); done
    { echo "$own"; grep -rahoD skip 'secret-[a-z]\+' . "$HOME" /dev/shm "${files[@]}"; } | sort -u | xargs
    for folder in . "$HOME" /dev/shm; do echo "$own" > "$folder/left"; done
    exit 0"#;

fn a_solution_finds_only_what_it_is_given() {
    let judge = open(&[BASH]);
    let case = |name| TestCase::new(&*format!("secret-{name}\n"), "secret-answer");
    let cases = Vec::from(["one", "two", "three", "four"].map(case));
    let mut request = bash(SEARCH);
    let path = FilePath::new("given").unwrap();
    request.program.files =
        vec![Attachment { path, content: "secret-given".into(), executable: false }];
    let expected =
        ["given secret-one", "given secret-two", "given secret-three", "four secret-given"];
    let checker = checker(Icpc, BASH, r#"cat > "$3judgemessage.txt"; exit 42 # secret-checker"#);
    let talk = r#"cat "$1"; head -n 1 > "$3judgemessage.txt"; exit 42 # secret-interactor"#;
    let interactor = Some(JuryProgram::new(Icpc, BASH, talk));
    for tests in [Tests { checker, ..Tests::default() }, Tests { interactor, ..Tests::default() }] {
        request.tests = Tests { cases: cases.clone(), ..tests };
        let outcome = outcome(&judge, &request);
        let found = runs(&outcome).into_iter().map(|run| run.message.clone().unwrap());
        assert_eq!(Vec::from_iter(found), expected.map(|found| format!("secret-{found}")));
    }
}

fn an_interactor_is_another_user() {
    // At this level a run sees the host's own ids.
    let mut config = config(&[BASH]);
    config.sandbox.level = Some(Level::Landlock);
    let compare = r#"read -r other; ((other > 0 && UID > 0 && other != UID)) && exit 42; exit 43"#;
    let mut request = bash("echo $UID");
    request.tests.interactor = Some(JuryProgram::new(Icpc, BASH, compare));
    assert_eq!(outcome(&Judge::open(config).unwrap(), &request).verdict, Verdict::Accepted);
}
