//! What a problem in JSON may say of its groups, its files and its solutions' languages.

use serde_json::{Value, json};

use super::{doubling, each, groups, put, setup, solving};
use crate::support::Deployment;
use crate::{bash, with, without_worker};

fn files(files: &[(&str, &str)]) -> Value {
    files.iter().map(|(name, content)| json!({ "name": name, "content": content })).collect()
}

fn solution(language: &str, source: &str, more: &[(&str, &str)]) -> Value {
    json!({ "language": language, "source_code": source, "files": files(more), "problem": "p" })
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn groups_files_and_points() {
    let gavel = setup(Deployment::Single, "bash").start().await;
    let case = |group, input| json!({ "group": group, "stdin": input, "expected_output": "ok" });
    let cases = [case("a", "no"), case("b", "ok"), case("a", "ok "), case("b", "ok\n")];
    let result = gavel.run(with(bash("cat"), json!({ "test_cases": cases }))).await;
    assert_eq!(
        each(&result, "verdict"),
        json!(["wrong_answer", "accepted", "skipped", "accepted"])
    );
    assert_eq!(groups(&result), json!([["a", "wrong_answer", 0, 2], ["b", "accepted", 2, 2]]));

    let script = r#"echo "points $(cat "$2")" >&2; exit 7"#;
    let problem = json!({
        "input_file": "in.txt",
        "output_file": "out.txt",
        "checker": { "type": "program", "protocol": "testlib", "language": "bash", "source_code": script },
        "test_cases": [
            { "stdin": "2", "points": 100, "files": files(&[("rest", "5")]) },
            { "stdin": "0.25", "points": 100 },
        ],
    });
    put(&gavel, "p", problem.to_string()).await.expect(201);
    let result = gavel.run(solving("p", "cat - in.txt rest >out.txt; true")).await;
    assert_eq!(each(&result, "points"), json!([25, 25]));
}

#[tokio::test]
#[ignore = "needs a sandbox, g++, Java and Python"]
async fn a_solution_is_built_with_all_its_sources_and_its_languages_grader() {
    let gavel = setup(Deployment::Single, "bash cpp java python").start().await;
    let cpp = "#include <cstdio>\nint twice(int);
        int main() { int n; scanf(\"%d\", &n); printf(\"%d\", twice(n)); }";
    let java = "public class Main { public static void main(String[] words) {
        System.out.println(Solution.twice(new java.util.Scanner(System.in).nextInt())); } }";
    let python = "from solution import twice\nprint(twice(int(input())))";
    let problem = json!({
        "test_cases": doubling([21]),
        "cpu_time_limit": 10,
        "memory_limit": 400_000,
        "languages": {
            "cpp": { "compiler_options": "-DTWO=2", "files": files(&[("main.cpp", cpp)]) },
            "java": { "files": files(&[("Main.java", java)]) },
            "python": { "time_factor": 3, "starter": "def twice(n): …", "files": files(&[("grader.py", python)]) },
            "*": {},
        },
    });
    put(&gavel, "p", problem.to_string()).await.expect(201);
    let cpp_files = [
        ("lib/add.cpp", "int add(int n) { return n * TWO; }"),
        ("pasted.cpp", "int add(int);\nint one = 1;"),
    ];
    let java_files =
        [("src/deep/Two.java", "package numbers; public class Two { public static int it = 2; }")];
    for (sent, limit) in [
        (
            solution(
                "cpp",
                "#include \"pasted.cpp\"\nint twice(int n) { return add(n); }",
                &cpp_files,
            ),
            "10.0",
        ),
        (
            solution(
                "java",
                "class Solution { static int twice(int n) { return n * numbers.Two.it; } }",
                &java_files,
            ),
            "10.0",
        ),
        (solution("python", "def twice(n): return 2 * n", &[]), "30.0"),
    ] {
        let result = gavel.run(sent).await;
        assert_eq!(
            json!([result["verdict"], result["cpu_time_limit"]]),
            json!(["accepted", limit]),
            "{result}"
        );
    }
    // The problem's own `Main` stays, and then lacks the class that it calls.
    let cheat =
        "public class Main { public static void main(String[] a) { System.out.print(42); } }";
    assert_eq!(gavel.run(solution("java", cheat, &[])).await["verdict"], "compile_error");
    let starter = gavel.get("/problems/p/starter?language=python").await.expect(200);
    assert_eq!(starter["source_code"], "def twice(n): …");

    for (language, source, words) in
        [("python", "def twice(n) return", "SyntaxError"), ("bash", "if then", "syntax error")]
    {
        let result = gavel.run(solution(language, source, &[])).await;
        assert_eq!(result["verdict"], "compile_error", "{result}");
        assert!(result["compile_output"].as_str().unwrap().contains(words), "{result}");
    }
    // A syntax error that the program makes of its input is a crash like any other.
    let crashed = gavel.run(solution("python", "def twice(n): exec(f'{n} {n}')", &[])).await;
    assert_eq!(
        json!([crashed["verdict"], crashed["compile_output"]]),
        json!(["runtime_error", null])
    );
}

#[tokio::test]
async fn terms_that_cannot_hold_are_refused() {
    let gavel = without_worker().set("AUTHZ_TOKEN", "setter").start_cold().await;
    for (more, name, cause) in [
        (json!({ "languages": {} }), "languages", "can't be empty"),
        (json!({ "languages": { "klingon": {} } }), "languages", "not the name of a language"),
        (json!({ "languages": { "py": {}, "python": {} } }), "languages", "twice"),
        (json!({ "languages": { "c": { "time_factor": 0 } } }), "languages", "at c: time_factor"),
        (json!({ "languages": { "c": { "time_factor": 50 } } }), "cpu_time_limit", "time_factor"),
        (json!({ "input_file": "../in" }), "input_file", "leaves the working folder"),
        (json!({ "passes": 2 }), "passes", "needs an icpc checker"),
        (json!({ "solutions": [{ "language": "c" }] }), "solutions", "source_code can't be blank"),
    ] {
        let problem = with(json!({ "test_cases": doubling([1]) }), more);
        let refused = put(&gavel, "p", problem.to_string()).await.expect(422);
        assert!(refused[name][0].as_str().is_some_and(|it| it.contains(cause)), "{refused}");
    }
    let largest = json!({ "test_cases": vec![json!({ "expected_output": "" }); 10_000] });
    assert_eq!(put(&gavel, "p", largest.to_string()).await.expect(201)["tests_total"], 10_000);
}
