//! What every language must do on default limits.

use std::fs;
use std::path::Path;
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use crate::common::*;
use crate::support::binary;

#[test]
#[ignore = "needs a sandbox, Python 3.11, gcc, g++, Go, a JDK, Node.js and rustc"]
fn the_core_languages_pass_the_check_of_every_language() {
    let data = tempfile::tempdir().unwrap();
    let output =
        Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("../scripts/check-languages"))
            .args([
                "--no-install",
                "bash",
                "c",
                "cpp",
                "go",
                "java",
                "javascript",
                "python",
                "rust",
            ])
            .env("GAVEL_TEST_BIN_DIR", binary("gavel").parent().unwrap())
            .env("DATA_DIR", data.path().join("data"))
            .env("WARM_UP", "false")
            .output()
            .unwrap();
    let table = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{table}{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(table.matches("| pass ").count(), 8 * 6, "{table}");
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn an_operator_adds_one_language_and_replaces_another() {
    let setup = setup(&[BASH, 2000]);
    let folder = setup.folder().join("data/languages");
    fs::create_dir_all(&folder).unwrap();
    let bash = include_str!("../../crates/languages/catalogue/bash.toml");
    let added = bash.replace("id = 46", "id = 2000").replace("aliases =", "# aliases =");
    fs::write(folder.join("mine.toml"), &added).unwrap();
    fs::write(folder.join("bash.toml"), bash.replace(r#""{source}""#, r#""-e", "{source}""#))
        .unwrap();

    let gavel = setup.start().await;
    let source = "false; echo on";
    program(BASH, source).gives(&gavel, json!({ "status_id": 11, "stdout": null })).await;
    let by_name = Program(json!({ "language": "mine", "source_code": source }));
    assert_eq!(by_name.prints(&gavel, "on\n").await["language_id"], 2000);
    assert!(gavel.get("/metrics").await.text.contains(r#"language="mine""#));

    fs::write(folder.join("mine.toml"), added.replace("id = 2000", "id = 71")).unwrap();
    let mut refused = gavel.setup.launch("gavel", &[]).spawn();
    refused.wait_for_log("mine.toml, line 3: the id 71 belongs to python").await;
}

/// Programs in one language, each written with LF line ends.
struct Samples {
    id: u32,
    /// Prints `héllo`, its first argument and its line of input, with spaces between.
    greeting: &'static str,
    /// The status of a source that is not in the language at all.
    nonsense_status: u32,
}

async fn check(Samples { id, greeting, nonsense_status }: Samples) {
    // The first request comes before the toolchain has been tried.
    let gavel = setup(&[id]).start_cold().await;
    let greeting_in = |source: &str| {
        program(id, source).with("command_line_arguments", "'£ x'").with("stdin", "日本\n")
    };
    let expected = "héllo £ x 日本\n";
    let result = greeting_in(greeting)
        .with("expected_output", expected)
        .gives(&gavel, json!({ "verdict": "accepted", "stderr": null, "compile_output": null }))
        .await;
    let version = text(&result, "language_version");
    assert!(text(&result["language"], "name").ends_with(&format!("{version})")));

    let from_windows = format!("\u{feff}{}", greeting.replace('\n', "\r\n"));
    greeting_in(&from_windows)
        .with("enable_per_process_and_thread_memory_limit", true)
        .prints(&gavel, expected)
        .await;

    let result =
        program(id, ") nonsense (").gives(&gavel, json!({ "status_id": nonsense_status })).await;
    let complaint = if nonsense_status == 6 { "compile_output" } else { "stderr" };
    assert!(text(&result, complaint).contains(['1']), "it names no line");
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn bash() {
    check(Samples {
        id: BASH,
        greeting: "#!/bin/bash\nread -r line\nif true; then\n  echo héllo \\\n \"$1\" \"$line\"\nfi\n",
        nonsense_status: 11,
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sandbox and gcc"]
async fn c() {
    check(Samples {
        id: C,
        greeting: r#"#include <math.h>
            #include <stdio.h>
            int main(int count, char **words) {
                char line[99];
                if (cbrt(count) > 1) printf("héllo %s %s", words[1], fgets(line, 99, stdin));
            }"#,
        nonsense_status: 6,
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sandbox and g++"]
async fn cpp() {
    check(Samples {
        id: CPP,
        greeting: r#"#include <iostream>
            int main(int, char **words) { std::cout << "héllo " << words[1] << ' ' << std::cin.rdbuf(); }"#,
        nonsense_status: 6,
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sandbox and Python"]
async fn python() {
    check(Samples {
        id: PYTHON,
        greeting: "import sys\nprint('héllo', \\\n  sys.argv[1], input())\n",
        nonsense_status: 11,
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sandbox and Node.js"]
async fn javascript() {
    check(Samples {
        id: JAVASCRIPT,
        greeting: "#!/usr/bin/env node\nconst line = require('fs').readFileSync(0, 'utf8').trim();\n\
                   console.log('héllo', process.argv[2], line);\n",
        nonsense_status: 11,
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sandbox and a JDK"]
async fn java() {
    check(Samples {
        id: JAVA,
        greeting: r#"public class Main {
            public static void main(String[] a) {
                System.out.println("héllo " + a[0] + " " + new java.util.Scanner(System.in).next());
            } }"#,
        nonsense_status: 6,
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sandbox and rustc"]
async fn rust() {
    check(Samples {
        id: RUST,
        greeting: r#"fn main() {
                let mut line = String::new();
                std::io::stdin().read_line(&mut line).unwrap();
                print!("héllo {} {}", std::env::args().nth(1).unwrap(), line);
            }"#,
        nonsense_status: 6,
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sandbox and Go"]
async fn go() {
    check(Samples {
        id: GO,
        greeting: r#"package main
            import ("fmt"; "os")
            func main() {
                var line string
                fmt.Scan(&line)
                fmt.Println("héllo", os.Args[1], line)
            }"#,
        nonsense_status: 6,
    })
    .await;
}

#[tokio::test]
#[ignore = "needs a sandbox and gcc"]
async fn ids_that_differ_only_by_version_share_the_compiler() {
    let gavel = serve(&[C]).await;
    let listed = gavel.get("/languages").await.expect(200);
    let result = program(103, "int main() { return 0; }")
        .gives(&gavel, json!({ "status_id": 3, "language_id": 103 }))
        .await;
    let name = format!("C (GCC {})", text(&result, "language_version"));
    assert_eq!(listed, json!([48, 49, 50, 103].map(|id| json!({ "id": id, "name": name }))));
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn plain_text_comes_back_byte_for_byte() {
    let gavel = serve(&[TEXT]).await;
    let source = "\u{feff}a \r\n$b";
    program(TEXT, source).with("stdin", "unused").prints(&gavel, source).await;
    let appended = program(TEXT, "a\n").files(&[("b", "b\n")]).with("command_line_arguments", "b");
    appended.prints(&gavel, "a\nb\n").await;
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn an_executable_is_a_binary_or_a_script() {
    let gavel = serve(&[EXECUTABLE]).await;
    for script in ["#!/bin/sh\necho $1", "\u{feff}#!/bin/sh\r\necho $1\r\n", "echo $1"] {
        program(EXECUTABLE, script).with("command_line_arguments", "a").prints(&gavel, "a\n").await;
    }
    let binary = STANDARD.encode(fs::read("/bin/bash").unwrap());
    let binary = program(EXECUTABLE, &binary).with("command_line_arguments", "-c 'exit 42'");
    let path = "/submissions?wait=true&base64_encoded=true&fields=exit_code";
    assert_eq!(gavel.post(path, &binary.0).await.expect(201), json!({ "exit_code": 42 }));
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_source_saved_as_utf16_runs() {
    let gavel = serve(&[BASH]).await;
    let saved: Vec<u8> = "\u{feff}echo é\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let submission = program(BASH, &STANDARD.encode(saved));
    let path = "/submissions?wait=true&base64_encoded=true&fields=stdout";
    let result = gavel.post(path, &submission.0).await.expect(201);
    assert_eq!(STANDARD.decode(text(&result, "stdout").trim()).unwrap(), "é\n".as_bytes());
}

/// The host may have no right to these levels as an ordinary user, but root has.
#[tokio::test]
#[ignore = "needs root, and Node.js, a JDK, Go, gcc and Python outside any home folder"]
async fn the_weaker_sandbox_levels_run_them_too() {
    let temporary_file = "import tempfile\nwith tempfile.TemporaryFile(): print(1)";
    let programs = [
        program(C, "#include <stdio.h>\nint main() { puts(\"1\"); }"),
        program(GO, "package main\nimport \"os\"\nfunc main() { os.Stdout.WriteString(\"1\\n\") }"),
        crate::common::java("java.io.File.createTempFile(\"one\", null); System.out.println(1);"),
        program(JAVASCRIPT, "console.log(1)"),
        program(PYTHON, temporary_file),
        multi_file(&[("compile", "echo 1 > one"), ("run", "cp one ~ && cat ~/one")]),
    ];
    for level in ["rootless", "landlock"] {
        let setup = setup(&[C, GO, JAVA, JAVASCRIPT, PYTHON, MULTI_FILE]).set("SANDBOX", level);
        let gavel = setup.start().await;
        for program in programs.clone() {
            program.prints(&gavel, "1\n").await;
        }
    }
}
