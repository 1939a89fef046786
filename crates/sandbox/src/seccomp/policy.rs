//! The system calls a program may make. Anything not named here fails with `ENOSYS`.
//!
//! Left out on purpose: mounts, `unshare`, `setns`, `ptrace`, `process_vm_*`, `pidfd_getfd`, `bpf`,
//! `io_uring_*`, keyrings, `perf_event_open`, `userfaultfd`, `vmsplice`, file handles and fanotify.
//! So is `clone3`, whose flags a filter cannot read; libc then uses `clone`.

#[allow(clippy::wildcard_imports)]
use libc::*;

use super::bpf::{Action, Rules};
use crate::Level;

#[rustfmt::skip]
const ORDINARY: &[c_long] = &[
    // Descriptors.
    SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_pread64, SYS_pwrite64, SYS_preadv, SYS_pwritev,
    SYS_preadv2, SYS_pwritev2, SYS_lseek, SYS_close, SYS_close_range, SYS_dup, SYS_dup3, SYS_pipe2,
    SYS_sendfile, SYS_splice, SYS_tee, SYS_copy_file_range, SYS_eventfd2, SYS_ppoll, SYS_pselect6,
    SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait, SYS_epoll_pwait2,
    // Files.
    SYS_openat, SYS_fstat, SYS_newfstatat, SYS_statx, SYS_statfs, SYS_fstatfs,
    SYS_faccessat, SYS_faccessat2, SYS_getdents64, SYS_getcwd, SYS_chdir, SYS_fchdir, SYS_mkdirat,
    SYS_mknodat, SYS_unlinkat, SYS_renameat2, SYS_linkat, SYS_symlinkat, SYS_readlinkat, SYS_fchmod,
    SYS_fchmodat, SYS_fchown, SYS_fchownat, SYS_umask, SYS_utimensat, SYS_ftruncate, SYS_flock,
    SYS_fsync, SYS_fdatasync, SYS_fadvise64, SYS_readahead, SYS_getxattr, SYS_lgetxattr,
    SYS_fgetxattr, SYS_listxattr, SYS_llistxattr, SYS_flistxattr,
    // Memory.
    SYS_brk, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_msync, SYS_mlock,
    SYS_mlock2, SYS_munlock, SYS_mlockall, SYS_munlockall, SYS_mincore, SYS_membarrier,
    SYS_get_mempolicy, SYS_pkey_alloc, SYS_pkey_free, SYS_pkey_mprotect,
    // Processes and threads.
    SYS_execve, SYS_execveat, SYS_exit, SYS_exit_group, SYS_wait4, SYS_waitid, SYS_getpid,
    SYS_getppid, SYS_gettid, SYS_getpgid, SYS_setpgid, SYS_getsid, SYS_setsid, SYS_pidfd_open,
    SYS_set_tid_address, SYS_set_robust_list, SYS_rseq, SYS_futex, SYS_futex_waitv, SYS_prctl,
    SYS_getrusage, SYS_times, SYS_getpriority, SYS_getcpu, SYS_sched_yield, SYS_sched_getaffinity,
    SYS_sched_getparam, SYS_sched_getscheduler, SYS_sched_getattr, SYS_sched_get_priority_max,
    SYS_sched_get_priority_min, SYS_sched_rr_get_interval,
    // Identity. With no capabilities a program can only set its ids to what they are.
    SYS_getuid, SYS_geteuid, SYS_getresuid, SYS_getgid, SYS_getegid, SYS_getresgid, SYS_getgroups,
    SYS_setuid, SYS_setreuid, SYS_setresuid, SYS_setgid, SYS_setregid, SYS_setresgid, SYS_setgroups,
    SYS_setfsuid, SYS_setfsgid, SYS_capget,
    // Signals.
    SYS_kill, SYS_tkill, SYS_tgkill, SYS_pidfd_send_signal, SYS_rt_sigaction, SYS_rt_sigprocmask,
    SYS_rt_sigreturn, SYS_rt_sigpending, SYS_rt_sigsuspend, SYS_rt_sigtimedwait,
    SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo, SYS_sigaltstack, SYS_signalfd4, SYS_restart_syscall,
    // Time.
    SYS_clock_gettime, SYS_clock_getres, SYS_clock_nanosleep, SYS_gettimeofday, SYS_nanosleep,
    SYS_getitimer, SYS_setitimer, SYS_timer_create, SYS_timer_delete, SYS_timer_gettime,
    SYS_timer_settime, SYS_timer_getoverrun, SYS_timerfd_create, SYS_timerfd_gettime,
    SYS_timerfd_settime,
    // Sockets that the program already has.
    SYS_sendto, SYS_recvfrom, SYS_sendmsg, SYS_recvmsg, SYS_sendmmsg, SYS_recvmmsg, SYS_shutdown,
    SYS_getsockname, SYS_getpeername, SYS_getsockopt,
    // The host, and giving up rights.
    SYS_uname, SYS_sysinfo, SYS_getrandom, SYS_landlock_create_ruleset, SYS_landlock_add_rule,
    SYS_landlock_restrict_self,
];

