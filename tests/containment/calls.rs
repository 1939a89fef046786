//! The system call filter refuses the kernel's dangerous corners.

use serde_json::json;

use crate::arena::{Arena, Site};
use crate::at_every_site;

const REFUSED: &str = "mount fsopen open_tree pivot_root chroot setns unshare clone3 clone_a_namespace \
    ptrace process_vm_readv pidfd_getfd bpf io_uring_setup add_key keyctl perf_event_open userfaultfd \
    clone_untraced zero_core_limit limits_of_the_parent file_lease page_out huge_pages \
    ipv6_socket netlink_socket packet_socket raw_socket";

at_every_site!(dangerous_calls_fail, and_ahead);
async fn dangerous_calls_fail(site: Site) {
    let arena = Arena::start(site).await;
    for probe in REFUSED.split_whitespace() {
        let attempt = arena.check(&[probe], &json!({})).await;
        assert!(attempt.was_refused(), "{probe}: {attempt}");
    }
    #[cfg(target_arch = "x86_64")]
    for probe in ["i386_call", "x32_call"] {
        const SIGSYS: i32 = 31;
        assert_eq!(
            arena.check(&[probe], &json!({})).await.result["exit_signal"],
            SIGSYS,
            "{probe}"
        );
    }
}
