//! Programs that stay within their limits, in both deployments.

use std::net::TcpListener;

use super::*;

const LANGUAGES: &str = "bash c cpp python executable";

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn programs_run_in_one_process() {
    let gavel = setup(Deployment::Single, LANGUAGES).start().await;
    the_reply_has_every_key(&gavel).await;
    builds_are_a_stage_of_their_own(&gavel).await;
    output_keeps_its_order(&gavel).await;
    crashes_have_their_names(&gavel).await;
    large_texts_pass_both_ways(&gavel).await;
    a_run_reaches_and_leaves_nothing(&gavel).await;
}

#[tokio::test]
#[ignore = "needs a sandbox, toolchains, PostgreSQL and Redis"]
async fn programs_run_on_a_worker_elsewhere() {
    let gavel = setup(Deployment::Split, LANGUAGES).start().await;
    the_reply_has_every_key(&gavel).await;
    builds_are_a_stage_of_their_own(&gavel).await;
    output_keeps_its_order(&gavel).await;
}

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn java_and_go_have_no_compile_stage() {
    let gavel = setup(Deployment::Single, "java go").start().await;
    let main = "class Any { public static void main(String[] a) { System.out.print(Other.X); } }";
    let java = execute(
        &gavel,
        program("java", &[("", main), ("Other", "class Other { static int X = 7; }")]),
    )
    .await;
    assert_eq!((&java["run"]["stdout"], java.get("compile")), (&json!("7"), None), "{java}");

    let files =
        [("app", "package main\nfunc main() { print(x) }"), ("x.go", "package main\nconst x = 7")];
    assert_eq!(run(&gavel, program("golang", &files)).await["stderr"], "7");
    let broken = execute(&gavel, program("go", &files[..1])).await;
    assert_eq!((&broken["run"]["status"], broken.get("compile")), (&json!("RE"), None));
    assert!(broken["run"]["stderr"].as_str().unwrap().contains("undefined: x"), "{broken}");
}

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn a_file_is_no_subcommand_whatever_its_name() {
    let gavel = setup(Deployment::Single, "javascript").start().await;
    let ran = run(&gavel, program("javascript", &[("inspect", "console.log(7)")])).await;
    assert_eq!(ran["stdout"], "7\n", "{ran}");
}

async fn the_reply_has_every_key(server: &Client) {
    let main = "import sys, lib.greet\nprint(lib.greet.WORD, sys.argv, repr(sys.stdin.read()))";
    let request = program("py", &[("app.py", main), ("lib/greet.py", "WORD = 'hé'")]);
    let reply = execute(server, with(request, "args", json!(["a b", "*", "", 1]))).await;

    let runtimes = server.get("/api/v2/runtimes/").await.expect(200);
    let listed = runtimes.as_array().unwrap().iter().find(|it| it["language"] == "python").unwrap();
    assert!(listed["aliases"].as_array().unwrap().contains(&json!("py3")), "{listed}");
    let version =
        run(server, python("import platform; print(end=platform.python_version())")).await;
    assert_eq!(listed["version"], version["stdout"]);

    let said = "hé ['app.py', 'a b', '*', '', '1'] '\\n'\n";
    let figure = |key: &str| reply["run"][key].as_u64().unwrap();
    let expected = json!({
        "stdout": said, "stderr": "", "output": said,
        "code": 0, "signal": null, "status": null, "message": null,
        "cpu_time": figure("cpu_time"), "wall_time": figure("wall_time"), "memory": figure("memory"),
    });
    assert_eq!(
        reply,
        json!({ "language": "python", "version": listed["version"], "run": expected })
    );
    assert!(figure("memory") > 1_000_000 && figure("cpu_time") > 0, "{reply}");
}