/// Older forms of ordinary calls.
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const OF_THIS_ARCHITECTURE: &[c_long] = &[
    SYS_open, SYS_creat, SYS_stat, SYS_lstat, SYS_access, SYS_getdents, SYS_mkdir, SYS_rmdir,
    SYS_mknod, SYS_unlink, SYS_rename, SYS_renameat, SYS_link, SYS_symlink, SYS_readlink, SYS_chmod,
    SYS_chown, SYS_lchown, SYS_utime, SYS_utimes, SYS_futimesat, SYS_dup2, SYS_pipe, SYS_poll,
    SYS_select, SYS_epoll_create, SYS_epoll_wait, SYS_eventfd, SYS_signalfd, SYS_fork, SYS_vfork,
    SYS_getpgrp, SYS_getrlimit, SYS_alarm, SYS_pause, SYS_time, SYS_arch_prctl,
];

/// `renameat` and `getrlimit`, which the `libc` crate does not name here.
#[cfg(target_arch = "aarch64")]
const OF_THIS_ARCHITECTURE: &[c_long] = &[38, 163];

const SETRLIMIT: c_long = if cfg!(target_arch = "aarch64") { 164 } else { 160 };

/// These reach by name or by path, past Landlock, so they need namespaces to end at the run.
#[rustfmt::skip]
const WITH_NAMESPACES: &[c_long] = &[
    SYS_bind, SYS_connect, SYS_listen, SYS_accept, SYS_accept4, SYS_openat2, SYS_fallocate,
    SYS_inotify_init1, SYS_inotify_add_watch, SYS_inotify_rm_watch,
    #[cfg(target_arch = "x86_64")]
    SYS_inotify_init,
];

/// These hold memory that belongs to no process, which only a cgroup counts.
#[rustfmt::skip]
const WITH_A_CGROUP: &[c_long] = &[
    SYS_shmget, SYS_shmat, SYS_shmdt, SYS_shmctl, SYS_semget, SYS_semop,
    SYS_semtimedop, SYS_semctl, SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl, SYS_mq_open,
    SYS_mq_unlink, SYS_mq_timedsend, SYS_mq_timedreceive, SYS_mq_notify, SYS_mq_getsetattr,
];

/// Their first argument is a process id, or 0 for the caller.
const SCHEDULING: &[c_long] =
    &[SYS_sched_setaffinity, SYS_sched_setparam, SYS_sched_setscheduler, SYS_sched_setattr];

#[rustfmt::skip]
const EXTENDED_ATTRIBUTES: &[c_long] = &[
    SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, SYS_removexattr, SYS_lremovexattr, SYS_fremovexattr,
];

#[rustfmt::skip]
const NEW_NAMESPACES: c_int = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET
    | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP;

const LANDLOCK_STOPS_TRUNCATION: u32 = 3;
const SOCKET_TYPE_BITS: c_int = 0xf;
const REFUSE: Action = Action::Fail(EPERM);
/// An error number of 0 skips the call and reports success.
const IGNORE: Action = Action::Fail(0);

#[derive(Clone, Copy, Debug)]
pub struct FilterContext {
    pub level: Level,
    pub landlock_abi: u32,
    /// Whether the run has a network namespace of its own.
    pub network: bool,
}

