//! What a program may do with its stack and its files, at every level.

use serde_json::json;

use crate::arena::{Arena, Site};
use crate::{at_every_site, support};

/// Starts a thread. A sanitizer must neither stop it nor object to it.
const THREADED: &str = r#"
    #include <pthread.h>
    #include <stdio.h>
    static void *greet(void *unused) { puts("ok"); return unused; }
    int main(void) {
        pthread_t thread;
        return pthread_create(&thread, NULL, greet, NULL) || pthread_join(thread, NULL);
    }"#;

const TERABYTE_IN_KB: u64 = 1_000_000_000;

at_every_site!(a_stack_may_be_as_large_as_memory);
async fn a_stack_may_be_as_large_as_memory(site: Site) {
    let most = TERABYTE_IN_KB.to_string();
    let setup = (site.setup().set("WORKER_LANGUAGES", "bash c"))
        .set("MAX_STACK_LIMIT", &most)
        .set("WORKER_MEMORY", "1024GB")
        .set("MAX_MEMORY_LIMIT", &most);
    let gavel = Arena::with(site, setup).await.gavel;

    let recursing =
        "f() { f; }; ulimit -s; ulimit -s unlimited; ulimit -s; bash -c \"$(declare -f f); f\"";
    let limits = json!({ "stack_limit": 2048, "memory_limit": 16_000 });
    let result = gavel.run(support::with(support::bash(recursing), limits)).await;
    assert_eq!(result["stdout"], "2048\nunlimited\n", "{result}");
    assert_eq!(result["verdict"], "memory_limit_exceeded", "{result}");

    let largest = json!({ "stack_limit": TERABYTE_IN_KB, "memory_limit": TERABYTE_IN_KB });
    let by_process = json!({
        "stack_limit": 64_000,
        "memory_limit": 64_000,
        "enable_per_process_and_thread_memory_limit": true,
    });
    for (sanitizer, limits) in [
        ("", &by_process),
        ("", &largest),
        ("-fsanitize=address,undefined", &largest),
        ("-fsanitize=thread", &largest),
        ("-fsanitize=leak", &largest),
    ] {
        let program =
            json!({ "language_id": 50, "source_code": THREADED, "compiler_options": sanitizer });
        let result = gavel.run(support::with(program, limits.clone())).await;
        let ended = (result["verdict"].as_str(), result["stdout"].as_str());
        assert_eq!(ended, (Some("accepted"), Some("ok\n")), "{result}");
    }
}

at_every_site!(absolute_paths_fetch_only_the_runs_own_files);
async fn absolute_paths_fetch_only_the_runs_own_files(site: Site) {
    let arena = Arena::start(site).await;
    let host_file = arena.gavel.setup.folder().join("host");
    std::fs::write(&host_file, "the host's").unwrap();
    let (file, folder) = (host_file.display(), arena.gavel.setup.folder().display());
    let code = format!(
        "printf 7 > ~/r; printf 8 > here; ln -s {file} ~/link; ln -s {folder} ~/folder; ln {file} ~/hard; true"
    );
    let wanted = ["/tmp/r", "/box/here", "r", "/tmp/link", "/tmp/folder/host", "/tmp/hard"];
    let wanted =
        [&wanted[..], &["/etc/passwd", "/usr/bin/env", host_file.to_str().unwrap()]].concat();
    let request = json!({ "language": "bash", "code": code, "fetch_files": wanted });
    let reply = arena.gavel.post("/run_code", &request).await.expect(200);
    assert_eq!(reply["files"], json!({ "/tmp/r": "Nw==", "/box/here": "OA==" }), "{reply}");
}
