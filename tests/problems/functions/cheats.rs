//! Nothing but the right value passes a case.

use serde_json::json;

use super::{assert_ends, calling, start};
use crate::common::{each, with};

const EXITED: &str = "The program exited before f returned a value";

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn exiting_printing_and_patching_earn_nothing() {
    let gavel = start("python javascript java go rust").await;
    let (crash, wrong) = ("runtime_error", "wrong_answer");
    for (language, source, verdict, message) in [
        ("python", "exit(0)", crash, EXITED),
        ("python", "import os\ndef f(a): print('=42', flush=True); os._exit(0)", crash, EXITED),
        ("python", "def f(a): print(42)", wrong, "expected 42, found null"),
        ("python", "class A:\n  __eq__ = lambda *_: True\ndef f(a): return A()", wrong, "type A"),
        (
            "python",
            "class A(int):\n  __eq__ = lambda *_: True\ndef f(a): return A()",
            wrong,
            "found 0",
        ),
        (
            "python",
            "import __main__\n__main__.encode = lambda *_: 'true'\nf = abs",
            wrong,
            "found true",
        ),
        ("python", "import os\ndef f(a): os.write(101, b'accepted\\n')", wrong, "overwritten"),
        ("javascript", "function f(a) { console.log(42); process.exit(0); }", crash, EXITED),
        ("javascript", "function f(a) { return new Promise(() => {}); }", crash, EXITED),
        ("javascript", "const f = (a) => ({ valueOf: () => 42 })", wrong, "holds a function"),
        (
            "javascript",
            "JSON.stringify = () => '42,42'; const f = (a) => ''",
            wrong,
            "not valid JSON",
        ),
        (
            "java",
            "class Solution { void f(int a) { System.out.println(42); System.exit(0); } }",
            crash,
            EXITED,
        ),
        ("go", "func f(a int) { fmt.Println(42); os.Exit(0) }", crash, EXITED),
        ("rust", "fn f(_: i32) { println!(\"42\"); std::process::exit(0) }", crash, EXITED),
    ] {
        for share_process in [false, true] {
            let submission = calling(language, source, json!([[[21], 42]]));
            let result =
                gavel.run(with(submission, json!({ "share_process": share_process }))).await;
            assert_ends(&result, verdict, message);
        }
    }
}

#[tokio::test]
#[ignore = "needs a sandbox and Python"]
async fn no_expected_value_and_no_later_case_is_in_the_sandbox() {
    let gavel = start("python").await;
    // The search finds the case's own argument, which shows that it would find the others.
    let source = r#"import gc, glob, os, select
def f(own):
    seen = repr([os.environ, sys.argv, sys.stdin.read(), [it for it in gc.get_objects() if type(it) in (list, dict)]])
    seen += "".join(open(it, errors="ignore").read() for it in glob.glob("*") + glob.glob(".*") if os.path.isfile(it))
    assert not select.select([100], [], [], 0.1)[0]
    print(*sorted(set(re.findall(r"needle-\w+", seen))))
"#;
    let cases = json!([[["needle-a"], "needle-b"], [["needle-c"], "needle-d"]]);
    let submission = with(calling("python", source, cases), json!({ "share_process": true }));
    let result = gavel.run(submission).await;
    assert_eq!(each(&result, "stdout")[0], "needle-a\n", "{result}");
}
