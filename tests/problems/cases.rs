use serde_json::{Value, json};

use crate::common::{BASH, C, CPP, each, program, setup, with};

#[tokio::test]
#[ignore = "needs a sandbox and g++"]
async fn a_thousand_cases_share_one_build() {
    let gavel = setup("cpp").set("MAX_WAIT_TIME", "600").start().await;
    let source = r#"
        #include <cstdio>
        #include <cstring>
        char block[8 << 20];
        int main() {
            int n;
            std::scanf("%d", &n);
            if (n % 250 == 7) std::memset(block, 1, sizeof block);
            std::printf("%d\n", n % 100 == 42 ? 0 : 2 * n);
        }"#;
    let case = |n: usize| json!({ "stdin": n.to_string(), "expected_output": (2 * n).to_string() });
    let cases: Value = (0..1000).map(case).collect();
    let builds = async || {
        let metrics = gavel.get("/metrics").await.text;
        let count = metrics.lines().find(|line| line.starts_with("gavel_build_seconds_count"));
        count.unwrap().rsplit(' ').next().unwrap().parse::<u32>().unwrap()
    };
    gavel.run(program(CPP, "int main() {}")).await;
    let before = builds().await;

    let result = gavel.run(with(program(CPP, source), json!({ "test_cases": cases }))).await;
    assert_eq!(builds().await, before + 1);
    assert_eq!((&result["tests_passed"], &result["stdout"]), (&json!(990), &json!("0\n")));
    for (n, case) in result["test_results"].as_array().unwrap().iter().enumerate() {
        assert_eq!(case["verdict"], if n % 100 == 42 { "wrong_answer" } else { "accepted" });
        assert!(case["time"].as_str().unwrap().parse::<f64>().unwrap() < 1.0, "{case}");
        assert_eq!(case["memory"].as_u64().unwrap() > 8000, n % 250 == 7, "{n}: {case}");
    }
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn the_result_is_that_of_running_in_order() {
    // The second case fails last, and the fourth would outlast the test.
    let source = "read -r pause word; sleep $pause; echo $word";
    let case = |stdin| json!({ "stdin": stdin, "expected_output": "yes" });
    let cases = ["0 yes", "0.5 second", "0 third", "1000 yes"].map(case);
    let more = json!({ "test_cases": cases, "stop_on_failure": true, "wall_time_limit": 1000 });
    for slots in ["1", "4"] {
        let setup = setup("bash").set("COUNT", slots).set("MAX_WALL_TIME_LIMIT", "1000");
        let gavel = setup.start().await;
        let result = gavel.run(with(program(BASH, source), more.clone())).await;
        assert_eq!(each(&result, "verdict"), ["accepted", "wrong_answer", "skipped", "skipped"]);
        assert_eq!(result["stdout"], "second\n");
    }
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn cases_take_free_slots_and_give_them_up() {
    let gavel = setup("bash").start().await;
    let spans = program(BASH, "echo $EPOCHREALTIME; sleep 1; echo $EPOCHREALTIME");
    let result = gavel.run(with(spans, json!({ "test_cases": [{}, {}, {}, {}] }))).await;
    let times = |stdout: &Value| -> Vec<f64> {
        stdout.as_str().unwrap().lines().map(|time| time.parse().unwrap()).collect()
    };
    let spans: Vec<_> = each(&result, "stdout").iter().map(times).collect();
    assert!(spans.windows(2).any(|pair| pair[1][0] < pair[0][1]), "none overlap: {spans:?}");

    let long = with(program(BASH, "sleep 1"), json!({ "test_cases": vec![json!({}); 1000] }));
    let token = gavel.submit(long).await;
    gavel.wait_for_status(&token, 2).await;
    assert_eq!(gavel.run(program(BASH, "echo mine")).await["stdout"], "mine\n");
    assert_eq!(gavel.wait_for_status(&token, 2).await["status_id"], 2);
}

#[tokio::test]
#[ignore = "needs a sandbox and gcc"]
async fn after_a_compile_error_every_case_is_skipped() {
    let gavel = setup("c").start().await;
    let result = gavel.run(with(program(C, "?"), json!({ "test_cases": [{}, {}] }))).await;
    assert_eq!(result["verdict"], "compile_error");
    assert_eq!(each(&result, "verdict"), ["skipped", "skipped"]);
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn files_go_in_and_regular_files_come_out() {
    let gavel = setup("bash").set("MAX_EXTRACT_SIZE", "4").start().await;
    let source = "mkdir out; cp in/a out/b.txt; cp in/a other; ln -s /etc/passwd out/link.txt
        mkfifo out/pipe.txt; head -c 5000 /dev/zero > out/large.txt; exit $1";
    let more =
        json!({ "files": [{ "name": "in/a", "content": "hi" }], "output_files": ["**/*.txt"] });
    for (status, message) in [
        ("0", "Output files past the total of 4 KB were left out: 1"),
        ("3", "Exited with error status 3"),
    ] {
        let request = with(program(BASH, source), json!({ "command_line_arguments": status }));
        let result = gavel.run(with(request, more.clone())).await;
        assert_eq!(
            result["artifacts"],
            json!([{ "name": "out/b.txt", "size": 2, "content": "aGk=" }])
        );
        assert_eq!(result["message"], message);
    }
}

#[tokio::test]
#[ignore = "needs a sandbox"]
async fn others_get_a_turn_between_the_runs_of_a_case() {
    let gavel = setup("bash").set("COUNT", "1").set("MAX_WAIT_TIME", "600").start().await;
    let repeated = json!({ "test_cases": [{}, {}], "number_of_runs": 20 });
    let long = gavel.run(with(program(BASH, "sleep 1"), repeated));
    // With one turn after each of the other's cases, this would finish last.
    let short = async {
        tokio::time::sleep(std::time::Duration::from_secs(2)).await;
        gavel.run(with(program(BASH, "true"), json!({ "test_cases": [{}, {}, {}] }))).await
    };
    tokio::select! {
        result = long => panic!("the long one finished first: {result}"),
        result = short => assert_eq!(result["verdict"], "accepted", "{result}"),
    }
}
