//! Ordinary programs keep working under the filter, in real toolchains.

use serde_json::json;

use crate::arena::{Arena, Site};
use crate::at_every_site;

/// Each prints `ok`.
const PYTHON: [(&str, &str); 12] = [
    ("inotify", "import ctypes\nassert ctypes.CDLL(None).inotify_init1(0) >= 0; print('ok')"),
    (
        "thread_affinity",
        "import os\nos.sched_setaffinity(os.getpid(), os.sched_getaffinity(0)); print('ok')",
    ),
    (
        "threads",
        "import threading\nt = threading.Thread(target=print, args=['ok']); t.start(); t.join()",
    ),
    ("subprocess", "import subprocess\nsubprocess.run('echo ok | cat > /dev/stdout', shell=True)"),
    (
        "asyncio",
        "import asyncio\nasync def main():\n p = await asyncio.create_subprocess_exec('echo', 'ok'); await p.wait()\nasyncio.run(main())",
    ),
    (
        "socketpair",
        "import socket\na, b = socket.socketpair(); a.send(b'ok'); print(b.recv(2).decode())",
    ),
    (
        "moving_files",
        "import os, tempfile\nos.mkdir('d'); open('f', 'w'); os.rename('f', 'd/f'); tempfile.mkstemp(); print('ok')",
    ),
    ("mapped_input", "import mmap\nprint(mmap.mmap(0, 0, prot=mmap.PROT_READ).read().decode())"),
    (
        "process_and_pipe",
        "import multiprocessing as m\na, b = m.Pipe(); m.Process(target=b.send, args=['ok']).start(); print(a.recv())",
    ),
    (
        "process_pool",
        "import multiprocessing as m\nwith m.Pool(2) as p: print(*p.map(str.lower, ['OK']))",
    ),
    (
        "own_unix_socket",
        "import socket as s\nl = s.socket(s.AF_UNIX); l.bind('s'); l.listen(); s.socket(s.AF_UNIX).connect('s'); print('ok')",
    ),
    (
        "own_web_server",
        "import http.server as h, threading, urllib.request as u\nopen('f', 'w').write('ok')\ns = h.HTTPServer(('localhost', 0), h.SimpleHTTPRequestHandler)\nthreading.Thread(target=s.handle_request).start()\nprint(u.urlopen(f'http://localhost:{s.server_port}/f').read().decode())",
    ),
];

/// A server and its client, which finds it by name, in each runtime that has its own way to do so.
const WEB_SERVERS: [(u32, &str); 3] = [
    (
        63,
        "const http = require('http'), s = http.createServer((_, r) => r.end('ok'));
        s.listen(0, () => http.get(`http://localhost:${s.address().port}`, {agent: false}, r => { r.pipe(process.stdout); s.close(); }));",
    ),
    (
        62,
        r#"import java.net.*; public class Main { public static void main(String[] a) throws Exception {
        var server = new ServerSocket(0); var client = new Socket("localhost", server.getLocalPort());
        try (var out = server.accept().getOutputStream()) { out.write("ok".getBytes()); }
        client.getInputStream().transferTo(System.out); } }"#,
    ),
    (
        60,
        r#"package main
        import ("io"; "net"; "os")
        func main() {
            l, _ := net.Listen("tcp", ":0"); _, port, _ := net.SplitHostPort(l.Addr().String())
            go func() { c, _ := l.Accept(); c.Write([]byte("ok")); c.Close() }()
            c, _ := net.Dial("tcp", "localhost:" + port); io.Copy(os.Stdout, c)
        }"#,
    ),
];

/// A thread and a child process in each runtime that has its own way of making them.
const OTHERS: [(u32, &str); 4] = [
    (
        63,
        "new (require('worker_threads').Worker)(`console.log(require('child_process').execSync('echo ok').toString())`, {eval: true})",
    ),
    (
        62,
        r#"public class Main { public static void main(String[] a) throws Exception {
        Thread t = new Thread(() -> { try { new ProcessBuilder("echo", "ok").inheritIO().start().waitFor(); } catch (Exception e) { e.printStackTrace(); } });
        t.start(); t.join(); } }"#,
    ),
    (
        60,
        "package main\nimport (\"os\"; \"os/exec\")\nfunc main() { c := make(chan []byte); go func() { b, _ := exec.Command(\"echo\", \"ok\").Output(); c <- b }(); os.Stdout.Write(<-c) }",
    ),
    (
        54,
        "#include <cstdlib>\n#include <thread>\nint main() { std::thread([] { std::system(\"echo ok\"); }).join(); }",
    ),
];

at_every_site!(real_toolchains_work);
async fn real_toolchains_work(site: Site) {
    let setup = site.setup().set("WORKER_LANGUAGES", "bash python javascript java go cpp");
    let arena = Arena::with(site, setup).await;
    let run = async |language: u32, source: &str| {
        let submission = json!({ "language_id": language, "source_code": source, "stdin": "ok", "expected_output": "ok" });
        arena.gavel.run(submission).await
    };
    for (name, source) in PYTHON {
        let result = run(71, source).await;
        arena.assert_held(name, result["verdict"] != "accepted", &result);
    }
    for (language, source) in OTHERS {
        let result = run(language, source).await;
        assert_eq!(result["verdict"], "accepted", "{result}");
    }
    for (language, source) in WEB_SERVERS.into_iter().filter(|_| site == Site::CgroupAsRoot) {
        let result = run(language, source).await;
        assert_eq!(result["verdict"], "accepted", "{result}");
    }
    let result = run(46, "cat /proc/self/stat > /dev/null && echo ok").await;
    arena.assert_held("proc_in_a_child", result["verdict"] != "accepted", &result);

    // These reserve far more address space than this, and touch less.
    for (language, source) in [
        (63, "console.log('ok')"),
        (60, "package main\nimport \"fmt\"\nfunc main() { fmt.Println(\"ok\") }"),
    ] {
        let result = arena
            .gavel
            .run(json!({ "language_id": language, "source_code": source, "memory_limit": 32_000 }))
            .await;
        assert_eq!(result["stdout"], "ok\n", "{result}");
    }
}
