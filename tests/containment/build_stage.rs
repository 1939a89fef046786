//! A compiler is as hostile as a program.

use std::fs;
use std::process::Output;

use serde_json::{Value, json};

use crate::arena::{Arena, Site, Unguarded, open_to_all, run, runs_controls};
use crate::{at_every_site, paths};

const SECRET: &str = "the_hosts_secret";
const BUILD_KILOBYTES: u32 = 64_000;

/// Writes what it can read of the file `TARGET` into the compiler's output.
const PLUG_IN: &str = r#"
#include <stdio.h>
int plugin_is_GPL_compatible;
int plugin_init(void) {
    char line[64] = "";
    FILE *target = fopen(TARGET, "r");
    fprintf(stderr, "plug-in ran: %s\n", target ? fgets(line, sizeof line, target) : "");
    return 0;
}"#;

async fn start(site: Site, languages: &str) -> Arena {
    let setup = site.setup().set("WORKER_LANGUAGES", languages);
    let setup =
        setup.set("MEMORY_LIMIT", "32000").set("MAX_MEMORY_LIMIT", BUILD_KILOBYTES.to_string());
    Arena::with(site, setup).await
}

/// Runs `command` on `source`, saved as `name`, with no sandbox.
fn compile_unguarded(name: &str, source: &str, command: &str) -> Output {
    let unguarded = Unguarded::new();
    fs::write(unguarded.folder().join(name), source).unwrap();
    unguarded.command("sh").args(["-c", command]).output().unwrap()
}

#[track_caller]
fn assert_build_failed(result: &Value, words: &str) {
    let said = result["compile_output"].as_str().unwrap_or_default();
    assert!(result["status_id"] == 6 && said.contains(words), "{} {said:.2000}", result["status"]);
}

/// With no sandbox the compiler goes on past twice the build's memory, and is stopped only there.
fn assert_unbounded(name: &str, source: &str) {
    let command = format!("ulimit -v {}; gcc -fsyntax-only {name}", BUILD_KILOBYTES * 3);
    let said =
        String::from_utf8_lossy(&compile_unguarded(name, source, &command).stderr).into_owned();
    assert!(said.contains("out of memory") || said.contains("memory exhausted"), "{said:.2000}");
}

at_every_site!(a_compiler_cannot_read_the_host);
async fn a_compiler_cannot_read_the_host(site: Site) {
    let arena = start(site, "c").await;
    let file = arena.gavel.setup.folder().join("secret");
    fs::write(&file, SECRET).unwrap();
    open_to_all(&file);
    let leaks = |output: &Output| String::from_utf8_lossy(&output.stderr).contains(SECRET);

    let include = format!("#include {file:?}\nint main() {{}}");
    assert!(leaks(&compile_unguarded("main.c", &include, "gcc main.c")));
    let result = arena.gavel.run(json!({ "language_id": 50, "source_code": include })).await;
    assert_build_failed(&result, "fatal error");
    assert!(!result["compile_output"].to_string().contains(SECRET));

    let unguarded = Unguarded::new_in(arena.gavel.setup.folder());
    fs::write(unguarded.folder().join("plug.c"), PLUG_IN).unwrap();
    run(unguarded.command("gcc").args([
        "-shared",
        "-fPIC",
        &format!("-DTARGET={file:?}"),
        "plug.c",
        "-o",
        "plug.so",
    ]));
    let plug_in = unguarded.folder().join("plug.so");
    assert!(leaks(&compile_unguarded(
        "main.c",
        "int main() {}",
        &format!("gcc -fplugin={} main.c", plug_in.display())
    )));
    let submission = json!({
        "language_id": 50,
        "source_code": "int main() {}",
        "compiler_options": "-fplugin=./plug.so",
        "additional_files": paths::zip(&[("plug.so", &fs::read(plug_in).unwrap())]),
    });
    let said = arena.gavel.run(submission).await["compile_output"].to_string();
    assert!(said.contains("plug-in ran") && !said.contains(SECRET), "{said}");
}

at_every_site!(a_compiler_is_held_to_its_limits);
async fn a_compiler_is_held_to_its_limits(site: Site) {
    let arena = start(site, "c").await;
    let build = async |source: &str| {
        arena.gavel.run(json!({ "language_id": 50, "source_code": source })).await
    };

    let doubling: String = (1..40).map(|n| format!("#define M{n} M{0} M{0}\n", n - 1)).collect();
    let macro_bomb = format!("#define M0 1,\n{doubling}int a[] = {{ M39 }};");
    for source in ["#include \"/dev/zero\"", &macro_bomb] {
        if runs_controls() {
            assert_unbounded("main.c", source);
        }
        assert_build_failed(&build(source).await, "Compilation memory limit exceeded.");
    }

    let enormous = |megabytes: u32| format!("char a[{megabytes} << 20] = {{ 1 }}; int main() {{}}");
    if runs_controls() {
        let built = compile_unguarded(
            "main.c",
            &enormous(70),
            "gcc -c main.c && test $(wc -c < main.o) -gt 70000000",
        );
        assert!(built.status.success());
    }
    for megabytes in [70, 2000] {
        assert_eq!(build(&enormous(megabytes)).await["status_id"], 6);
    }
    assert_eq!(build(&enormous(1)).await["status_id"], 3);
}

at_every_site!(a_template_bomb_in_cpp_is_stopped);
async fn a_template_bomb_in_cpp_is_stopped(site: Site) {
    let bomb =
        "template <int N, class T> struct Bomb : Bomb<N - 1, T *>, Bomb<N - 1, T const (*)[1]> {};
        template <class T> struct Bomb<0, T> {};
        Bomb<60, int> bomb;";
    assert_unbounded("main.cpp", bomb);
    let arena = start(site, "cpp").await;
    let result = arena.gavel.run(json!({ "language_id": 54, "source_code": bomb })).await;
    assert_build_failed(&result, "Compilation memory limit exceeded.");
}
