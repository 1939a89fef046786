//! Libraries, fetched by the real package managers onto the host's own toolchains.

use super::mirror::{Mirror, PASSWORD};
use super::*;
use crate::common::text;

/// Waits until the server lists exactly these libraries for a language.
async fn until_listed(gavel: &Client, slug: &str, expected: &[(&str, &str)]) {
    let library = |(name, version): &(&str, &str)| json!({ "name": name, "version": version });
    let expected = Value::from_iter(expected.iter().map(library));
    eventually(&format!("{slug} to have {expected}"), async || {
        (listed(gavel, slug).await["libraries"] == expected).then_some(())
    })
    .await;
}

/// Checks that `source` has a function `doubled` that does as its name says.
async fn doubles(gavel: &Client, language: &str, source: &str) {
    let cases = json!([{ "arguments": [21], "expected": 42 }]);
    let call = in_language(language, source).with("function", "doubled").with("test_cases", cases);
    call.gives(gavel, json!({ "status_id": 3, "tests_passed": 1 })).await;
}

/// No script ran outside the sandbox, no run can read the mirror's password, and no second
/// toolchain was installed.
fn assert_harmless(mirror: &Mirror, setup: &Setup) {
    assert!(!mirror.trace.exists());
    let store = setup.folder().join("data/toolchains");
    let search = Command::new("grep").args(["-rl", PASSWORD]).arg(store).output().unwrap();
    assert_eq!(search.status.code(), Some(1), "{search:?}");
    assert_eq!(prefixes(setup).len(), 0);
}

#[tokio::test]
#[ignore = "needs a sandbox, Node.js, npm and TypeScript"]
async fn javascript_and_typescript_share_packages_that_come_and_go_while_a_server_runs() {
    let (mirror, setup) = Mirror::start(Deployment::Single, "javascript typescript");
    let gavel = setup.start().await;
    let said = languages(&gavel.setup, "install javascript+twice=1+@made/up", true);
    assert_says(&said, "the libraries are now twice=1.5.2, @made/up=3.0.0");
    assert_says(&languages(&gavel.setup, "install ts+twice=1", true), "are still");
    until_listed(&gavel, "typescript", &[("twice", "1.5.2"), ("@made/up", "3.0.0")]).await;
    assert_harmless(&mirror, &gavel.setup);

    let plain = in_language("javascript", "console.log(require('twice').twice(2))");
    plain.clone().prints(&gavel, "4\n").await;
    plain.clone().files(&[("node_modules/own/index.js", "")]).prints(&gavel, "4\n").await;
    let module = "import { word } from '@made/up'; console.log(word)";
    in_language("javascript", module).prints(&gavel, "module\n").await;
    let vandal = "try { require('fs').writeFileSync(require.resolve('twice'), '') }
        catch (error) { console.log(error.syscall) }";
    in_language("javascript", vandal).prints(&gavel, "open\n").await;
    doubles(&gavel, "javascript", "const doubled = (it) => require('twice').twice(it);").await;

    let solution = "exports.doubled = require('twice').twice";
    let tests = "import { twice } from 'twice'; import { doubled } from './solution.js';
        test('both', () => expect([doubled(1), twice(2)]).toEqual([2, 4]));";
    passes(&gavel, suite("javascript", solution, "jest", "a.test.js", tests)).await;
    let tests = "import { word } from '@made/up'; import { doubled } from './solution.js';
        import test from 'node:test'; import assert from 'node:assert';
        test('both', () => assert.deepEqual([doubled(1), word], [2, 'module']));";
    passes(&gavel, suite("javascript", solution, "node", "a.test.mjs", tests)).await;

    let typed = "import { twice } from 'twice';\nfunction doubled(it: number) { return twice(it) }";
    doubles(&gavel, "typescript", typed).await;
    let mistyped = in_language("typescript", "import { twice } from 'twice'; twice('a')");
    assert_says(
        text(&mistyped.gives(&gavel, json!({ "status_id": 6 })).await, "compile_output"),
        "TS2345",
    );

    assert_says(&languages(&gavel.setup, "install js+absent", false), "has no twice=1 with");
    languages(&gavel.setup, "remove javascript+twice", true);
    until_listed(&gavel, "javascript", &[("@made/up", "3.0.0")]).await;
    plain.gives(&gavel, json!({ "status_id": 11 })).await;
    assert_says(
        &languages(&gavel.setup, "remove javascript+twice", false),
        "twice is not installed",
    );
    languages(&gavel.setup, "remove javascript+@made/up", true);
    until_listed(&gavel, "javascript", &[]).await;
    let left = fs::read_dir(gavel.setup.folder().join("data/toolchains/libraries")).unwrap();
    assert_eq!(left.count(), 0);
}

