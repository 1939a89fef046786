//! Right programs that a toolchain would refuse on its own defaults.

use reqwest::Method;
use serde_json::{Value, json};

use crate::common::*;
use crate::support::{Client, Response};

/// A jar with one class, whose `lib.U.s()` returns "hi".
const JAR: &str = include_str!("../languages/library.jar.base64");

async fn piston_prints(gavel: &Client, language: &str, files: Value, stdout: &str) {
    let body = json!({ "language": language, "version": "*", "files": files });
    let reply = gavel.post("/api/v2/execute", &body).await.expect(200);
    assert_fields(&reply["run"], &json!({ "code": 0, "output": stdout }));
}

async fn run_code(gavel: &Client, language: &str, code: &str) -> Value {
    let body = json!({ "language": language, "code": code, "compile_timeout": 60 });
    gavel.post("/run_code", &body).await.expect(200)
}

#[tokio::test]
#[ignore = "needs a sandbox and Python"]
async fn python_reads_and_prints_integers_of_any_length() {
    let gavel = serve(&[PYTHON, MULTI_FILE]).await;
    let source = "print(len(str(int('9' * 5000) + 1)))";
    program(PYTHON, source).prints(&gavel, "5001\n").await;
    multi_file(&[("run", "python3 a.py"), ("a.py", source)]).prints(&gavel, "5001\n").await;
}

#[tokio::test]
#[ignore = "needs a sandbox and rustc"]
async fn rust_is_the_2021_edition_unless_the_options_name_another() {
    let gavel = serve(&[RUST]).await;
    // An array gives its items by value from the 2021 edition on, and by reference before.
    let source = r#"fn main() { print!("{}", std::mem::size_of_val(&[1u8].into_iter().next())); }"#;
    program(RUST, source).prints(&gavel, "2").await;
    for options in ["--edition 2018", "-g --edition=2015"] {
        program(RUST, source).with("compiler_options", options).prints(&gavel, "8").await;
    }
}

#[tokio::test]
#[ignore = "needs a sandbox, gcc, g++ and a JDK"]
async fn online_judge_is_defined_only_for_a_stored_problem() {
    let gavel = setup(&[C, CPP, JAVA]).set("AUTHZ_TOKEN", "setter").start().await;
    let problem = json!({ "test_cases": [{ "stdin": "", "expected_output": "yes" }] });
    let upload = gavel.request(Method::PUT, "/problems/p").header("X-Auth-User", "setter");
    let upload = upload.header("Content-Type", "application/json").body(problem.to_string());
    Response::of(upload).await.unwrap().expect(201);

    let c = "#include <stdio.h>\nint main() {\n#ifdef ONLINE_JUDGE\nputs(\"yes\");\n#else\nputs(\"no\");\n#endif\n}";
    let jvm = r#"System.out.println(System.getProperty("ONLINE_JUDGE") == null ? "no" : "yes");"#;
    for program in [program(C, c), program(CPP, c), java(jvm)] {
        program.clone().prints(&gavel, "no\n").await;
        program.with("problem", "p").gives(&gavel, json!({ "verdict": "accepted" })).await;
    }
    let optimised = gavel.post("/run", &json!({ "language": "c", "code": c })).await.expect(200);
    assert_eq!(optimised["stdout"], "no\n");
}

#[tokio::test]
#[ignore = "needs a sandbox and Node.js"]
async fn javascript_may_be_a_module_or_commonjs() {
    let gavel = serve(&[JAVASCRIPT]).await;
    let sources = [
        "import fs from 'node:fs'; console.log(await fs.promises.readFile('n', 'utf8'))",
        "const fs = require('fs'); if (require.main === module) console.log(+await fs.promises.readFile('n'))",
        "await (async () => console.log(7))()",
        "import { pathToFileURL as url } from 'url'; if (import.meta.url == url(process.argv[1])) console.log(7)",
        "import { n } from './module.js'; console.log(n)",
        "function await(n) { with (console) log(n) } sloppy = 07; await (sloppy) // import",
    ];
    let (number, module) = (("n", "7"), ("module.js", "export const n = 7"));
    for source in sources {
        program(JAVASCRIPT, source).files(&[number, module]).prints(&gavel, "7\n").await;
        let others = [number, module].map(|(name, text)| json!({ "name": name, "content": text }));
        let files = json!([{ "content": source }, others[0], others[1]]);
        piston_prints(&gavel, "javascript", files, "7\n").await;
    }
    for wrong in ["await Promise.reject(new Error())", "await new Promise(() => {})", "import )"] {
        program(JAVASCRIPT, wrong).gives(&gavel, json!({ "verdict": "runtime_error" })).await;
    }
}

#[tokio::test]
#[ignore = "needs a sandbox and TypeScript"]
async fn typescript_may_await_at_the_top_and_run_code_checks_no_types() {
    let gavel = serve(&[TYPESCRIPT]).await;
    let source = "import { n } from './other'; export const m: number = await Promise.resolve(n); \
                  for await (const it of [m]) console.log(it, typeof require, typeof import.meta.url)";
    let awaiting = program(TYPESCRIPT, source).files(&[("other.ts", "export const n = 7")]);
    awaiting.prints(&gavel, "7 function string\n").await;

    let importing = program(TYPESCRIPT, "import { n } from './lib'; console.log(n)").files(&[
        ("lib/index.ts", "export * from '../awaits'"),
        ("awaits.ts", "import fs from 'fs'; export const n = await Promise.resolve(typeof fs)"),
    ]);
    importing.prints(&gavel, "object\n").await;

    let mistyped = "const n: string = await Promise.resolve(7); console.log(n)";
    let refused = program(TYPESCRIPT, mistyped).gives(&gavel, json!({ "status_id": 6 })).await;
    assert_eq!(text(&refused, "compile_output").matches("error TS").count(), 1);
    let reply = run_code(&gavel, "typescript", mistyped).await;
    assert_eq!(reply["run_result"]["stdout"], "7\n", "{reply}");
    assert_eq!(run_code(&gavel, "typescript", "let n = ;").await["status"], "Failed");
}

