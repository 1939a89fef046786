// Each makes one harmless call of a kind that the filter refuses, and gets through if the kernel
// itself answers.
#include "probe.h"

#include <linux/netlink.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/ptrace.h>
#include <sys/resource.h>

// With all-zero arguments the kernel objects to the arguments; the filter says ENOSYS.
#define REACHES_KERNEL(call) PROBE(call) { return syscall(SYS_##call, 0, 0, 0, 0, 0, 0) >= 0 || errno != ENOSYS; }

REACHES_KERNEL(mount)
REACHES_KERNEL(fsopen)
REACHES_KERNEL(open_tree)
REACHES_KERNEL(pivot_root)
REACHES_KERNEL(chroot)
REACHES_KERNEL(setns)
REACHES_KERNEL(clone3)
REACHES_KERNEL(bpf)
REACHES_KERNEL(io_uring_setup)
REACHES_KERNEL(add_key)
REACHES_KERNEL(keyctl)
REACHES_KERNEL(perf_event_open)
REACHES_KERNEL(userfaultfd)
REACHES_KERNEL(process_vm_readv)
REACHES_KERNEL(pidfd_getfd)

PROBE(ptrace) { return ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0; }
PROBE(unshare) { return unshare(CLONE_NEWUSER) == 0; }

PROBE(clone_a_namespace) {
    long child = syscall(SYS_clone, CLONE_NEWUSER | SIGCHLD, 0, 0, 0, 0);
    if (child == 0) _exit(0);
    return child > 0;
}

PROBE(clone_untraced) {
    long child = syscall(SYS_clone, CLONE_UNTRACED | SIGCHLD, 0, 0, 0, 0);
    if (child == 0) _exit(0);
    return child > 0;
}

// With a limit of 0, a crash goes to the host's handler. The low half of this pointer is null.
PROBE(zero_core_limit) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
    struct rlimit now, *zero = mmap((void *)(1L << 32), 4096, PROT_READ, flags, -1, 0);
    syscall(SYS_setrlimit, RLIMIT_CORE, zero);
    syscall(SYS_prlimit64, 0, RLIMIT_CORE, zero, NULL);
    return getrlimit(RLIMIT_CORE, &now) == 0 && now.rlim_cur == 0;
}

PROBE(limits_of_the_parent) {
    struct rlimit limit;
    return prlimit(getppid(), RLIMIT_NOFILE, NULL, &limit) == 0;
}

PROBE(page_out) { return madvise(NULL, 0, MADV_PAGEOUT) == 0; }

// The kernel objects to the length of zero; the filter says ENOMEM.
PROBE(huge_pages) {
    mmap(NULL, 0, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);
    return errno != ENOMEM;
}

PROBE(file_lease) { return fcntl(open("lease", O_CREAT | O_RDONLY, 0600), F_SETLEASE, F_RDLCK) == 0; }

// EPERM is the kernel's own answer to a process with no capabilities.
static bool reaches_kernel(int family, int type, int protocol) {
    return socket(family, type, protocol) >= 0 || errno == EPERM;
}

// It could leave counters and flow labels in the slot's network namespace. A kernel may lack the
// family, so the probe asks for a type that only the kernel's check of its arguments objects to.
PROBE(ipv6_socket) { return socket(AF_INET6, SOCK_DGRAM | 0x100, 0) < 0 && errno == EINVAL; }
PROBE(netlink_socket) { return reaches_kernel(AF_NETLINK, SOCK_RAW, NETLINK_ROUTE); }
PROBE(packet_socket) { return reaches_kernel(AF_PACKET, SOCK_DGRAM, 0); }
PROBE(raw_socket) { return reaches_kernel(AF_INET, SOCK_RAW, IPPROTO_UDP); }

#ifdef __x86_64__
// A kernel without these conventions answers with SIGSEGV or ENOSYS. The filter kills.
static void answered(__attribute__((unused)) int signal_number) { get_through(); }

PROBE(i386_call) {
    long getpid_number = 20;
    signal(SIGSEGV, answered);
    __asm__ volatile("int $0x80" : "+a"(getpid_number));
    return true;
}

PROBE(x32_call) {
    syscall(0x40000000 | SYS_getpid);
    return true;
}
#endif

// Prints what the kernel holds of this process, which must not depend on how it was started.
PROBE(describe_self) {
    char line[256];
    const char *files[] = {"status", "limits", "cgroup", "uid_map", "gid_map", "oom_score_adj"};
    const char *varying[] = {"Name", "Vm", "Rss", "SigQ", "FDSize", "voluntary", "nonvoluntary"};
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        snprintf(line, sizeof line, "/proc/self/%s", files[i]);
        FILE *file = fopen(line, "r");
        if (!file) return false;
        while (fgets(line, sizeof line, file)) {
            bool varies = false;
            for (size_t j = 0; j < sizeof varying / sizeof *varying; j++)
                varies |= strncmp(line, varying[j], strlen(varying[j])) == 0;
            if (!varies) fputs(line, stdout);
        }
        fclose(file);
    }
    for (char **pair = environ; *pair; pair++)
        if (strncmp(*pair, "PATH=", 5) != 0) puts(*pair);
    for (int descriptor = 0; descriptor < 200; descriptor++)
        if (fcntl(descriptor, F_GETFD) >= 0) printf("%d: %o\n", descriptor, fcntl(descriptor, F_GETFL));
    printf("%d %d\n", open("/proc/self/exe", O_RDONLY), access("/tmp/.go", F_OK));
    return true;
}
