//! Each final status, for the right reason.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::common::*;

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn output_decides_between_3_and_4_only_after_a_clean_exit() {
    let gavel = serve(&[BASH]).await;
    let cases = [
        ("echo a", json!("a"), 3, "accepted"),
        ("echo a", json!(null), 3, "accepted"),
        ("true", json!(""), 3, "accepted"),
        ("echo a; echo b >&2", json!("a"), 3, "accepted"),
        ("echo a", json!("b"), 4, "wrong_answer"),
        ("echo a", json!(""), 4, "wrong_answer"),
        ("echo a; exit 1", json!("a"), 11, "runtime_error"),
    ];
    for (source, expected, status, verdict) in cases {
        let fields = json!({ "status_id": status, "verdict": verdict });
        program(BASH, source).with("expected_output", expected).gives(&gavel, fields).await;
    }
}

#[tokio::test]
#[ignore = "needs a sandbox and Python"]
async fn status_5_is_for_cpu_time_or_the_wall_clock() {
    let gavel = serve(&[BASH, PYTHON]).await;
    let late = |message, stdout| {
        json!({
            "status_id": 5, "verdict": "time_limit_exceeded", "message": message, "stdout": stdout,
            "exit_code": null, "exit_signal": null,
        })
    };
    let spin = program(BASH, "echo before; while :; do :; done").with("cpu_time_limit", 0.2);
    let result = spin
        .with("cpu_extra_time", 0.4)
        .gives(&gavel, late("Time limit exceeded", "before\n"))
        .await;
    assert!(seconds(&result, "time") >= 0.4);

    let sleep = program(BASH, "echo before; sleep 99").with("wall_time_limit", 1);
    sleep.gives(&gavel, late("Time limit exceeded (wall clock)", "before\n")).await;

    let source = "import time\nwhile time.process_time() < 0.3: pass\nprint('done')\nexit(3)";
    let in_extra_time =
        program(PYTHON, source).with("cpu_time_limit", 0.1).with("cpu_extra_time", 5);
    in_extra_time.gives(&gavel, late("Time limit exceeded", "done\n")).await;
}

#[tokio::test]
#[ignore = "needs a sandbox and gcc"]
async fn status_6_has_the_compilers_words_and_nothing_runs() {
    let gavel = serve(&[C]).await;
    let nothing_ran = json!({
        "status_id": 6, "verdict": "compile_error", "message": null, "stdout": null,
        "time": null, "memory": null, "exit_code": null,
    });
    let result = program(C, "#error nope").gives(&gavel, nothing_ran).await;
    assert!(text(&result, "compile_output").contains("error: #error nope"));

    let warned = program(C, "#warning hmm\nint main() {}");
    let result = warned.gives(&gavel, json!({ "status_id": 3 })).await;
    assert!(text(&result, "compile_output").contains("hmm"));
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_build_that_breaks_a_limit_says_which() {
    let gavel = setup(&[MULTI_FILE]).set("MAX_MEMORY_LIMIT", "100MB").start().await;
    let cases = [
        ("x=0123456789abcdef; while :; do x=$x$x$x$x; done", "Compilation memory limit exceeded."),
        ("yes é", "Compilation output limit exceeded."),
        ("exec head -c 65M /dev/zero > large", "Compilation file size limit exceeded."),
        ("kill -SEGV $$", "Compilation was ended by signal 11."),
    ];
    for (script, reason) in cases {
        let submission = multi_file(&[("compile", script), ("run", "echo ran")]);
        let result = submission.gives(&gavel, json!({ "status_id": 6, "stdout": null })).await;
        assert_eq!(text(&result, "compile_output").lines().last(), Some(reason));
    }
}

#[tokio::test]
#[ignore = "needs a sandbox and gcc"]
async fn statuses_7_9_10_and_12_name_the_signal() {
    let gavel = serve(&[C]).await;
    let cases = [
        ("*(volatile int *)0 = 1;", 7, 11),
        ("return main();", 7, 11),
        // Only some processors trap a division by zero.
        ("volatile int zero = 0, one = 1; zero = one / zero; raise(SIGFPE);", 9, 8),
        ("abort();", 10, 6),
        ("raise(SIGTERM);", 12, 15),
        ("raise(SIGKILL);", 12, 9),
    ];
    for (statement, status, signal) in cases {
        let source =
            format!("#include <signal.h>\n#include <stdlib.h>\nint main() {{ {statement} }}");
        let expected = json!({
            "status_id": status, "verdict": "runtime_error", "exit_signal": signal, "exit_code": null,
            "message": format!("Caught fatal signal {signal}"), "stderr": null,
        });
        program(C, &source).gives(&gavel, expected).await;
    }
}

#[tokio::test]
#[ignore = "needs a sandbox and Python"]
async fn status_8_is_for_output_or_a_file_past_the_size_limit() {
    let gavel = serve(&[PYTHON]).await;
    let limited = |source| program(PYTHON, source).with("max_file_size", 1);
    let full = "x".repeat(1024);
    limited("print('x' * 1024, end='')").prints(&gavel, &full).await;

    let too_much = json!({ "status_id": 8, "verdict": "output_limit_exceeded", "exit_signal": 25 });
    let result = limited("print('x' * 1024)").gives(&gavel, too_much.clone()).await;
    assert_eq!(result["stdout"], full);
    let result =
        limited("import os\nwhile True: os.write(2, b'x')").gives(&gavel, too_much.clone()).await;
    assert_eq!(result["stderr"], full);
    // Python ignores the signal, and fails with an exception instead.
    limited("open('f', 'w').write('x' * 99999)").gives(&gavel, too_much).await;
}

#[tokio::test]
#[ignore = "needs a sandbox and gcc"]
async fn status_11_has_the_exit_code() {
    let gavel = serve(&[C]).await;
    let exited = |code: u32| {
        json!({
            "status_id": 11, "verdict": "runtime_error", "exit_code": code, "exit_signal": null,
            "message": format!("Exited with error status {code}"),
        })
    };
    program(C, "int main() { return 255; }").gives(&gavel, exited(255)).await;
    let no_program = program(C, "int main() {}").with("compiler_options", "-o other");
    no_program.gives(&gavel, exited(127)).await;
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn status_13_is_for_the_hosts_trouble() {
    let setup = setup(&[BASH]);
    let bin = setup.folder().join("prefix/bin");
    let bash = bin.join("bash");
    fs::create_dir_all(&bin).unwrap();
    fs::copy("/bin/bash", &bash).unwrap();
    let gavel = setup.set("PATH", bin.to_str().unwrap()).start().await;
    program(BASH, "echo $BASH").prints(&gavel, &format!("{}\n", bash.display())).await;

    fs::set_permissions(&bash, fs::Permissions::from_mode(0o644)).unwrap();
    let expected = json!({ "status_id": 13, "verdict": "internal_error", "time": null });
    let result = program(BASH, "true").gives(&gavel, expected).await;
    assert!(text(&result, "message").contains(&format!("cannot start {}", bash.display())));
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn status_14_is_for_a_file_that_cannot_be_executed() {
    let gavel = serve(&[EXECUTABLE]).await;
    for (source, cause) in
        [("\x7fELF\0garbage", "Exec format error"), ("#!/no/such\n", "No such file")]
    {
        let expected = json!({ "status_id": 14, "verdict": "runtime_error", "exit_code": null });
        let result = program(EXECUTABLE, source).gives(&gavel, expected).await;
        assert!(text(&result, "message").contains(cause));
    }
}
