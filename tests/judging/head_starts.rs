//! Which programs are started ahead, and what happens when that does not work.

use std::collections::HashSet;
use std::fs;

use serde_json::json;

use crate::common::{JAVA, JAVASCRIPT, PYTHON, Program, java, program, serve, setup, text};
use crate::support::{Gavel, block};

const MANUAL: &str = include_str!("../../docs/head-starts.md");

async fn count(gavel: &Gavel, kind: &str) -> u64 {
    let (metrics, series) =
        (gavel.get("/metrics").await.text, format!("gavel_head_starts_total{{kind=\"{kind}\"}} "));
    metrics.lines().find_map(|line| line.strip_prefix(&series)).unwrap().parse().unwrap()
}

/// Asserts that the program prints this, and that this many of its steps were started in this way.
async fn prints(gavel: &Gavel, program: Program, stdout: &str, (kind, steps): (&str, u64)) {
    let (before, source) = (count(gavel, kind).await, program.0["source_code"].clone());
    program.prints(gavel, stdout).await;
    assert_eq!(count(gavel, kind).await - before, steps, "{source}");
}

#[tokio::test]
#[ignore = "needs the sandbox and Python"]
async fn copies_of_python_share_no_state_and_end_as_a_cold_start_does() {
    let gavel = setup(&[PYTHON]).set("COUNT", "1").start().await;
    let forked =
        async |source, stdout| prints(&gavel, program(PYTHON, source), stdout, ("forked", 1)).await;

    forked("import json, sys\njson.left = sys.left = 1\nprint('planted')", "planted\n").await;
    forked("import json, sys\nprint(hasattr(json, 'left'), hasattr(sys, 'left'))", "False False\n")
        .await;
    forked(
        "import sys\nprint('json' in sys.modules, sys._getframe().f_back, sys.path[0])",
        "False None /box\n",
    )
    .await;
    forked(
        "import os\nprint([it for it in os.environ if it[:2] in 'LD GA GL' or it == 'PYTHONPATH'])",
        "[]\n",
    )
    .await;
    forked("open('numbers.py', 'w').write('print(1); exit()')\nimport fractions", "1\n").await;
    forked("import typing\nclass A:\n def f(self): pass\ntyping.List[A]\nf = open(1, 'w', closefd=False); f.write('late')", "late").await;
    forked("class A:\n def __del__(self): print('gone')\na = A()", "gone\n").await;
    forked("import atexit, sys\natexit.register(print, 'last')\nsys.exit()", "last\n").await;
    forked("import threading, time\nthreading.Thread(target=lambda: time.sleep(.1) or print('on')).start()", "on\n").await;
    let traceback = "Traceback (most recent call last):\n  File \"/box/script.py\", line 1, in <module>\n    raise KeyError\nKeyError\n";
    program(PYTHON, "raise KeyError")
        .gives(&gavel, json!({ "exit_code": 1, "stderr": traceback }))
        .await;
    program(PYTHON, "print(1); exit(7)")
        .gives(&gavel, json!({ "exit_code": 7, "stdout": "1\n" }))
        .await;

    let mut drawn = HashSet::new();
    for _ in 0..3 {
        let result = gavel.run(program(PYTHON, "import random\nprint(random.random())").0).await;
        assert!(drawn.insert(text(&result, "stdout").to_owned()), "{drawn:?}");
    }

    for cold in [
        program(PYTHON, "print(1)").with("command_line_arguments", "secret"),
        program(PYTHON, "print(1)").with("memory_limit", 20_000),
        program(PYTHON, "print(1)").with("enable_per_process_and_thread_memory_limit", true),
        program(PYTHON, "import ctypes\nprint(1)"),
        program(PYTHON, "import helper").files(&[("helper.py", "import ctypes\nprint(1)")]),
    ] {
        prints(&gavel, cold, "1\n", ("forked", 0)).await;
    }
    assert_eq!(count(&gavel, "failed").await, 0);

    let setting = block(MANUAL, "sh", "gavel serve").strip_suffix(" gavel serve\n").unwrap();
    let (key, value) = setting.split_once('=').unwrap();
    let off = setup(&[PYTHON]).set(key, value).start().await;
    prints(&off, program(PYTHON, "print(1)"), "1\n", ("forked", 0)).await;
}

#[tokio::test]
#[ignore = "needs the sandbox and Python"]
async fn python_runs_under_a_low_limit_on_open_files() {
    let gavel = setup(&[PYTHON]).set("PISTON_MAX_OPEN_FILES", "6").start().await;
    let request =
        json!({ "language": "python", "version": "*", "files": [{ "content": "print(1)" }] });
    let reply = gavel.post("/api/v2/execute", &request).await.expect(200);
    assert_eq!(reply["run"]["stdout"], "1\n", "{reply}");
}

#[tokio::test]
#[ignore = "needs the sandbox and Python with numpy"]
async fn numpys_generator_differs_in_each_copy() {
    let gavel = setup(&[PYTHON]).set("COUNT", "1").set("PATH", "/usr/bin:/bin").start().await;
    let (source, mut drawn) = ("import numpy\nprint(numpy.random.random())", HashSet::new());
    for _ in 0..3 {
        let result = gavel.run(program(PYTHON, source).0).await;
        assert!(drawn.insert(text(&result, "stdout").to_owned()), "{drawn:?}");
    }
    assert_eq!(count(&gavel, "forked").await, 3);
}

