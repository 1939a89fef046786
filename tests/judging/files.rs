//! Additional files and multi-file programs.

use serde_json::json;

use crate::common::*;

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn files_keep_their_folders_bytes_and_execute_bits() {
    let gavel = serve(&[BASH]).await;
    let files = [
        ("d\\data", "a\r\n"),
        ("tool", "#!/bin/sh\necho tool"),
        ("empty/", ""),
        ("__MACOSX/._d", ""),
    ];
    let source = "cat d/data; ./tool; test -x d/data || ls -A";
    program(BASH, source)
        .files(&files)
        .prints(&gavel, "a\r\ntool\nd\nempty\nscript.sh\ntool\n")
        .await;
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn files_never_replace_the_source() {
    let gavel = serve(&[BASH]).await;
    for name in ["script.sh", "script.sh/inside", "run/"] {
        program(BASH, "echo source").files(&[(name, "")]).prints(&gavel, "source\n").await;
    }
    program(BASH, "ls").with("additional_files", "").prints(&gavel, "script.sh\n").await;
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn the_largest_archive_that_is_accepted_can_be_built_and_run() {
    let gavel = serve(&[MULTI_FILE]).await;
    let scripts =
        [("compile", "touch built"), ("run", "find -mindepth 1 | wc -l; cat large | wc -c")];
    let (deep, large) = (format!("{}f", "d/".repeat(31)), "x".repeat(10_000_000));
    let names: Vec<_> = (0..4096 - 32 - 3).map(|number| number.to_string()).collect();
    let mut files: Vec<_> = names.iter().map(|name| (name.as_str(), "")).collect();
    files.extend(scripts.into_iter().chain([(deep.as_str(), ""), ("large", large.as_str())]));
    multi_file(&files).prints(&gavel, "4097\n10000000\n").await;

    files.push(("one more", ""));
    assert!(multi_file(&files).refusal(&gavel, "additional_files").await.contains("4096"));
}

#[tokio::test]
#[ignore = "needs a sandbox and gcc"]
async fn a_multi_file_program_is_built_and_run_by_its_scripts() {
    let gavel = serve(&[MULTI_FILE]).await;
    let files = [
        (
            "compile",
            "echo building; echo warning >&2; cat; gcc *.c -o app; ln -s app link; touch ~/t",
        ),
        ("run", "#!/usr/bin/no-such-shell\necho $#; ./link; ls ~"),
        ("a.c", "int f(void); int main() { return f(); }"),
        ("b.c", "#include <stdio.h>\nint f(void) { putchar(getchar()); return 0; }"),
    ];
    let expected =
        json!({ "status_id": 3, "compile_output": "building\nwarning\n", "stdout": "0\nx" });
    multi_file(&files)
        .with("stdin", "x")
        .with("command_line_arguments", "a")
        .gives(&gavel, expected)
        .await;

    let failing = multi_file(&[("compile", "echo no; exit 1"), ("run", "echo ran")]);
    failing
        .gives(&gavel, json!({ "status_id": 6, "compile_output": "no\n", "stdout": null }))
        .await;
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_multi_file_program_may_be_zipped_on_windows() {
    let gavel = serve(&[MULTI_FILE]).await;
    let files = [("app\\compile.sh", "\u{feff}echo ok > out\r\n"), ("app\\run.sh", "cat out\r\n")];
    multi_file(&files).prints(&gavel, "ok\n").await;
}

#[tokio::test]
#[ignore = "needs a sandbox, Python, rustc and a JDK"]
async fn a_multi_file_program_may_call_every_toolchain() {
    let gavel = setup(&[MULTI_FILE, PYTHON, RUST, JAVA]).start_cold().await;
    let files = [
        ("compile", "rustc a.rs && javac B.java"),
        ("run", "./a; java B; python3 -V"),
        ("a.rs", "fn main() { print!(\"a\") }"),
        ("B.java", "class B { public static void main(String[] a) { System.out.print('b'); } }"),
    ];
    let result = multi_file(&files).gives(&gavel, json!({ "status_id": 3 })).await;
    let python = program(PYTHON, "pass").gives(&gavel, json!({ "status_id": 3 })).await;
    assert_eq!(result["stdout"], format!("abPython {}\n", text(&python, "language_version")));
}
