//! Failures that users of other judges have reported, each with the result that Gavel must give.

use serde_json::{Value, json};

use crate::common::*;
use crate::support::Client;

/// Queues them all before it reads any.
async fn all_at_once(gavel: &Client, programs: impl Iterator<Item = Program>) -> Vec<Value> {
    let (mut tokens, mut results) = (Vec::new(), Vec::new());
    for Program(submission) in programs {
        tokens.push(gavel.submit(submission).await);
    }
    for token in tokens {
        results.push(gavel.result(&token).await);
    }
    results
}

#[tokio::test]
#[ignore = "needs a sandbox, Python, gcc and a JDK"]
async fn non_ascii_text_needs_no_base64() {
    let gavel = serve(&[PYTHON, C, JAVA]).await;
    program(PYTHON, "print(\"é日本\")").prints(&gavel, "é日本\n").await;
    java("System.out.print(\"£é\");").prints(&gavel, "£é").await;
    let result = program(C, "int main(){return y;}").gives(&gavel, json!({ "status_id": 6 })).await;
    assert!(text(&result, "compile_output").contains("‘y’ undeclared"));
}

#[tokio::test]
#[ignore = "needs a sandbox, Python and gcc"]
async fn only_trailing_white_space_is_forgiven_and_input_is_never_altered() {
    let gavel = serve(&[PYTHON, C]).await;
    let joined = program(PYTHON, "print(input()+input())").with("stdin", "a\r\nb");
    let cases = [
        (joined, "ab", json!({ "status_id": 4, "stdout": "a\rb\n" })),
        (program(PYTHON, "print(1);print(2)"), "1\r\n2\r\n", json!({ "status_id": 3 })),
        (program(PYTHON, "print('1 \\n2 ')"), "1\n2", json!({ "status_id": 3 })),
        (program(PYTHON, "print('ab')"), "a b", json!({ "status_id": 4 })),
        (program(C, "int main(){}"), "x", json!({ "status_id": 4, "stdout": null })),
    ];
    for (program, expected_output, expected) in cases {
        program.with("expected_output", expected_output).gives(&gavel, expected).await;
    }
}

#[tokio::test]
#[ignore = "needs a sandbox, Python and g++"]
async fn running_out_of_memory_is_told_from_exiting_with_137() {
    let gavel = serve(&[PYTHON, CPP]).await;
    program(PYTHON, "b=b\"x\"*(300<<20)")
        .with("memory_limit", 64_000)
        .gives(&gavel, out_of_memory())
        .await;
    let plain = json!({ "verdict": "runtime_error", "message": "Exited with error status 137" });
    program(PYTHON, "raise SystemExit(137)").gives(&gavel, plain).await;

    let array = program(CPP, "long a[50000000]; int main() { for (auto &x : a) x = 1; }");
    let result = array.gives(&gavel, out_of_memory()).await;
    assert!(
        (120_000..=130_000).contains(&result["memory"].as_u64().unwrap()),
        "{}",
        result["memory"]
    );
}

#[tokio::test]
#[ignore = "needs a sandbox and gcc"]
async fn a_segfault_is_told_from_exiting_with_139() {
    let gavel = serve(&[C]).await;
    let fault = program(C, "#include <signal.h>\nint main() { raise(SIGSEGV); }");
    fault.gives(&gavel, json!({ "status_id": 7, "exit_signal": 11 })).await;
    let exit = program(C, "int main() { return 139; }");
    exit.gives(&gavel, json!({ "status_id": 11, "exit_signal": null })).await;
}

#[tokio::test]
#[ignore = "needs a sandbox and Go"]
async fn go_builds_as_the_first_request_and_runs_in_little_memory() {
    let gavel = setup(&[GO]).start_cold().await;
    let hello = program(GO, "package main\nimport \"fmt\"\nfunc main() { fmt.Println(1) }");
    hello.with("memory_limit", 32_000).prints(&gavel, "1\n").await;
}