pub fn rules(FilterContext { level, landlock_abi, network }: FilterContext) -> Rules {
    let mut rules = Rules::new();
    let mut add = |calls: &[c_long], action: Action| {
        rules.extend(calls.iter().map(|&call| (call as u32, action.clone())));
    };

    add(ORDINARY, Action::Allow);
    add(OF_THIS_ARCHITECTURE, Action::Allow);
    // `CLONE_PARENT` would make a child of the init that the init does not expect, and
    // `CLONE_UNTRACED` one whose end it does not see.
    let refused_flags = NEW_NAMESPACES | CLONE_PARENT | CLONE_UNTRACED;
    add(&[SYS_clone], when_masked(0, refused_flags, &[0], Action::Allow, REFUSE));
    // A core limit of 0 would send crashes to the host's handler. Sanitizers set that and stop if
    // they cannot, so the call succeeds and does nothing.
    let core = [RLIMIT_CORE as c_int];
    add(&[SETRLIMIT], when(0, &core, IGNORE, Action::Allow));
    let own_limits = when(1, &core, when_null(2, Action::Allow, IGNORE), Action::Allow);
    // The init may have the program's user id, and its limits must not be lowered.
    add(&[SYS_prlimit64], when(0, &[0], own_limits, REFUSE));
    // A lease would stall whoever else opens the file; a notification would watch them.
    add(&[SYS_fcntl], when(1, &[F_SETLEASE, F_NOTIFY], Action::Fail(EINVAL), Action::Allow));
    add(&[SYS_ioctl], ordinary_ioctl());
    // Ask; be plain Linux; turn address randomisation off, as sanitisers and Lisps do.
    add(&[SYS_personality], when(0, &[-1, 0, ADDR_NO_RANDOMIZE], Action::Allow, REFUSE));
    // An upper-layer protocol loads more of the kernel, TLS for one.
    let tcp_option = when(2, &[TCP_ULP], Action::Fail(ENOENT), Action::Allow);
    add(&[SYS_setsockopt], when(1, &[IPPROTO_TCP], tcp_option, Action::Allow));
    // Neither a cgroup nor a watchdog counts huge pages, nor always pages pushed out to swap.
    add(&[SYS_mmap], when_masked(3, MAP_HUGETLB, &[0], Action::Allow, Action::Fail(ENOMEM)));
    add(&[SYS_madvise], when(2, &[MADV_PAGEOUT], Action::Fail(EINVAL), Action::Allow));
    if level.has_namespaces() || landlock_abi >= LANDLOCK_STOPS_TRUNCATION {
        add(&[SYS_truncate], Action::Allow);
    }
    add(EXTENDED_ATTRIBUTES, Action::Fail(EOPNOTSUPP));

    if level.has_namespaces() {
        add(WITH_NAMESPACES, Action::Allow);
        add(SCHEDULING, Action::Allow);
        add(&[SYS_setpriority], Action::Allow);
        add(&[SYS_socket], ordinary_socket(network));
        add(&[SYS_socketpair], when(0, &[AF_UNIX], Action::Allow, Action::Fail(EOPNOTSUPP)));
        if !network {
            add(&[SYS_setsockopt], loopback_socket_option());
        }
    } else {
        add(&[SYS_openat], ordinary_open(2));
        #[cfg(target_arch = "x86_64")]
        add(&[SYS_open], ordinary_open(1));
        add(SCHEDULING, when(0, &[0], Action::Allow, REFUSE));
        let own_priority = when(1, &[0], Action::Allow, REFUSE);
        add(&[SYS_setpriority], when(0, &[PRIO_PROCESS as c_int], own_priority, REFUSE));
        add(&[SYS_socket], Action::Fail(EACCES));
        // Either end of a datagram pair could still send to any address.
        let connected = socket_type(&[SOCK_STREAM, SOCK_SEQPACKET], Action::Allow);
        add(&[SYS_socketpair], when(0, &[AF_UNIX], connected, Action::Fail(EAFNOSUPPORT)));
        // It can take disk space past the file size limit. libc writes zeros instead.
        add(&[SYS_fallocate], Action::Fail(EOPNOTSUPP));
    }
    if level == Level::Cgroup {
        add(WITH_A_CGROUP, Action::Allow);
        let huge = MFD_HUGETLB as c_int;
        add(&[SYS_memfd_create], when_masked(1, huge, &[0], Action::Allow, Action::Fail(EINVAL)));
    }
    rules
}

