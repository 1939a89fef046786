//! Programs that break each limit, whether a request, a setting or an override set it.

use super::*;

#[tokio::test]
#[ignore = "needs a sandbox and toolchains"]
async fn each_limit_holds_and_has_pistons_status() {
    let overrides = json!({
        "bash": { "output_max_size": 4, "max_open_files": 20, "max_file_size": 1024 },
        "gcc": { "compile_timeout": 1 },
    });
    let gavel = setup(Deployment::Single, "bash c python")
        .set("PISTON_OUTPUT_MAX_SIZE", "1024")
        .set("PISTON_MAX_PROCESS_COUNT", "16")
        .set("PISTON_LIMIT_OVERRIDES", overrides.to_string())
        .start()
        .await;
    let killed = |status, message| json!([status, null, "SIGKILL", message]);

    let spin = python("print('a', flush=True)\nwhile True: pass");
    let busy = run(&gavel, with(spin, "run_cpu_time", 400)).await;
    assert_eq!(
        (ending(&busy), &busy["stdout"]),
        (killed("TO", "Time limit exceeded"), &json!("a\n"))
    );
    let idle = run(&gavel, with(bash("sleep 30"), "run_timeout", 300)).await;
    assert_eq!(ending(&idle), killed("TO", "Time limit exceeded (wall clock)"));
    let slow =
        execute(&gavel, program("c", &[("", "#include <stdio.h>\nint main(void) {}")])).await;
    assert_eq!((&slow["compile"]["status"], &slow["run"]), (&json!("TO"), &slow["compile"]));

    let hungry = with(python("b = b'x' * 512_000_000"), "run_memory_limit", 256 << 20);
    let starved = run(&gavel, hungry).await;
    assert_eq!(ending(&starved), json!(["RE", 137, null, "Exited with error status 137"]));

    let forks = "import os, signal
for count in range(1, 100):
    try: os.fork() or signal.pause()
    except BlockingIOError: break
print(count)";
    assert_eq!(run(&gavel, python(forks)).await["stdout"], "16\n");

    let loud = run(&gavel, python("print('x' * 5000)")).await;
    assert_eq!(ending(&loud), killed("OL", "stdout length exceeded"));
    assert_eq!(loud["stdout"], "x".repeat(1024));
    assert_eq!(run(&gavel, python("for n in range(1, 3001): print(n)")).await["status"], "OL");
    assert_eq!(run(&gavel, python("print('x' * 1023)")).await["code"], 0);
    let shrill = run(&gavel, bash("echo 12345 >&2")).await;
    assert_eq!(
        (ending(&shrill), &shrill["output"]),
        (killed("EL", "stderr length exceeded"), &json!("1234"))
    );

    assert_eq!(run(&gavel, bash("ulimit -n")).await["stdout"], "20\n");
    let large = run(&gavel, bash("printf %2000s > file")).await;
    assert_eq!(ending(&large), json!(["SG", null, "SIGXFSZ", "Caught fatal signal 25"]));
}
