//! The build cache and the warm-ups change how long a build takes, and nothing else.

use std::fs::{self, DirEntry, File};
use std::path::PathBuf;

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::common::*;
use crate::support::{Client, Gavel, eventually};

const GREETER: &str = r#"#include <stdio.h>
int main(void) { int n; scanf("%d", &n); printf("%s %d\n", GREETING, n); }"#;

async fn lookups(gavel: &Client, cache: &str, result: &str) -> u64 {
    let metrics = gavel.get("/metrics").await.text;
    let name = format!("gavel_cache_lookups_total{{cache=\"{cache}\",result=\"{result}\"}} ");
    metrics.lines().find_map(|line| line.strip_prefix(&name)?.parse().ok()).unwrap_or(0)
}

fn finished(gavel: &Gavel, language: &str) -> Vec<PathBuf> {
    let shelf = fs::read_dir(gavel.setup.folder().join("data/warm").join(language)).unwrap();
    let is_finished = |entry: &DirEntry| !entry.file_name().to_string_lossy().starts_with('.');
    shelf.map(Result::unwrap).filter(is_finished).map(|entry| entry.path()).collect()
}

fn greeter(greeting: &str, number: u32) -> Program {
    let header = json!([{ "name": "g.h", "content": format!("#define GREETING \"{greeting}\"") }]);
    let source = format!("#include \"g.h\"\n{GREETER}");
    program(C, &source).with("files", header).with("stdin", number.to_string())
}

#[tokio::test]
#[ignore = "needs a sandbox and gcc"]
async fn equal_inputs_are_built_once_and_any_difference_is_built_anew() {
    let gavel = serve(&[C]).await;
    let expected: Vec<_> = (0..10).map(|number| format!("hi {number}\n")).collect();
    join_all((0..).zip(&expected).map(|(n, line)| greeter("hi", n).prints(&gavel, line))).await;
    greeter("hi", 1).with("memory_limit", 64_000).prints(&gavel, "hi 1\n").await;
    assert_eq!(lookups(&gavel, "builds", "miss").await, 1);
    assert_eq!(lookups(&gavel, "builds", "hit").await, 10);

    greeter("ho", 1).prints(&gavel, "ho 1\n").await;
    let swapped = greeter("hi", 1).with("compiler_options", "-Dmain=other");
    swapped.gives(&gavel, json!({ "status_id": 6 })).await;
    greeter("hi", 1).prints(&gavel, "hi 1\n").await;
    assert_eq!(lookups(&gavel, "builds", "miss").await, 3);
}

#[tokio::test]
#[ignore = "needs a sandbox and gcc"]
async fn a_run_cannot_change_the_cached_build_and_warnings_come_back_with_it() {
    let gavel = serve(&[C]).await;
    let vandal = program(
        C,
        r#"#warning careful
#include <stdio.h>
int main(void) { printf("%d", !fopen("left", "r")); fopen("left", "w"); return remove("a.out"); }"#,
    );
    for _ in 0..3 {
        let result = vandal.clone().prints(&gavel, "1").await;
        assert!(text(&result, "compile_output").contains("careful"));
    }
    assert_eq!(lookups(&gavel, "builds", "hit").await, 2);
}

#[tokio::test]
#[ignore = "needs a sandbox and gcc"]
async fn what_may_differ_from_build_to_build_is_never_cached() {
    let gavel = serve(&[C, MULTI_FILE]).await;
    let clock = program(C, "int main(void) { return sizeof __TIME__ != 9; }");
    let script = multi_file(&[("compile", "date +%N >made"), ("run", "cat made")]);
    let mut made = Vec::new();
    for _ in 0..2 {
        clock.clone().gives(&gavel, json!({ "status_id": 3 })).await;
        made.push(script.clone().gives(&gavel, json!({ "status_id": 3 })).await["stdout"].clone());
    }
    assert_ne!(made[0], made[1]);
    assert_eq!(lookups(&gavel, "builds", "hit").await, 0);
}

/// Sources on which a precompiled header or another linker could make a difference.
fn tricky_cpp() -> Vec<Program> {
    let all = "#include <bits/stdc++.h>\n";
    let sources = [
        format!("{all}{all}#include <iostream>\nint main() {{ std::cout << std::max(1, 2); }}"),
        format!("#define NDEBUG\n{all}int main() {{ assert(0); }}"),
        format!("{all}int main() {{ try {{ std::stoi(\"x\"); }} catch (...) {{ return 7; }} }}"),
        format!("{all}void missing();\nint main() {{ missing(); }}"),
        "#include <iostream>\nint main() { std::map<int, int> none; }".to_owned(),
        "#include <cstdio>\nint count, list;\nint main() { std::puts(\"plain\"); }".to_owned(),
        // One past the end of an array, where another linker puts `stdout`.
        "#include <cstdio>\nint a[100], n = 100;\nint main() { a[n] = n; printf(\"%d\", a[n]); fflush(stdout); }".to_owned(),
        // A `ret` instruction, among the constants.
        "const char code[] = \"\\xc3\";\nint main() { ((void (*)())code)(); }".to_owned(),
    ];
    let own_header = json!([{ "name": "bits/stdc++.h", "content": "#define CODE 5" }]);
    let own = program(CPP, "#include \"bits/stdc++.h\"\nint main() { return CODE; }");
    let plain = sources.iter().map(|source| program(CPP, source));
    plain.chain([own.with("files", own_header)]).collect()
}