#[tokio::test]
#[ignore = "needs a sandbox, Rust and Cargo"]
async fn crates_are_compiled_once_and_in_the_sandbox() {
    let (mirror, setup) = Mirror::start(Deployment::Single, "rust");
    let gavel = setup.set("INSTALL_LANGUAGES", "rust+twice-over/numbers=1").start().await;
    until_listed(&gavel, "rust", &[("twice-over/numbers", "1.2.3")]).await;
    assert_harmless(&mirror, &gavel.setup);

    let built_at = async |remark| {
        let source = format!("fn main() {{ print!(\"{{}}\", twice_over::BUILT) }} // {remark}");
        in_language("rust", &source).gives(&gavel, json!({ "status_id": 3 })).await["stdout"].take()
    };
    let first = built_at("first").await;
    doubles(&gavel, "rust", "fn doubled(it: i32) -> i32 { twice_over::twice(it) }").await;
    let tests = "#[test] fn both() { assert_eq!(solution::doubled(1), twice_over::twice(1)) }";
    let solution = "pub fn doubled(it: i32) -> i32 { twice_over::twice(it) }";
    passes(&gavel, suite("rust", solution, "rust", "tests/a.rs", tests)).await;

    let said = languages(&gavel.setup, "install rust+broken", false);
    assert_says(&said, "so it was not kept");
    assert_says(&said, "this crate is broken");
    assert_eq!(built_at("second").await, first);

    // With no check, the worker is the first to find out. That must cost no program its verdict.
    languages(&gavel.setup, "install --no-check rust+broken", true);
    until_listed(&gavel, "rust", &[("twice-over/numbers", "1.2.3"), ("broken", "1.2.3")]).await;
    in_language("rust", "fn main() { print!(\"1\") }").prints(&gavel, "1").await;
    in_language("rust", "fn main() { 1 }").gives(&gavel, json!({ "status_id": 6 })).await;
    let user = in_language("rust", "fn main() { twice_over::twice(1); }");
    let failed = user.gives(&gavel, json!({ "status_id": 13 })).await;
    assert_says(text(&failed, "message"), "libraries do not compile");
}

#[tokio::test]
#[ignore = "needs a sandbox and Go"]
async fn modules_are_compiled_once_and_serve_any_version_that_a_program_requires() {
    let (mirror, setup) = Mirror::start(Deployment::Single, "go");
    assert_says(
        &languages(&setup, "install go+made.test/absent", false),
        "has no made.test/absent",
    );
    languages(&setup, "install go+made.test/Twice/v2+made.test/alone", true);
    let listed = languages(&setup, "", true);
    assert_says(&listed, "made.test/Twice/v2=2.1.0");
    assert_says(&listed, "made.test/alone=1.0.0");
    assert_harmless(&mirror, &setup);
    let gavel = setup.start().await;

    let source = r#"package main
        import ("fmt"; twice "made.test/Twice/v2"; "made.test/Twice/v2/words")
        func main() { fmt.Println(twice.Of(2), words.Version) }"#;
    // With `-v`, Go names each package that it compiles.
    let verbose = in_language("go", source).with("compiler_options", "-v");
    let result = verbose.prints(&gavel, "4 v2.1.0\n").await;
    assert_eq!(text(&result, "compile_output").trim(), "command-line-arguments");

    let own = "module mine\ngo 1.18\nrequire made.test/Twice/v2 v2.0.0\n";
    in_language("go", source).files(&[("go.mod", own)]).prints(&gavel, "4 v2.1.0\n").await;
    let function =
        "import twice \"made.test/Twice/v2\"\nfunc doubled(it int) int { return twice.Of(it) }";
    doubles(&gavel, "go", function).await;
    let tests = r#"package a
        import ("testing"; "made.test/Twice/v2/words")
        func TestBoth(t *testing.T) { if doubled(1) != 2 || words.Version == "" { t.Fail() } }"#;
    passes(&gavel, suite("go", &format!("package a\n{function}"), "go", "a_test.go", tests)).await;
}

#[tokio::test]
#[ignore = "needs a sandbox, Java and Debian's jars"]
async fn jars_come_with_what_their_poms_need_and_nothing_else() {
    let (mirror, setup) = Mirror::start(Deployment::Single, "java");
    let said = languages(&setup, "install java+made.up:top+org.assertj:assertj-core=3", true);
    assert_says(&said, "made.up:top=1.1, org.assertj:assertj-core=3.");
    let said = languages(&setup, "install java+made.up:damaged java+made.up:climber", false);
    assert_says(&said, "damaged-2.jar does not match its checksum");
    assert_says(&said, "\"../../escape\" cannot be a part of the coordinates");
    assert_harmless(&mirror, &setup);
    // Once it is warm, the compiler is started ahead, and not by its launcher.
    let gavel = setup.set("WARM_UP", "true").start().await;

    let source = r#"import java.util.*;
        public class Main { public static void main(String[] a) throws Exception {
            Set<String> found = new TreeSet<>();
            for (java.net.URL url : Collections.list(ClassLoader.getSystemResources("made-up.txt")))
                found.add(new Scanner(url.openStream()).next());
            org.assertj.core.api.Assertions.assertThat(found).isNotEmpty();
            System.out.print(found);
        } }"#;
    let expected = "[imported-1, inherited-2, middle-1, new-name-1, ranged-1.10, top-1.1]";
    in_language("java", source).prints(&gavel, expected).await;
    let function =
        "int doubled(int it) { return org.assertj.core.util.Lists.list(it, it).size() * it; }";
    doubles(&gavel, "java", function).await;

    drop(mirror);
    let said = languages(&gavel.setup, "install java+made.up:optional", false);
    assert_says(&said, "cannot reach Maven Central");
    assert!(said.contains("set MAVEN_MIRROR_URL") && !said.contains(PASSWORD), "{said}");
}
