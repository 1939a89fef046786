use serde_json::{Value, json};

use crate::common::{BASH, each, program, setup, with};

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