async fn results(gavel: &Client, programs: Vec<Program>) -> Vec<[Value; 4]> {
    let results = join_all(programs.into_iter().map(|program| gavel.run(program.0))).await;
    let fields = ["status_id", "exit_code", "stdout", "compile_output"];
    results.iter().map(|result| fields.map(|field| result[field].clone())).collect()
}

/// The linker's complaints name a temporary file.
fn without_temporary_names(results: &[[Value; 4]]) -> String {
    let temporary = regex_lite::Regex::new(r"/cc\w+\.o").unwrap();
    temporary.replace_all(&format!("{results:#?}"), "").into_owned()
}

#[tokio::test]
#[ignore = "needs a sandbox, g++ and a JDK"]
async fn warm_builds_give_what_cold_ones_do() {
    let programs = || {
        let java = [java("System.out.print(\"é\" + List.of(1));"), java("int wrong = \"\";")];
        tricky_cpp().into_iter().chain(java).collect()
    };
    let cold = results(&*serve(&[CPP, JAVA]).await, programs()).await;
    let statuses: Vec<_> = cold.iter().map(|result| result[0].as_u64().unwrap()).collect();
    assert_eq!(statuses, [3, 3, 11, 6, 6, 3, 3, 7, 11, 3, 6]);

    let gavel = setup(&[CPP, JAVA]).set("WARM_UP", "true").start().await;
    let warm = results(&gavel, programs()).await;
    assert_eq!(without_temporary_names(&warm), without_temporary_names(&cold));
    assert_eq!(lookups(&gavel, "warm_ups", "hit").await, programs().len() as u64);

    // With the header beside it spoilt, only the precompiled one can serve.
    let include = finished(&gavel, "cpp")[0].join("include");
    fs::write(include.join("marker"), "").unwrap();
    for header in ["iostream", "bits/stdc++.h"] {
        assert!(!include.join(header).is_symlink(), "GCC would look beside the original");
        fs::write(include.join(header), "#error not precompiled").unwrap();
        let marked =
            format!("#include <{header}>\n#include <marker>\nint main() {{ std::cout << 1; }}");
        program(CPP, &marked).prints(&gavel, "1").await;
    }

    // And when that is spoilt too, the program is not to blame.
    let precompiled = File::options().write(true).open(include.join("iostream.gch")).unwrap();
    precompiled.set_len(precompiled.metadata().unwrap().len() / 2).unwrap();
    program(CPP, "#include <iostream>\nint main() { std::cout << 2; }").prints(&gavel, "2").await;
}

#[tokio::test]
#[ignore = "needs a sandbox and g++"]
async fn options_that_come_twice_get_a_warm_up_that_serves_only_them() {
    let gavel = setup(&[CPP]).set("WARM_UP", "true").start().await;
    let headers = || finished(&gavel, "cpp").len();
    let says = |number: u32, options: &str| {
        let source =
            format!("#include <iostream>\nint main() {{ std::cout << WORD; }} // {number}");
        program(CPP, &source).with("compiler_options", options)
    };
    assert_eq!(headers(), 1);
    for number in 0..2 {
        says(number, "-DWORD=1 -include cstdio").prints(&gavel, "1").await;
        says(number, "-DWORD=2").prints(&gavel, "2").await;
    }
    gavel.get("/readyz?warm=true").await.expect(200);
    eventually("a second warm-up", async || (headers() == 2).then_some(())).await;
    says(2, "-DWORD=2").prints(&gavel, "2").await;
    assert_eq!(lookups(&gavel, "warm_ups", "hit").await, 1);
    says(2, "").gives(&gavel, json!({ "status_id": 6 })).await;

    // Anyone may delete them.
    fs::remove_dir_all(gavel.setup.folder().join("data/warm")).unwrap();
    says(3, "-DWORD=2").prints(&gavel, "2").await;
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_warm_up_is_made_anew_when_what_it_depends_on_changes() {
    let setup = setup(&[]);
    let (languages, watched) = (setup.folder().join("languages"), setup.folder().join("watched"));
    let file = format!(
        r#"name = "Warmed"
        ids = [{{ id = 5000 }}]
        source_file = "script"
        recipe.hello = "echo hello, world"
        recipe.toolchain.programs = ["sh"]
        recipe.run.command = ["{{program}}", "script", "{{warm}}"]
        recipe.warm.command = ["/bin/sh", "-c", "date +%s%N >made"]
        recipe.warm.required = true
        recipe.warm.depends_on = [{watched:?}]"#
    );
    fs::create_dir(&languages).unwrap();
    fs::write(languages.join("warmed.toml"), file).unwrap();
    let setup = setup.set("LANGUAGES_DIR", languages.to_str().unwrap());
    let gavel = setup.set("WORKER_LANGUAGES", "warmed").start().await;
    let made = async || {
        let reader = program(5000, "cat $1/made && ! touch $1/made 2>/dev/null");
        reader.gives(&gavel, json!({ "status_id": 3 })).await["stdout"].clone()
    };
    let first = made().await;
    assert_eq!(made().await, first);
    fs::write(&watched, "").unwrap();
    assert_ne!(made().await, first);
}
