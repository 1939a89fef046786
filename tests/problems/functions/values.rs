//! Values on their way into each language and back.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{assert_ends, calling, put, solution, start, starter, statements};
use crate::common::{each, setup, with};
use crate::support::Gavel;

const TYPES: [&str; 14] = [
    "int",
    "long",
    "double",
    "bool",
    "char",
    "string",
    "ListNode",
    "TreeNode",
    "int?[]",
    "bool[][]",
    "ListNode[]",
    "map<long,string[]>",
    "map<string,double?>",
    "map<char,map<int,long>>",
];
const CASES: usize = 100;
const DEPTH: usize = 100_000;

fn random(kind: &str, random: &mut Rng) -> Value {
    let count = random.usize(..4);
    if let Some(item) = kind.strip_suffix("[]") {
        return (0..count).map(|_| self::random(item, random)).collect();
    } else if let Some(inner) = kind.strip_suffix('?') {
        return if count == 0 { Value::Null } else { self::random(inner, random) };
    } else if let Some((key, value)) = kind.strip_prefix("map<").and_then(|it| it.split_once(',')) {
        let mut member = |_| {
            let key = self::random(key, random);
            let key = key.as_str().map_or_else(|| key.to_string(), str::to_owned);
            (key, self::random(&value[..value.len() - 1], random))
        };
        return Value::Object((0..count).map(&mut member).collect());
    }
    match kind {
        "int" => [i32::MIN, i32::MAX, 0, random.i32(..)][count].into(),
        "long" => [i64::MIN, i64::MAX, random.i64(-9..9), random.i64(..)][count].into(),
        "double" => {
            let any = Some(f64::from_bits(random.u64(..))).filter(|it| it.is_finite());
            [any.unwrap_or(f64::MAX), random.f64(), random.i64(..) as f64, 2.0][count].into()
        }
        "bool" => random.bool().into(),
        "char" => random.char('\0'..='\x7f').to_string().into(),
        "string" => {
            let ends = ['\x7f', '\x7f', '\u{ffff}', char::MAX];
            String::from_iter((0..count * 3).map(|at| random.char('\0'..=ends[at % 4]))).into()
        }
        "ListNode" => self::random("int[]", random),
        _ => {
            let (mut levels, mut places) = (Vec::new(), usize::from(count > 0));
            while places > 0 && levels.len() < 12 {
                let node = (levels.is_empty() || random.bool()).then(|| random.i32(..));
                places = places + 2 * usize::from(node.is_some()) - 1;
                levels.push(node);
            }
            while levels.pop_if(|last| last.is_none()).is_some() {}
            json!(levels)
        }
    }
}

/// Equality with no tolerance, in which a double may be written in any way.
fn are_equal(found: &Value, sent: &Value) -> bool {
    match (found, sent) {
        (Value::Array(found), Value::Array(sent)) => {
            found.len() == sent.len() && found.iter().zip(sent).all(|(a, b)| are_equal(a, b))
        }
        (Value::Object(found), Value::Object(sent)) => {
            let has = |(key, value)| found.get(key).is_some_and(|it| are_equal(it, value));
            found.len() == sent.len() && sent.iter().all(has)
        }
        _ if sent.is_f64() => found.as_f64() == sent.as_f64(),
        _ => found == sent,
    }
}

/// Sends random values of every type through a class whose methods return their argument.
pub async fn check_round_trip(gavel: &Gavel, language: &str) {
    let seed = fastrand::u64(..);
    println!("the seed is {seed}");
    let source = &mut Rng::with_seed(seed);
    let name = |kind: &str| format!("echo{}", TYPES.iter().position(|it| *it == kind).unwrap());
    let case = |values: Vec<(&str, Value)>| {
        let calls = values.iter().map(|(kind, value)| json!([name(kind), value]));
        let expected = values.iter().map(|(_, value)| value.clone());
        json!({
            "calls": Value::from_iter([json!(["Echo"])].into_iter().chain(calls)),
            "expected": Value::from_iter([Value::Null].into_iter().chain(expected)),
            "hidden": false,
        })
    };
    let mut cases =
        Vec::from_iter((0..CASES).map(|_| case(TYPES.map(|it| (it, random(it, source))).into())));
    let spine = (0..2 * DEPTH - 1).map(|at| json!((at % 2 == 0).then_some(7))).collect();
    cases.push(case(vec![("TreeNode", spine), ("ListNode", json!(vec![1; DEPTH]))]));

    let methods = TYPES.map(|kind| {
        json!({ "name": name(kind), "parameters": [{ "name": "value", "type": kind }], "returns": kind })
    });
    let function = json!({ "class": "Echo", "constructor": [], "methods": methods });
    let problem = json!({ "function": function, "share_process": true, "test_cases": cases });
    put(gavel, "echo", &problem).await.expect(201);
    let answer = match language {
        "rust" => "value",
        "python" | "go" => "return value",
        _ => "return value;",
    };
    let code = starter(gavel, "echo", language).await.replace(statements(language).0, answer);
    let result = gavel.run(with(solution(language, &code), json!({ "problem": "echo" }))).await;
    assert_eq!(
        result["verdict"], "accepted",
        "{} {} {}",
        result["message"], result["stderr"], result["compile_output"]
    );
    for (returned, case) in each(&result, "returned").iter().zip(&cases).take(CASES) {
        let returned = serde_json::from_str(returned.as_str().unwrap()).unwrap();
        assert!(are_equal(&returned, &case["expected"]), "{returned} for {}", case["expected"]);
    }
}

