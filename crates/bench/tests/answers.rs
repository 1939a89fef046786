//! The benchmark gives no figure for a server whose answers are wrong.
#![allow(clippy::unwrap_used)]

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Output};
use std::thread;

use serde_json::{Value, json};

/// Measures a stand-in server, which makes its result from the expected output.
fn measure(result: fn(&Value) -> Value) -> Output {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || listener.incoming().for_each(|stream| answer(&stream.unwrap(), result)));
    let mut bench = Command::new(env!("CARGO_BIN_EXE_gavel-bench"));
    bench.args(["soak", "--samples=1", "--server", &url]);
    bench.arg(format!("--pid={url}={}", std::process::id())).output().unwrap()
}

fn answer(mut stream: &TcpStream, result: fn(&Value) -> Value) {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> =
        (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let request: Value = serde_json::from_reader(reader.take(length.parse().unwrap())).unwrap();
    let body = result(&request["expected_output"]);
    write!(stream, "HTTP/1.1 201 Created\r\nconnection: close\r\n\r\n{body}").unwrap();
}

#[test]
fn right_answers_are_measured() {
    let output = measure(|expected| json!({ "status": { "id": 3 }, "stdout": expected }));
    assert!(output.status.success(), "{output:?}");
    assert!(String::from_utf8_lossy(&output.stdout).contains("| Soak |"), "{output:?}");
}

#[test]
fn a_wrong_output_or_verdict_ends_the_benchmark() {
    let wrong_output = |_: &Value| json!({ "status": { "id": 3 }, "stdout": "hello, world\n" });
    let wrong_verdict = |expected: &Value| json!({ "status": { "id": 4 }, "stdout": expected });
    for output in [measure(wrong_output), measure(wrong_verdict)] {
        assert!(!output.status.success(), "{output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains("wrong answer"), "{output:?}");
        assert!(!String::from_utf8_lossy(&output.stdout).contains('|'), "{output:?}");
    }
}