#[tokio::test]
#[ignore = "needs a sandbox and gcc"]
async fn parallel_runs_keep_their_verdicts() {
    let gavel = serve(&[C]).await;
    let source = "#include <time.h>\nint main() { while (clock() < CLOCKS_PER_SEC / 2); }";
    let half_second = program(C, source).with("cpu_time_limit", 1);
    let results = all_at_once(&gavel, std::iter::repeat_n(half_second, 8)).await;
    results.iter().for_each(|result| assert_fields(result, &json!({ "status_id": 3 })));
    println!("times: {:?}", Vec::from_iter(results.iter().map(|result| seconds(result, "time"))));
}

#[tokio::test]
#[ignore = "needs a sandbox and Python"]
async fn a_sleep_is_blamed_on_the_wall_clock() {
    let gavel = serve(&[PYTHON]).await;
    let sleep = program(PYTHON, "import time\ntime.sleep(2)").with("cpu_time_limit", 5);
    let expected = json!({ "status_id": 5, "message": "Time limit exceeded (wall clock)" });
    sleep.with("wall_time_limit", 1).gives(&gavel, expected).await;
}

#[tokio::test]
#[ignore = "needs a sandbox and a JDK"]
async fn java_takes_any_class_name_under_either_memory_rule() {
    let gavel = serve(&[JAVA]).await;
    let source =
        "public class Solution { public static void main(String[] a) { System.out.print(1); } }";
    for per_process in [false, true] {
        let solution = program(JAVA, source).with("memory_limit", 128_000);
        solution
            .with("enable_per_process_and_thread_memory_limit", per_process)
            .prints(&gavel, "1")
            .await;
    }
}

#[tokio::test]
#[ignore = "needs a sandbox and a JDK"]
async fn fifty_java_builds_at_once_all_succeed() {
    let gavel = serve(&[JAVA]).await;
    let programs = (0..50).map(|number| java(&format!("System.out.print({number});")));
    for (number, result) in all_at_once(&gavel, programs).await.iter().enumerate() {
        assert_fields(result, &json!({ "status_id": 3, "stdout": number.to_string() }));
    }
}

#[tokio::test]
#[ignore = "needs a sandbox and Python"]
async fn large_input_and_output_pass_up_to_their_caps() {
    let gavel = serve(&[PYTHON]).await;
    let length = program(PYTHON, "print(len(input()))").with("stdin", "x".repeat(5_000_000));
    length.prints(&gavel, "5000000\n").await;

    let large = program(PYTHON, "print(\"x\"*2000000)");
    large.clone().with("max_file_size", 4096).prints(&gavel, &("x".repeat(2_000_000) + "\n")).await;
    let cut = json!({ "verdict": "output_limit_exceeded", "stdout": "x".repeat(1 << 20) });
    large.gives(&gavel, cut).await;
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_build_that_does_not_end_frees_its_worker() {
    let setup = setup(&[MULTI_FILE]).set("COUNT", "1").set("MAX_WALL_TIME_LIMIT", "2");
    let gavel = setup.start().await;
    let expected = json!({ "status_id": 6, "compile_output": "Compilation time limit exceeded.", "stdout": null });
    multi_file(&[("compile", "sleep 999"), ("run", "echo ran")]).gives(&gavel, expected).await;
    multi_file(&[("run", "echo ok")]).prints(&gavel, "ok\n").await;
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn unusable_additional_files_are_refused_with_the_reason() {
    let gavel = serve(&[MULTI_FILE]).await;
    let not_a_zip = multi_file(&[]).with("additional_files", "bm90IGEgemlw");
    assert!(not_a_zip.refusal(&gavel, "additional_files").await.contains("not a readable zip"));
    let no_script = multi_file(&[("main.c", "")]);
    assert!(no_script.refusal(&gavel, "additional_files").await.contains("no script named"));
}
