//! What a reply shows of a hidden case.

use serde_json::json;

use crate::common::{BASH, program, setup, with};

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn a_hidden_case_shows_nothing_that_a_program_can_write() {
    let gavel = setup("bash").start().await;
    let case = |stdin| json!({ "stdin": stdin, "expected_output": "secret", "hidden": true });
    let source = "read -r code word; echo $word; echo $word >&2; exit $code";
    for (stdin, verdict) in [("0 secret!", "wrong_answer"), ("77 secret", "runtime_error")] {
        let more = json!({ "test_cases": [case(stdin)] });
        let result = gavel.run(with(program(BASH, source), more)).await;
        for shown in [&result, &result["test_results"][0]] {
            assert_eq!(shown["verdict"], verdict);
            for field in ["stdout", "stderr", "message", "exit_code"] {
                assert!(shown[field].is_null(), "{field} in {result}");
            }
        }
    }
}
