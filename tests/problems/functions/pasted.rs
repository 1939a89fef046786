//! Solutions in the forms that people really write, and mistakes that a lax comparison would pass.

use serde_json::json;

use super::{assert_ends, calling, solution, start};
use crate::common::with;

#[tokio::test]
#[ignore = "needs a sandbox, Python, Node.js, Java and Go"]
async fn solutions_pass_in_the_forms_that_people_write() {
    let gavel = start("python javascript java go").await;
    let cached = "@cache\ndef f(n): return n and f(n - 1) + 1";
    let generating = "def f(n): return n and max(f(m) + 1 for m in [n - 1])";
    let dated = "def f(n): return n + isinstance(datetime(2020, 1, 1), datetime)";
    let arrow = "/** @param {ListNode} head */\nconst f = head => head.next.val";
    let bare = "import java.util.function.*;\n// One.\npublic int f(int n) { return n + 1; }";
    let shadowing = "type P struct{ Val int }\nfunc f(n int) int { cmp := P{n}; return cmp.Val }";
    for (language, source, case) in [
        ("python", cached, json!([[100_000], 100_000])),
        ("python", generating, json!([[20_000], 20_000])),
        ("python", dated, json!([[1], 2])),
        ("javascript", arrow, json!([[[1, 2]], 2])),
        ("java", bare, json!([[1], 2])),
        ("go", shadowing, json!([[1], 1])),
    ] {
        assert_ends(&gavel.run(calling(language, source, json!([case]))).await, "accepted", "");
    }

    let case = json!({ "calls": [["Box"], ["put", 7], ["get"]], "expected": [null, null, 7] });
    let class = json!({ "function": { "class": "Box" }, "test_cases": [case] });
    let with_helpers = "type Box struct{ n int }
        func newBox(n int) *Box { return &Box{n} }
        func Constructor() Box { return *newBox(0) }
        func (b *Box) get(plus int) int { return b.n + plus }
        func (b *Box) Get() int { return b.get(0) }
        func (b *Box) Put(n int) { b.n = n }";
    let documented = "class Box { /** @return {void} */ put(n) { return this.n = n }\n\
        get() { return this.n } }";
    for (language, source) in [("go", with_helpers), ("javascript", documented)] {
        let result = gavel.run(with(solution(language, source), class.clone())).await;
        assert_ends(&result, "accepted", "");
    }
}

#[tokio::test]
#[ignore = "needs a sandbox and Python"]
async fn neither_a_tolerance_nor_any_order_passes_a_wrong_value() {
    let gavel = start("python").await;
    let halving = calling("python", "def f(n): return n / 2", json!([[[2_000_001], 1_000_000]]));
    let typed = with(halving, json!({ "function": { "name": "f", "returns": "int" } }));
    assert_ends(&gavel.run(typed).await, "wrong_answer", "expected 1000000, found 1000000.5");

    let calls = json!([["Line"], ["take"], ["take"]]);
    let class = json!({
        "function": { "class": "Line" },
        "checker": { "type": "json", "unordered": true },
        "test_cases": [{ "calls": calls, "expected": [null, [1, 2], [3]] }],
    });
    for (end, verdict) in [(0, "accepted"), (-1, "wrong_answer")] {
        let source = format!(
            "class Line:\n  all = [[2, 1], [3]]\n  def take(self): return self.all.pop({end})"
        );
        let result = gavel.run(with(solution("python", &source), class.clone())).await;
        assert_eq!(result["verdict"], verdict, "{result}");
    }
}