/// Unix sockets, TCP and UDP. With no network, the init makes the internet sockets in a namespace
/// of the run's own. In the slot's, even with no device up, they could leave counters and flow
/// labels for a later run to read.
fn ordinary_socket(network: bool) -> Action {
    let (families, make): (&[c_int], _) =
        if network { (&[AF_INET, AF_INET6], Action::Allow) } else { (&[AF_INET], Action::Ask) };
    let protocol = when(2, &[0, IPPROTO_TCP, IPPROTO_UDP], make, Action::Fail(EPROTONOSUPPORT));
    let internet = socket_type(&[SOCK_STREAM, SOCK_DGRAM], protocol);
    when(0, &[AF_UNIX], Action::Allow, when(0, families, internet, Action::Fail(EAFNOSUPPORT)))
}

/// The options for a run with a loopback. Its sockets count as memory by the fixed size of their
/// buffers. No option may drop or delay packets, which would let a closed connection keep its
/// buffers after the run.
fn loopback_socket_option() -> Action {
    let unknown = Action::Fail(ENOPROTOOPT);
    let below = |bound: c_int, otherwise| when_masked(2, -bound, &[0], Action::Allow, otherwise);
    // The first 32 are the classic ones. Later ones pace a socket, or reserve memory for it.
    let general = when(2, &[SO_BINDTODEVICE, SO_ATTACH_FILTER], REFUSE, below(32, unknown.clone()));
    // A socket that lingers blocks the last process to close it, and that can be the init.
    let general = when(2, &[SO_SNDBUF, SO_RCVBUF, SO_LINGER], IGNORE, general);
    // The first 8 are about small segments and keeping a connection alive.
    let tcp = [TCP_DEFER_ACCEPT, TCP_QUICKACK, TCP_USER_TIMEOUT];
    let tcp = below(8, when(2, &tcp, Action::Allow, unknown.clone()));
    let ip = when(2, &[IP_TOS, IP_TTL, IP_PKTINFO, IP_RECVERR], Action::Allow, unknown.clone());
    let internet = when(1, &[IPPROTO_TCP], tcp, when(1, &[IPPROTO_IP], ip, unknown));
    when(1, &[SOL_SOCKET], general, internet)
}

/// Landlock asks no right for the access mode that neither reads nor writes, and at first none
/// for truncating. So a file may be truncated only when it is opened for writing.
fn ordinary_open(flags: u32) -> Action {
    let ordinary = [O_RDONLY, O_WRONLY, O_RDWR, O_WRONLY | O_TRUNC, O_RDWR | O_TRUNC];
    when_masked(flags, O_WRONLY | O_RDWR | O_TRUNC, &ordinary, Action::Allow, Action::Fail(EACCES))
}

/// The groups of requests for terminals and descriptors (`T`) and for sockets. The rest belong to
/// drivers and file systems. No terminal is within reach to type into.
fn ordinary_ioctl() -> Action {
    when_masked(1, 0xff00, &[0x5400, 0x8900], Action::Allow, Action::Fail(ENOTTY))
}

fn socket_type(types: &[c_int], then: Action) -> Action {
    when_masked(1, SOCKET_TYPE_BITS, types, then, Action::Fail(ESOCKTNOSUPPORT))
}

fn when(argument: u32, any_of: &[c_int], then: Action, otherwise: Action) -> Action {
    when_masked(argument, -1, any_of, then, otherwise)
}

/// Tests both halves of a pointer.
fn when_null(argument: u32, then: Action, otherwise: Action) -> Action {
    let high_half = Action::If {
        word: 2 * argument + 1,
        mask: u32::MAX,
        any_of: vec![0],
        then: then.into(),
        otherwise: otherwise.clone().into(),
    };
    when(argument, &[0], high_half, otherwise)
}

/// Tests the low 32 bits of an argument, so it suits only those the kernel reads as `int`.
fn when_masked(
    argument: u32,
    mask: c_int,
    any_of: &[c_int],
    then: Action,
    otherwise: Action,
) -> Action {
    Action::If {
        word: 2 * argument,
        mask: mask as u32,
        any_of: any_of.iter().map(|&value| value as u32).collect(),
        then: then.into(),
        otherwise: otherwise.into(),
    }
}