#[tokio::test]
#[ignore = "needs the sandbox and Python"]
async fn a_template_that_is_unfit_is_refused_and_its_programs_start_cold() {
    let unfit = [
        ("import mmap; kept = mmap.mmap(-1, 4096)", "the template has shared memory"),
        ("kept = open('/dev/null')", "the template has left a file open"),
        ("import _thread; _thread.start_new_thread(time.sleep, (999,))", "has started a thread"),
        ("os.write(2, b'warning')", "the template printed"),
        ("os._exit(0)", "it has ended"),
        ("os.fork(); time.sleep(999)", "it took too long"),
    ];
    let ids: Vec<u32> = (2000..).take(unfit.len()).collect();
    let setup = setup(&ids).set("COUNT", "1");
    let folder = setup.folder().join("languages");
    fs::create_dir(&folder).unwrap();
    for (id, (flaw, _)) in ids.iter().zip(unfit) {
        let start = format!(
            "import os, time; {flaw}; os.putenv('GAVEL_TEMPLATE_IS_READY', '1'); os.fork()"
        );
        let language = format!(
            r#"
            name = "Unfit"
            ids = [{{ id = {id} }}]
            source_file = "script.py"
            [recipe]
            hello = "print('hello, world')"
            toolchain = {{ programs = ["bash"] }}
            [recipe.run]
            command = ["/usr/bin/python3", "{{source}}"]
            head_start = {{ method = "fork", command = ["/usr/bin/python3", "-c", {start:?}] }}
            "#
        );
        fs::write(folder.join(format!("unfit{id}.toml")), language).unwrap();
    }
    let mut gavel = setup.set("LANGUAGES_DIR", folder.display().to_string()).start().await;
    for (&id, (_, cause)) in ids.iter().zip(unfit) {
        for _ in 0..2 {
            let echo = program(id, "print(input())").with("stdin", "whole");
            prints(&gavel, echo, "whole\n", ("failed", 1)).await;
        }
        gavel.server.wait_for_log(cause).await;
    }
    assert_eq!(gavel.server.log().matches("runs will start cold").count(), unfit.len());
}

#[tokio::test]
#[ignore = "needs the sandbox and Node.js"]
async fn node_waits_for_its_program_and_its_input() {
    let gavel = serve(&[JAVASCRIPT]).await;
    let source = "const fs = require('fs'); console.log(fs.readFileSync(0, 'utf8'), fs.readdirSync('/tmp').filter((it) => it[0] == '.'))";
    for input in ["one", "two", "three"] {
        let echo = program(JAVASCRIPT, source).with("stdin", input);
        prints(&gavel, echo, &format!("{input} []\n"), ("waiting", 1)).await;
    }
    let module = program(JAVASCRIPT, "import os from 'os'; console.log(await 1n + '')");
    prints(&gavel, module, "1\n", ("waiting", 1)).await;
    let with_files = program(JAVASCRIPT, "console.log('1')").files(&[("package.json", "{}")]);
    prints(&gavel, with_files, "1\n", ("waiting", 0)).await;
}

#[tokio::test]
#[ignore = "needs the sandbox and Java"]
async fn a_waiting_javac_builds_and_complains_as_a_cold_one_does() {
    let mut gavel = setup(&[JAVA]).set("WARM_UP", "true").set("COUNT", "1").start().await;
    gavel.warm().await;
    let listing = "String[] all = new java.io.File(\".\").list(); Arrays.sort(all); System.out.println(List.of(all));";
    prints(&gavel, java(listing), "[Main.class, Main.java]\n", ("waiting", 1)).await;

    let wrong = java("List raw = new ArrayList(); raw.add(1); Rehearsal é = 1;");
    let ahead = gavel.run(wrong.0.clone()).await;
    let cold = gavel.run(wrong.with("compiler_options", "-g").0).await;
    assert!(text(&cold, "compile_output").contains("cannot find symbol"));
    assert_eq!(ahead["compile_output"], cold["compile_output"]);
    assert_eq!(count(&gavel, "waiting").await, 2);
}

#[tokio::test]
#[ignore = "needs the sandbox"]
async fn the_manuals_example_waits() {
    let example = block(MANUAL, "toml", "head_start");
    let rest = "name = 'Example'\nids = [{ id = 2000 }]\nsource_file = 'a.sh'
        [recipe]\nhello = 'echo hello, world'\ntoolchain.programs = ['bash']\n";
    let setup = setup(&[2000]);
    let folder = setup.folder().join("languages");
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("example.toml"), format!("{rest}{example}")).unwrap();
    let gavel = setup.set("LANGUAGES_DIR", folder.display().to_string()).start().await;
    let echo = program(2000, "echo $0 $(cat)").with("stdin", "hi");
    prints(&gavel, echo, "a.sh hi\n", ("waiting", 1)).await;
}
