//! The attributes that change how a program is built and run.

use serde_json::json;

use crate::common::*;

const PER_PROCESS_TIME: &str = "enable_per_process_and_thread_time_limit";
const PER_PROCESS_MEMORY: &str = "enable_per_process_and_thread_memory_limit";

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn arguments_are_split_by_no_shell() {
    let gavel = serve(&[BASH]).await;
    let cases = [
        (r#" a  "b c" d\ e '' "#, "[a][b c][d e][]"),
        ("$HOME a;b `id` >f {source} #g", "[$HOME][a;b][`id`][>f][{source}][#g]"),
        ("a\necho second", "[a][echo][second]"),
        ("*.txt '*.txt' d/* none*", "[a b.txt][c.txt][*.txt][d/e][none*]"),
    ];
    let echo = program(BASH, r#"printf '[%s]' "$@""#);
    let echo = echo.files(&[("c.txt", ""), ("a b.txt", ""), ("d/e", "")]);
    for (arguments, seen) in cases {
        echo.clone().with("command_line_arguments", arguments).prints(&gavel, seen).await;
    }
    let open = echo.with("command_line_arguments", "it's");
    assert!(open.refusal(&gavel, "command_line_arguments").await.contains("quote"));
}

#[tokio::test]
#[ignore = "needs a sandbox and gcc"]
async fn options_match_the_sources_and_arguments_match_the_built_files() {
    let gavel = serve(&[C]).await;
    let source = r#"#include <stdio.h>
        int other(void);
        int main(int count, char **words) { printf("%s %d %s", WORD, other(), words[1]); }"#;
    program(C, source)
        .files(&[("lib/other.c", "int other(void) { return 7; }")])
        .with("compiler_options", r#"-O2 -DWORD='"a;$b"' lib/*.c"#)
        .with("command_line_arguments", "*.out")
        .prints(&gavel, "a;$b 7 a.out")
        .await;
    let unknown = program(C, "int main() {}").with("compiler_options", "--no-such-option");
    unknown.gives(&gavel, json!({ "status_id": 6 })).await;
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn redirected_errors_keep_their_order_and_are_compared() {
    let gavel = serve(&[BASH]).await;
    let both = program(BASH, "echo a; echo b >&2; echo c").with("expected_output", "a\nb\nc");
    both.clone().with("redirect_stderr_to_stdout", true).prints(&gavel, "a\nb\nc\n").await;
    both.gives(&gavel, json!({ "status_id": 4, "stdout": "a\nc\n", "stderr": "b\n" })).await;
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn repeated_runs_share_one_build_and_nothing_else() {
    let gavel = serve(&[BASH, MULTI_FILE]).await;
    let files = [("compile", "echo built > log"), ("run", "echo ran >> log; cat log")];
    multi_file(&files).with("number_of_runs", 3).prints(&gavel, "built\nran\n").await;

    // One run in two is wrong. Twenty all pass once in a million tries.
    let coin = program(BASH, "echo $((SRANDOM % 2))").with("expected_output", "0");
    for _ in 0..4 {
        let wrong = json!({ "status_id": 4, "stdout": "1\n" });
        coin.clone().with("number_of_runs", 20).gives(&gavel, wrong).await;
    }
}

#[tokio::test]
#[ignore = "needs a sandbox and gcc"]
async fn repeated_runs_report_their_mean() {
    let gavel = serve(&[C]).await;
    let source = "#include <time.h>\nint main() { while (clock() < CLOCKS_PER_SEC / 10); }";
    let result =
        program(C, source).with("number_of_runs", 8).gives(&gavel, json!({ "status_id": 3 })).await;
    assert!((0.09..0.4).contains(&seconds(&result, "time")), "{}", result["time"]);
}

#[tokio::test]
#[ignore = "needs a sandbox and Python"]
async fn the_time_flag_leaves_out_children_that_nobody_waits_for() {
    let gavel = serve(&[PYTHON]).await;
    let source = "
import os, time
done, signal_done = os.pipe()
if os.fork() == 0:
    while time.process_time() < 1: pass
    os.write(signal_done, b'x')
    time.sleep(99)
print(os.read(done, 1))";
    let parent = program(PYTHON, source).with("cpu_time_limit", 0.6).with("cpu_extra_time", 0);
    parent.clone().gives(&gavel, json!({ "status_id": 5, "stdout": null })).await;
    parent.with(PER_PROCESS_TIME, true).prints(&gavel, "b'x'\n").await;
}

#[tokio::test]
#[ignore = "needs a sandbox, gcc and Python"]
async fn the_memory_flag_limits_each_address_space() {
    let gavel = serve(&[C, PYTHON]).await;
    let source = r#"#include <stdio.h>
        #include <stdlib.h>
        int main() { puts(malloc(200 << 20) ? "reserved" : "refused"); }"#;
    let reserve = program(C, source).with("memory_limit", 32_000);
    reserve.clone().prints(&gavel, "reserved\n").await;
    reserve.with(PER_PROCESS_MEMORY, true).prints(&gavel, "refused\n").await;

    let refused = program(PYTHON, "b'a' * (300 << 20)").with(PER_PROCESS_MEMORY, true);
    let expected = json!({ "status_id": 11, "exit_code": 1, "verdict": "memory_limit_exceeded" });
    refused.gives(&gavel, expected).await;

    let source = "
import os, time
ready, signal_ready = os.pipe()
for _ in range(3):
    if os.fork() == 0:
        block = b'a' * (60 << 20)
        os.write(signal_ready, b'x')
        time.sleep(99)
    os.read(ready, 1)
print('all alive')";
    program(PYTHON, source).gives(&gavel, out_of_memory()).await;
    program(PYTHON, source).with(PER_PROCESS_MEMORY, true).prints(&gavel, "all alive\n").await;
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn limits_reach_the_run_and_the_maxima_reach_the_build() {
    let gavel = setup(&[MULTI_FILE]).set("MAX_STACK_LIMIT", "100000").start().await;
    let show = "echo $(ulimit -s) $(ulimit -f)";
    let submission = multi_file(&[("compile", show), ("run", show)]).with("max_file_size", 7);
    let expected = json!({ "compile_output": "100000 65536\n", "stdout": "9000 7\n" });
    submission.clone().with("stack_limit", 9000).gives(&gavel, expected).await;
    submission.with("stack_limit", 0).with("cpu_time_limit", 0).prints(&gavel, "100000 7\n").await;
}
