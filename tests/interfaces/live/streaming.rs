//! Output arrives as it is written, and input as it is typed.

use serde_json::json;

use crate::support::{Deployment, Setup, Socket, in_both_deployments, init};

/// After each print it sleeps, then waits for a byte in a way that flushes nothing. The test sends
/// that byte only once it has the print, so output that is held back would never come.
const THREE_PRINTS: [(&str, &str); 6] = [
    (
        "python",
        r#"import os, time
for text in ["one\n", "two\n", "three"]:
    print(text, end=""); time.sleep(0.02); os.read(0, 1)"#,
    ),
    ("bash", r"for text in 'one\n' 'two\n' three; do printf $text; sleep 0.02; read -rn1; done"),
    (
        "javascript",
        r#"(async () => { for (const text of ["one\n", "two\n", "three"]) {
    process.stdout.write(text);
    await new Promise(wake => setTimeout(wake, 20));
    require("fs").readSync(0, Buffer.alloc(1));
} })()"#,
    ),
    (
        "c",
        r#"#include <stdio.h>
#include <unistd.h>
void say(const char *text) { char c; printf("%s", text); usleep(20000); read(0, &c, 1); }
int main(void) { say("one\n"); say("two\n"); say("three"); }"#,
    ),
    (
        "c++",
        r#"#include <iostream>
#include <unistd.h>
void say(const char *text) { char c; std::cout << text; usleep(20000); read(0, &c, 1); }
int main() { std::ios::sync_with_stdio(false); say("one\n"); say("two\n"); say("three"); }"#,
    ),
    (
        "go",
        r#"package main
import ("fmt"; "os"; "time")
func main() {
    for _, text := range []string{"one\n", "two\n", "three"} {
        fmt.Print(text); time.Sleep(20 * time.Millisecond); os.Stdin.Read(make([]byte, 1))
    }
}"#,
    ),
];

#[tokio::test]
#[ignore = "needs a sandbox, Python, Node.js, GCC and Go"]
async fn each_print_arrives_before_the_next_is_written() {
    let setup = Setup::new(Deployment::Single).set("PISTON_COMPILE_TIMEOUT", "150000");
    let gavel = setup.set("WORKER_LANGUAGES", "python bash javascript c cpp go").start().await;
    for (language, source) in THREE_PRINTS {
        let mut socket = Socket::run(&gavel, &init(language, source, json!({}))).await;
        for text in ["one\n", "two\n", "three"] {
            socket.expect(text).await;
            socket.write("x").await;
        }
        assert_eq!(socket.rest().await.success(), "", "{language}");
    }

    let built = Socket::queue(&gavel, &init("c", "int main(){return 3;}", json!({}))).await;
    let stages = json!([
        { "type": "stage", "stage": "compile" },
        { "type": "exit", "stage": "compile", "code": 0, "signal": null },
        { "type": "stage", "stage": "run" },
        { "type": "exit", "stage": "run", "code": 3, "signal": null },
    ]);
    assert_eq!(json!(built.rest().await.messages), stages);

    let broken = init("c", "int main(){return y;}", json!({ "stats": true }));
    let broken = Socket::queue(&gavel, &broken).await.rest().await;
    assert!(broken.stderr.contains("undeclared"), "{broken:?}");
    let exit = ["stage", "code", "verdict"].map(|key| &broken.exit()[key]);
    assert_eq!(json!(exit), json!(["compile", 1, "compile_error"]));
}

in_both_deployments!(a_program_converses);
async fn a_program_converses(deployment: Deployment) {
    let gavel = Setup::new(deployment).set("WORKER_LANGUAGES", "python").start().await;
    let python = async |source| Socket::run(&gavel, &init("python", source, json!({}))).await;

    let mut socket = python("for _ in 1, 2: print('Hello,', input('Name: '))").await;
    socket.expect("Name: ").await;
    socket.write("Ada\n").await;
    socket.expect("Hello, Ada\nName: ").await;
    socket.write("Zoë\n").await;
    assert_eq!(socket.rest().await.success(), "Hello, Zoë\n");

    // A character in two writes, with the other stream in between.
    let mut socket = python(
        "import os
os.write(1, b'a\\xe6\\x97'); input(); os.write(2, b'!'); input(); os.write(1, b'\\xa5\\xff\\xe6')",
    )
    .await;
    socket.expect("a").await;
    socket.write("\n").await;
    assert_eq!(socket.next().await, json!({ "type": "data", "stream": "stderr", "data": "!" }));
    socket.write("\n").await;
    assert_eq!(socket.rest().await.success(), "日\u{fffd}\u{fffd}");

    // More than all the buffers hold, each way, and cut at every place in a character.
    let mut random = fastrand::Rng::with_seed(1);
    let block: String = (0..99_991).map(|_| ['a', 'é', '日', '😀'][random.usize(..4)]).collect();
    let mut socket = python(
        "import sys
data = sys.stdin.buffer.read(); sys.stdout.buffer.write(data)",
    )
    .await;
    for _ in 0..24 {
        socket.write(&block).await;
    }
    socket.send(json!({ "type": "eof" })).await;
    socket.write("dropped").await;
    assert!(socket.rest().await.success() == block.repeat(24));

    // A program that ends while input is on its way still gets all its output through.
    let mut socket = python("input(); print('x' * 500_000, end='')").await;
    socket.write(&format!("\n{}", block.repeat(4))).await;
    assert_eq!(socket.rest().await.success().len(), 500_000);

    let stats = json!({ "stats": true });
    let hungry = init("python", "raise MemoryError", stats);
    let hungry = Socket::run(&gavel, &hungry).await.rest().await;
    assert_eq!(hungry.exit()["verdict"], "memory_limit_exceeded");
}
