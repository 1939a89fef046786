//! The traps of runtimes that size themselves, buffer output or insist on names.

use serde_json::json;

use crate::common::*;

#[tokio::test]
#[ignore = "needs a sandbox and a JDK"]
async fn java_starts_the_class_that_the_source_calls_for() {
    let gavel = serve(&[JAVA]).await;
    let main =
        |word| format!("public static void main(String[] a) {{ System.out.print(\"{word}\"); }}");
    let sources = [
        format!(
            "// public class Other\npackage a.b;\npublic final class Café {{ {} }}",
            main("ok")
        ),
        format!("class Main {{ {} }} public class Solution {{ {} }}", main("no"), main("ok")),
        format!("public class Solution {{}} class Main {{ {} }}", main("ok")),
    ];
    for source in sources {
        program(JAVA, &source).prints(&gavel, "ok").await;
    }
}

#[tokio::test]
#[ignore = "needs a sandbox and a JDK"]
async fn javas_heap_and_stack_follow_the_limits() {
    let gavel = serve(&[JAVA]).await;
    let garbage = "byte[][] kept = new byte[400][]; \
                   for (int i = 0; i < 9999; i++) kept[i % 400] = new byte[50_000]; System.out.print(1);";
    java(garbage).with("memory_limit", 64_000).prints(&gavel, "1").await;
    java("Arrays.fill(new byte[80 << 20], (byte) 1); System.out.print(1);")
        .prints(&gavel, "1")
        .await;

    let refused = java("System.out.print(new long[1 << 28].length);");
    refused.with("redirect_stderr_to_stdout", true).gives(&gavel, out_of_memory()).await;

    let recursion = "new Object() { void down(int n) { if (n == 200_000) System.out.print(n); \
                     down(n + 1); } }.down(0);";
    let result = java(recursion)
        .gives(&gavel, json!({ "verdict": "runtime_error", "stdout": "200000" }))
        .await;
    assert!(text(&result, "stderr").contains("StackOverflowError"));
}

#[tokio::test]
#[ignore = "needs a sandbox and Node.js"]
async fn nodes_heap_and_stack_follow_the_limits() {
    let gavel = serve(&[JAVASCRIPT]).await;
    let garbage = "const kept = []; \
                   for (let i = 0; i < 4000; i++) kept[i % 300] = new Array(9000).fill(i); console.log(1)";
    program(JAVASCRIPT, garbage).with("memory_limit", 64_000).prints(&gavel, "1\n").await;

    let recursion = "(function down(n) { if (n == 200000) console.log(n); down(n + 1) })(0)";
    let expected = json!({ "verdict": "runtime_error", "stdout": "200000\n" });
    let result = program(JAVASCRIPT, recursion).gives(&gavel, expected).await;
    assert!(text(&result, "stderr").contains("Maximum call stack size exceeded"));
}

#[tokio::test]
#[ignore = "needs a sandbox and Node.js"]
async fn node_loses_no_output_when_it_exits_at_once() {
    let gavel = serve(&[JAVASCRIPT]).await;
    let source = "if (require.main === module) console.log('x'.repeat(4e6)); process.exit(0)";
    let whole = "x".repeat(4_000_000) + "\n";
    program(JAVASCRIPT, source).with("max_file_size", 4096).prints(&gavel, &whole).await;
}

#[tokio::test]
#[ignore = "needs a sandbox and Go"]
async fn go_collects_garbage_before_the_limit_and_shares_no_cache() {
    let gavel = serve(&[GO, MULTI_FILE]).await;
    let garbage = r#"package main
        var kept [1500][]byte
        func main() {
            for i := 0; i < 9000; i++ {
                kept[i%1500] = make([]byte, 50000)
                for j := 0; j < 50000; j += 4096 { kept[i%1500][j] = 1 }
            }
        }"#;
    program(GO, garbage).gives(&gavel, json!({ "status_id": 3 })).await;

    let look = r#"cache=$(go env GOCACHE); mkdir -p "$cache"; find "$cache" -name mark; touch "$cache/mark""#;
    for _ in 0..3 {
        let clean = json!({ "status_id": 3, "compile_output": null, "stdout": null });
        multi_file(&[("compile", look), ("run", look)]).gives(&gavel, clean).await;
    }
}

#[tokio::test]
#[ignore = "needs a sandbox, Python, g++ and rustc"]
async fn a_refused_allocation_gets_the_memory_verdict() {
    let gavel = serve(&[PYTHON, CPP, RUST]).await;
    let programs = [
        (program(PYTHON, "bytes(1 << 60)"), 11),
        (program(CPP, "int main() { new char[1L << 60]; }"), 10),
        (program(RUST, "fn main() { vec![1u8; 1 << 60]; }"), 10),
    ];
    for (program, status) in programs {
        program
            .gives(&gavel, json!({ "verdict": "memory_limit_exceeded", "status_id": status }))
            .await;
    }

    let handled =
        "import traceback\ntry: bytes(1 << 60)\nexcept MemoryError: traceback.print_exc()\n";
    program(PYTHON, handled).gives(&gavel, json!({ "verdict": "accepted" })).await;
    program(PYTHON, &format!("{handled}1 / 0"))
        .gives(&gavel, json!({ "verdict": "runtime_error" }))
        .await;
}

/// No test can add cores, but it can take all but one away: the count must not follow the host's.
#[tokio::test]
#[ignore = "needs a sandbox, taskset, Go and a JDK"]
async fn thread_pools_are_sized_to_the_run_and_not_to_the_host() {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let cores = status.lines().find_map(|line| line.strip_prefix("Cpus_allowed_list:")).unwrap();
    let core = cores.trim().split(['-', ',']).next().unwrap();
    let gavel = setup(&[GO, JAVA]).wrapper(&["taskset", "-c", core]).start().await;
    let source = "package main\nimport \"runtime\"\nfunc main() { print(runtime.GOMAXPROCS(0)) }";
    program(GO, source).gives(&gavel, json!({ "stderr": "2" })).await;
    java("System.out.print(Runtime.getRuntime().availableProcessors());").prints(&gavel, "2").await;
}