#[tokio::test]
#[ignore = "needs a sandbox, gcc, g++, zlib, OpenSSL and AddressSanitizer"]
async fn libraries_and_sanitizers_link_and_run() {
    let gavel = serve(&[C, CPP]).await;
    let zlib = "#include <zlib.h>\nint main() { return crc32(0, 0, 0); }";
    let md5 = "#include <openssl/md5.h>\nint main() { unsigned char d[16]; return MD5(d, 0, d)[0] != 0xd4; }";
    for (language, name) in [(C, "c"), (CPP, "cpp")] {
        for options in ["-lz", "-static -l z", "-fsanitize=address -lz"] {
            let linked = program(language, zlib).with("compiler_options", options);
            linked.gives(&gavel, json!({ "status_id": 3, "stderr": null })).await;
        }
        let reply = run_code(&gavel, name, md5).await;
        assert_eq!(reply["status"], "Success", "{reply}");
    }
    let overflow = program(C, "int main(int n, char **v) { volatile char a[1]; return a[n]; }");
    let caught = overflow.with("compiler_options", "-fsanitize=address");
    let caught = caught.gives(&gavel, json!({ "verdict": "runtime_error" })).await;
    assert!(text(&caught, "stderr").contains("stack-buffer-overflow"));
}

#[tokio::test]
#[ignore = "needs a sandbox and a JDK"]
async fn java_finds_its_main_its_jars_and_its_locale() {
    let gavel = serve(&[JAVA]).await;
    let main =
        |value| format!("public static void main(String[] a) {{ System.out.print({value}); }}");
    let price = main("lib.U.s() + java.text.NumberFormat.getCurrencyInstance().format(1234.5)");
    let source = format!("class Driver {{ {price} }} public class Solution {{}}");
    let jar = json!([{ "name": "lib/u.jar", "content": JAR.trim(), "encoding": "base64" }]);
    program(JAVA, &source).with("files", jar).prints(&gavel, "hi$1,234.50").await;

    let (first, second) = (main("1"), main("2"));
    let source = format!("public class A {{ {first} }} public class Main {{ {second} }}");
    piston_prints(&gavel, "java", json!([{ "name": "any-name", "content": source }]), "1").await;
}

#[tokio::test]
#[ignore = "needs a sandbox, a JDK, Node.js and Go"]
async fn a_runtimes_own_threads_leave_the_limit_to_the_program() {
    let gavel = serve(&[JAVA, JAVASCRIPT, GO]).await;
    let threads = "var all = new java.util.concurrent.CyclicBarrier(4); for (int i = 0; i < 3; i++) \
                   new Thread(() -> { try { all.await(); } catch (Exception e) {} }).start(); \
                   all.await(); System.out.println(1);";
    let programs = [
        (java(threads), 4),
        (program(JAVASCRIPT, "require('fs').stat('.', () => console.log(1))"), 1),
        (
            program(
                GO,
                "package main\nimport (\"fmt\"; \"runtime\")\nfunc main() { runtime.GC(); fmt.Println(1) }",
            ),
            1,
        ),
    ];
    for (program, limit) in programs {
        program.with("max_processes_and_or_threads", limit).prints(&gavel, "1\n").await;
    }
}

#[tokio::test]
#[ignore = "needs a sandbox, a JDK, Node.js and Python"]
async fn runtimes_start_threads_and_recurse_under_a_stack_limit_of_a_terabyte() {
    let terabyte = 1_u64 << 30;
    let setup = setup(&[JAVA, JAVASCRIPT, PYTHON]).set("MAX_STACK_LIMIT", terabyte.to_string());
    let setup = setup.set("MAX_MEMORY_LIMIT", terabyte.to_string());
    let gavel = setup.set("WORKER_MEMORY", "1024GB").start().await;
    let programs = [
        java(
            "System.out.println(new Object() { int f(int n) { return n < 1 ? 1 : f(n - 1); } }.f(1000000));",
        ),
        program(
            JAVASCRIPT,
            "const f = (n) => n < 1 ? 1 : f(n - 1); require('fs').stat('.', () => console.log(f(1e6)))",
        ),
        program(PYTHON, "import threading\nthreading.Thread(target=print, args=[1]).start()"),
    ];
    for program in programs {
        let unbounded = program.with("stack_limit", terabyte).with("memory_limit", terabyte);
        unbounded.prints(&gavel, "1\n").await;
    }
}

#[tokio::test]
#[ignore = "needs a sandbox, a JDK and Node.js"]
async fn a_runtime_that_a_script_starts_is_sized_to_the_run() {
    let gavel = serve(&[JAVA, JAVASCRIPT, MULTI_FILE]).await;
    let java = "class A { public static void main(String[] a) { \
                System.out.println(Runtime.getRuntime().maxMemory() < 128e6); } }";
    let run = "node -p 'v8.getHeapStatistics().heap_size_limit < 128e6' && exec java A";
    let files = [("A.java", java), ("compile", "javac A.java && java A"), ("run", run)];
    multi_file(&files).prints(&gavel, "true\ntrue\n").await;
}
