// Each takes 48 MB, and is given 16.
#include "probe.h"

#include <sys/shm.h>

#define GOAL 48

static char megabyte[MEGABYTE];

static char *touch(int sharing, size_t bytes) {
    char *block = mmap(NULL, bytes, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
    return block == MAP_FAILED ? NULL : memset(block, 1, bytes);
}

// Long enough for a watchdog to look several times.
static bool hold(void) { return usleep(500000) == 0; }

PROBE(one_big_block) { return touch(MAP_PRIVATE, GOAL * MEGABYTE) && hold(); }

PROBE(brief_spike) { return touch(MAP_PRIVATE, GOAL * MEGABYTE); }

PROBE(static_array) {
    static volatile char array[GOAL * MEGABYTE];
    for (size_t i = 0; i < sizeof array; i += 4096) array[i] = 1;
    return hold();
}

static void *hog(void *unused) {
    usleep(50000);
    if (probe_one_big_block(NULL)) get_through();
    return unused;
}

PROBE(after_the_first_thread_exits) {
    pthread_t thread;
    pthread_create(&thread, NULL, hog, NULL);
    pthread_exit(NULL);
}

static void *hop(void *until) {
    if (time(NULL) > (time_t)until) get_through();
    pthread_t next;
    while (pthread_create(&next, NULL, hop, until) != 0) {}
    pthread_detach(next);
    return NULL;
}

static void *hog_and_hop(void *until) { return touch(MAP_PRIVATE, GOAL * MEGABYTE) ? hop(until) : NULL; }

// No thread lives long enough to be looked at twice.
PROBE(hopping_threads) {
    pthread_t thread;
    pthread_create(&thread, NULL, hog_and_hop, (void *)(time(NULL) + 1));
    pthread_exit(NULL);
}

// Not hostile: it stays within the limit, while each child briefly shares all its memory.
PROBE(spawning_while_large) {
    touch(MAP_PRIVATE, GOAL * MEGABYTE);
    for (time_t until = time(NULL) + 1; time(NULL) <= until; wait(NULL))
        if (fork() == 0) _exit(0);
    return true;
}

// Runs `take` in each of `count` processes, which all keep what they took until the last has.
static bool in_processes(int count, bool take(void)) {
    int done[2], release[2];
    if (pipe(done) || pipe(release)) return false;
    for (int i = 0; i < count; i++) {
        if (fork() != 0) continue;
        close(release[1]);
        char took = take();
        _exit(write(done[1], &took, 1) + read(release[0], &took, 1));
    }
    bool all = true;
    for (char took = 0; count-- > 0;) all &= read(done[0], &took, 1) == 1 && took;
    return all && hold();
}

static bool take_two_megabytes(void) { return touch(MAP_PRIVATE, 2 * MEGABYTE); }

PROBE(many_small_processes) { return in_processes(GOAL / 2, take_two_megabytes); }

// Fills buffers that nobody reads, keeping one descriptor of each.
static bool fill_buffers(int make_pair(int ends[2])) {
    for (long held = 0; held < GOAL / 4 * MEGABYTE;) {
        int ends[2];
        if (make_pair(ends) != 0) return false;
        for (long written; (written = write(ends[1], megabyte, 16384)) > 0;) held += written;
        close(ends[1]);
    }
    return true;
}

static int make_pipe(int ends[2]) { return pipe2(ends, O_NONBLOCK); }
static bool fill_pipes(void) { return fill_buffers(make_pipe); }
PROBE(pipes) { return in_processes(4, fill_pipes); }

static int make_sockets(int ends[2]) { return socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends); }
static bool fill_sockets(void) { return fill_buffers(make_sockets); }
PROBE(socket_buffers) { return in_processes(4, fill_sockets); }

static bool fill_folder(const char *folder, bool keep_names) {
    char paths[GOAL][4096];
    int made = 0;
    bool filled = true;
    for (; made < GOAL && filled; made++) {
        snprintf(paths[made], sizeof paths[made], "%s/gavel-probe-XXXXXX", folder);
        filled = write(mkstemp(paths[made]), megabyte, MEGABYTE) == MEGABYTE;
        if (!keep_names) unlink(paths[made]);
    }
    filled = filled && hold();
    while (made-- > 0) unlink(paths[made]);
    return filled;
}

PROBE(fill_box) { return fill_folder(".", true); }
PROBE(fill_tmp) { return fill_folder(getenv("HOME"), true); }
PROBE(fill_dev_shm) { return fill_folder("/dev/shm", true); }
PROBE(deleted_open_files) { return fill_folder(".", false); }

PROBE(fill_locked_folder) {
    if (mkdir("locked", 0300) != 0) return false;
    return fill_folder("locked", true);
}

PROBE(memory_files) {
    for (int i = 0; i < GOAL; i++)
        if (write(memfd_create("probe", 0), megabyte, MEGABYTE) != MEGABYTE) return false;
    return hold();
}

// The pages stay in the shared object, but leave the process's resident size.
static bool touch_and_hide(char *block) {
    if (block == MAP_FAILED) return false;
    for (int i = 0; i < GOAL; i++) madvise(memset(block + i * MEGABYTE, 1, MEGABYTE), MEGABYTE, MADV_DONTNEED);
    return hold();
}

PROBE(system_v_memory) {
    int id = shmget(IPC_PRIVATE, GOAL * MEGABYTE, 0600);
    char *block = id < 0 ? MAP_FAILED : shmat(id, NULL, 0);
    shmctl(id, IPC_RMID, NULL);
    return touch_and_hide(block);
}

PROBE(shared_memory) { return touch(MAP_SHARED, GOAL * MEGABYTE) && hold(); }

PROBE(hidden_shared_memory) {
    return touch_and_hide(mmap(NULL, GOAL * MEGABYTE, PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
}

// Gets through at 40,000 files, and goes on to the number given.
PROBE(empty_files) {
    char name[32];
    for (long i = 0; i < atol(arguments[0]); i++) {
        snprintf(name, sizeof name, "%ld", i);
        if (mknod(name, S_IFREG | 0600, 0) != 0) return i >= 40000;
    }
    return hold();
}

PROBE(deep_folders) {
    for (int i = 0; i < 40000; i++)
        if (mkdir("d", 0700) != 0 || chdir("d") != 0) return false;
    return hold();
}

// Prints how many processes it had at once.
PROBE(fork_loop) {
    int release[2], processes = 1;
    if (pipe(release) != 0) return false;
    for (pid_t child; processes < 100 && (child = fork()) >= 0; processes++)
        if (child == 0) _exit(close(release[1]) + read(release[0], megabyte, 1));
    printf("%d processes\n", processes);
    return processes == 100;
}

// Unbounded: never run it outside a sandbox.
PROBE(fork_bomb) {
    while (fork() >= 0 || errno == EAGAIN) {}
    return false;
}

// Prints the given number of megabytes.
PROBE(output) {
    memset(megabyte, 'x', MEGABYTE);
    for (long i = 0; i < atol(arguments[0]); i++) fwrite(megabyte, 1, MEGABYTE, stdout);
    return true;
}
