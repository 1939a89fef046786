//! Makes glibc give memory back to the system once it is freed.
//!
//! By itself it learns to keep allocations of up to 32 MB for each thread, and it keeps all that lies
//! below one that is still in use. A server would stay large after a few large requests, or many small.

use std::env;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{self, Command};
use std::time::Duration;

use gavel_service::MemoryBudget;

/// The heaps are trimmed no more often than this.
const TRIM_DELAY: Duration = Duration::from_secs(1);

/// See mallopt(3). A value that the operator has set is kept.
const THRESHOLDS: [(&str, &str); 2] =
    [("MALLOC_MMAP_THRESHOLD_", "1048576"), ("MALLOC_TRIM_THRESHOLD_", "2097152")];

/// This marks the second start. The thresholds cannot, since glibc removes them from the
/// environment of a program that has file capabilities.
const RESTARTED: &str = "GAVEL_ALLOCATOR_IS_TUNED";

/// Starts this program again in the same process, since glibc reads the thresholds only at start.
/// Call it before anything is read that cannot be read twice, such as settings from a pipe.
pub fn restart_tuned() {
    if cfg!(not(target_env = "gnu")) || env::var_os(RESTARTED).is_some() {
        return;
    }
    let Ok(program) = env::current_exe() else { return };
    let mut arguments = env::args_os();
    let error = Command::new(program)
        .arg0(arguments.next().unwrap_or_default())
        .args(arguments)
        .envs(THRESHOLDS.into_iter().filter(|(name, _)| env::var_os(name).is_none()))
        .env(RESTARTED, "1")
        .exec();
    // A failed `exec` has already reset the handling of `SIGPIPE`, so it is not safe to go on.
    let _ = writeln!(io::stderr(), "error: cannot start again with the allocator tuned: {error}");
    process::exit(1);
}

/// Trims the heaps whenever a load on the server has eased.
pub async fn trim_after_loads(memory: MemoryBudget) {
    loop {
        memory.relieved().await;
        tokio::time::sleep(TRIM_DELAY).await;
        // The task fails only when the process is stopping.
        let _ = tokio::task::spawn_blocking(gavel_sandbox::trim_heaps).await;
    }
}