async fn builds_are_a_stage_of_their_own(server: &Client) {
    let files = [
        ("twice.h", "int twice(int);"),
        ("app", "#warning mind\n#include \"twice.h\"\nint main(void) { return twice(21); }"),
        ("lib/twice.c", "int twice(int n) { return 2 * n; }"),
    ];
    // The second time, the build comes from the cache.
    for _ in 0..2 {
        let built = execute(server, program("c", &files)).await;
        assert_eq!(ending(&built["compile"]), json!([null, 0, null, null]), "{built}");
        assert!(built["compile"]["stderr"].as_str().unwrap().contains("app.c:1:2: warning"));
        assert_eq!(ending(&built["run"]), json!(["RE", 42, null, "Exited with error status 42"]));
    }

    let failed = execute(server, program("g++", &[("main.cpp", "int main() { return y; }")])).await;
    let compile = &failed["compile"];
    assert_eq!(ending(compile), json!(["RE", 1, null, "Exited with error status 1"]));
    assert!(compile["stderr"].as_str().unwrap().contains("main.cpp:1:21: error"), "{compile}");
    assert_eq!((&compile["stdout"], &compile["output"]), (&json!(""), &compile["stderr"]));
    assert_eq!((&failed["run"], &failed["language"]), (compile, &json!("c++")));

    let failed = execute(server, program("c", &[("", "int main(void) { return y; }")])).await;
    assert_eq!(failed["compile"]["status"], "RE");
}

async fn output_keeps_its_order(server: &Client) {
    // Each write waits until its pipe has been read.
    let source = "import fcntl, os, termios
for fd, text in [(2, b'1'), (1, b'a\\xc3'), (2, b'2'), (1, b'\\xa9b'), (2, b'3\\xff')]:
    os.write(fd, text)
    while any(fcntl.ioctl(fd, termios.FIONREAD, bytes(4))): pass";
    let stage = run(server, python(source)).await;
    let streams = ["stdout", "stderr", "output"].map(|key| stage[key].as_str().unwrap());
    assert_eq!(streams, ["aéb", "123\u{fffd}", "1aé2b3\u{fffd}"]);
}

async fn crashes_have_their_names(server: &Client) {
    let killed = run(server, bash("kill -SEGV $$")).await;
    assert_eq!(ending(&killed), json!(["SG", null, "SIGSEGV", "Caught fatal signal 11"]));
    let exited = run(server, bash("exit 139")).await;
    assert_eq!(ending(&exited), json!(["RE", 139, null, "Exited with error status 139"]));
    let garbage = json!([{ "content": "7f454c46", "encoding": "hex" }]);
    let unfit = run(server, with(program("file", &[]), "files", garbage)).await;
    assert_eq!((&unfit["status"], &unfit["code"]), (&json!("RE"), &json!(126)), "{unfit}");
}

async fn large_texts_pass_both_ways(server: &Client) {
    let counted = run(server, python("for n in range(1, 3001): print(n)")).await;
    let expected = String::from_iter((1..=3000).map(|n| format!("{n}\n")));
    assert_eq!((&counted["stdout"], &counted["code"]), (&json!(expected), &json!(0)));
    let fed = with(python("print(len(input()))"), "stdin", "x".repeat(5_000_000));
    assert_eq!(run(server, fed).await["stdout"], "5000000\n");
    let told = with(bash("echo ${#1}"), "args", ["'".repeat(100_000)]);
    assert_eq!(run(server, told).await["stdout"], "100000\n");
}

async fn a_run_reaches_and_leaves_nothing(server: &Client) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();
    let dial = format!("import socket; socket.create_connection(('127.0.0.1', {port}))");
    let refused = run(server, python(&dial)).await;
    assert_eq!(refused["code"], 1);
    assert!(refused["stderr"].as_str().unwrap().contains("[Errno "), "{refused}");
    assert!(listener.accept().is_err());

    for _ in 0..4 {
        let note = run(server, bash("echo run >> /tmp/note; cat /tmp/note")).await;
        assert_eq!(note["output"], "run\n");
    }
}