/// Checks a solution that declares its own types, on cases that it cannot answer.
pub async fn check_misfits(gavel: &Gavel, language: &str) {
    let source = match language {
        "python" => {
            "def f(n: ListNode, x):\n  if x: return x * 1e308\n  n.next.next = n\n  return n"
        }
        "javascript" => {
            "/** @param {ListNode} n */ function f(n, x) { return x ? x * 1e308 : (n.next.next = n); }"
        }
        "typescript" => {
            "function f(n: ListNode, x: number) { return x ? x * 1e308 : (n.next.next = n); }"
        }
        "java" => {
            "class Solution { Object f(ListNode n, double x) { return x > 0 ? x * 1e308 : (n.next.next = n); } }"
        }
        "cpp" => {
            "auto f(ListNode* n, double x) { if (!x) n->next->next = n; return pair(x * 1e308, n); }"
        }
        "go" => {
            "func f(n *ListNode, x float64) (float64, *ListNode) { n.Next.Next = n; return x * 1e308, n }"
        }
        // Rust's own lists can have no cycle.
        _ => "fn f(n: Option<Box<ListNode>>, x: f64) -> f64 { n.unwrap().val as f64 * x * 1e308 }",
    };
    let cases = json!([[[[1, 2], 10], 0], [[[1, 2], 0], 0], [[[1, 2], 0, 3], 0], [["a", 0], 0]]);
    let result = gavel.run(calling(language, source, cases)).await;
    assert_ends(&result, "wrong_answer", ", which JSON cannot");
    let cases = &result["test_results"];
    if language != "rust" {
        assert_ends(&cases[1], "wrong_answer", "The returned value is a linked list with a cycle");
    }
    assert_ends(&cases[2], "runtime_error", "Cannot call f([1,2],0,3): ");
    let is_typed = matches!(language, "java" | "cpp" | "go" | "rust");
    assert_ends(&cases[3], "runtime_error", if is_typed { "a string" } else { "" });
}

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn integers_of_any_size_are_exact() {
    let gavel = start("python javascript java go rust").await;
    let cases = r#"[{"arguments": [12345678901234567890123], "expected": 24691357802469135780246},
        {"arguments": [12345678901234567890123], "expected": 24691357802469135780247}]"#;
    for (language, source) in [
        ("python", "f = lambda n: n + n"),
        ("javascript", "f = (n) => n + n"),
        ("java", "class Solution { BigInteger f(BigInteger n) { return n.add(n); } }"),
        ("go", "func f(n *big.Int) *big.Int { return n.Add(n, n) }"),
        ("rust", "fn f(n: i128) -> i128 { n + n }"),
    ] {
        // A `Value` would round the numbers.
        let body = calling(language, source, json!([])).to_string().replace("[]", cases);
        let request = gavel.request(reqwest::Method::POST, "/submissions?wait=true").body(body);
        let result = crate::support::Response::of(request).await.unwrap().expect(201);
        assert_eq!(each(&result, "verdict"), ["accepted", "wrong_answer"], "{result}");
    }
}

#[tokio::test]
#[ignore = "needs a sandbox and numpy"]
async fn pythons_own_collections_and_numpys_are_values() {
    // Debian's numpy is for Debian's Python.
    let gavel = setup("python").set("PATH", "/usr/bin:/bin").start().await;
    let source = "import numpy as np
def f(a: np.ndarray, b: tuple[int, set[int]], c: Dict[int, float], d: 'TreeNode | None') -> Any:
    assert (b, c, d) == ((1, {2}), {3: 4.0}, None) and pow(2, 3, 5) == 3 and bisect([1], 1) == bisect.bisect_right([1], 1)
    return a.T, a.sum(), np.float32(0.5), np.bool_(True), deque(b), c, range(2), Fraction(1, 4), {np.int8(1): ''}";
    let arguments = json!([[[1, 2]], [1, [2]], { "3": 4 }, []]);
    let value = json!([[[1], [2]], 3, 0.5, true, [1, [2]], { "3": 4 }, [0, 1], 0.25, { "1": "" }]);
    let result = gavel.run(calling("python", source, json!([[arguments, value]]))).await;
    assert_ends(&result, "accepted", "");
}

#[tokio::test]
#[ignore = "needs a sandbox and Python"]
async fn a_value_that_cannot_travel_is_a_wrong_answer_with_its_reason() {
    let gavel = start("python").await;
    let source = "def f(code):\n  a = []; a.append(a); t = TreeNode(); t.left = t.right = t\n  return eval(code)";
    let reasons = [
        ("a", "contains itself, or is nested more than 100 deep"),
        ("t", "is a tree with a cycle"),
        ("print", "holds an object of the type builtin_function_or_method"),
        ("{(1, 2): 3}", "has a key of the type tuple"),
        ("{1: 0, '1': 0}", r#"has the key "1" twice"#),
        ("chr(0xd800)", "holds text that is not valid Unicode"),
        ("'x' * 17_000_000", "is larger than 16 MB"),
        ("[[1], [], [7]]", "at [2][0]: expected 5, found 7"),
    ];
    let cases = reasons.iter().map(|(code, _)| json!([[code], [[1], [], [5]]])).collect();
    let result =
        gavel.run(with(calling("python", source, cases), json!({ "memory_limit": 400_000 }))).await;
    for (case, (_, reason)) in result["test_results"].as_array().unwrap().iter().zip(reasons) {
        assert_ends(case, "wrong_answer", reason);
    }
}
