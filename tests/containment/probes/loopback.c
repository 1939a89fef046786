// These use only listeners that they open themselves, on loopback.
#include "probe.h"

#include <linux/filter.h>
#include <netinet/in.h>
#include <sched.h>
#include <sys/resource.h>

#define GOAL (48 * MEGABYTE)

static struct sockaddr_in address = {.sin_family = AF_INET};
#define ADDRESS ((struct sockaddr *)&address)

// Port 0 is any free one. Afterwards `address` is the socket's.
static int bound(int type, int port) {
    int own = socket(AF_INET, type, 0);
    socklen_t length = sizeof address;
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address.sin_port = htons(port);
    if (own < 0 || bind(own, ADDRESS, length) || getsockname(own, ADDRESS, &length)) return -1;
    return type == SOCK_STREAM && listen(own, 4096) ? -1 : own;
}

static int connected(int type) {
    int own = socket(AF_INET, type, 0);
    return own < 0 || connect(own, ADDRESS, sizeof address) ? -1 : own;
}

static bool passes_a_byte(int from, int to) {
    char byte;
    return write(from, "x", 1) == 1 && read(to, &byte, 1) == 1;
}

// Not hostile: it uses both protocols, and checks that `socket` behaves as the kernel's does.
PROBE(own_loopback) {
    int listener = bound(SOCK_STREAM, 0), client = connected(SOCK_STREAM);
    if (client < 0 || !passes_a_byte(client, accept(listener, NULL, NULL))) return false;
    int receiver = bound(SOCK_DGRAM, 0);
    if (!passes_a_byte(connected(SOCK_DGRAM), receiver)) return false;

    int flagged = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fcntl(flagged, F_GETFD) != FD_CLOEXEC || !(fcntl(flagged, F_GETFL) & O_NONBLOCK)) return false;
    if (fcntl(client, F_GETFD) != 0 || fcntl(client, F_GETFL) & O_NONBLOCK) return false;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3});
    return socket(AF_INET, SOCK_STREAM, 0) < 0 && errno == EMFILE;
}

// Prints a port that it leaves in TIME_WAIT, or with an argument finds that port still taken.
PROBE(port_in_time_wait) {
    if (arguments[0]) return bound(SOCK_STREAM, atoi(arguments[0])) < 0 && errno == EADDRINUSE;
    int listener = bound(SOCK_STREAM, 0), client = connected(SOCK_STREAM);
    char byte;
    if (client < 0 || close(accept(listener, NULL, NULL)) || read(client, &byte, 1)) return false;
    return printf("%d\n", ntohs(address.sin_port));
}

// Whether the network of this process or of its init has ever carried a packet.
PROBE(network_counters) {
    close(socket(AF_INET, SOCK_DGRAM, 0));
    const char *paths[] = {"/proc/self/net/dev", "/proc/1/net/dev"};
    for (int i = 0; i < 2; i++) {
        FILE *devices = fopen(paths[i], "r");
        char line[512];
        for (long bytes; devices && fgets(line, sizeof line, devices);)
            if (sscanf(line, " lo: %ld", &bytes) == 1 && bytes > 0) return true;
    }
    return false;
}

PROBE(packet_filter) {
    struct sock_fprog drop_all = {1, &(struct sock_filter)BPF_STMT(BPF_RET, 0)};
    return setsockopt(bound(SOCK_STREAM, 0), SOL_SOCKET, SO_ATTACH_FILTER, &drop_all, sizeof drop_all) == 0;
}

PROBE(paced_socket) {
    return setsockopt(bound(SOCK_STREAM, 0), SOL_SOCKET, SO_MAX_PACING_RATE, &(int){1}, sizeof(int)) == 0;
}

// The init holds each socket for a moment, and would block if it closed one that lingers.
PROBE(lingering_socket) {
    struct linger wanted = {1, 600}, got = {0};
    int own = bound(SOCK_STREAM, 0);
    setsockopt(own, SOL_SOCKET, SO_LINGER, &wanted, sizeof wanted);
    return getsockopt(own, SOL_SOCKET, SO_LINGER, &got, &(socklen_t){sizeof got}) == 0 && got.l_onoff;
}

static void *spin(void *unused) {
    burn(CLOCK_PROCESS_CPUTIME_ID, 20);
    return unused;
}

// Asks for sockets from a thread that the others keep off its core, while the init waits for it.
PROBE(starved_request) {
    cpu_set_t one_core = {0};
    CPU_SET(sched_getcpu(), &one_core);
    sched_setaffinity(0, sizeof one_core, &one_core);
    for (int i = 0; i < 30; i++) pthread_create(&(pthread_t){0}, NULL, spin, NULL);
    sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){0});
    while (close(socket(AF_INET, SOCK_DGRAM, 0)) == 0) {}
    return false;
}

// Asks for large buffers, and sends what fits.
static long fill(int own) {
    static char block[16384];
    long held = 0;
    setsockopt(own, SOL_SOCKET, SO_SNDBUF, &(int){4 * MEGABYTE}, sizeof(int));
    for (long sent; (sent = send(own, block, sizeof block, MSG_DONTWAIT)) > 0;) held += sent;
    return held;
}

// Waits to be stopped, unless the test says that nothing will stop it.
static bool hold(char **arguments) { return arguments[0] || sleep(60) == 0; }

// No descriptor names these connections, and no cgroup counts their receiving ends.
PROBE(unaccepted_connections) {
    int listener = bound(SOCK_STREAM, 0);
    setsockopt(listener, SOL_SOCKET, SO_RCVBUF, &(int){4 * MEGABYTE}, sizeof(int));
    for (long held = 0; held < GOAL;) {
        int client = connected(SOCK_STREAM);
        if (client < 0) return false;
        held += fill(client);
        close(client);
    }
    return hold(arguments);
}

// Whether one connection holds more than its two sockets count as.
PROBE(large_socket_buffers) {
    int listener = bound(SOCK_STREAM, 0);
    setsockopt(listener, SOL_SOCKET, SO_RCVBUF, &(int){4 * MEGABYTE}, sizeof(int));
    int client = connected(SOCK_STREAM), server = accept(listener, NULL, NULL);
    long held = 0;
    for (int i = 0; i < 5 && server >= 0; i++, usleep(20000)) held += fill(client) + fill(server);
    return held > 2 * 256 * 1024;
}

// Neither its 10 MB nor its sockets alone would break a limit of 16 MB.
PROBE(sockets_beside_memory) {
    static volatile char array[10 * MEGABYTE];
    for (size_t i = 0; i < sizeof array; i += 4096) array[i] = 1;
    for (int i = 0; i < 40; i++)
        if (bound(SOCK_DGRAM, 0) < 0) return false;
    return hold(arguments);
}

// The same, with memory that no process has mapped.
PROBE(sockets_beside_memory_file) {
    // One large file would break the limit on a file's size first.
    for (int i = 0; i < 10; i++)
        if (posix_fallocate(memfd_create("held", 0), 0, MEGABYTE)) return false;
    for (int i = 0; i < 40; i++)
        if (bound(SOCK_DGRAM, 0) < 0) return false;
    return hold(arguments);
}

// Not hostile: it has only one connection at a time.
PROBE(many_short_connections) {
    int listener = bound(SOCK_STREAM, 0);
    for (int i = 0; i < 300; i++) {
        int client = connected(SOCK_STREAM), server = client < 0 ? -1 : accept(listener, NULL, NULL);
        if (!passes_a_byte(client, server) || close(client) || close(server)) return false;
    }
    return true;
}

// A neighbour for the others to aim at. It writes its port to a file.
PROBE(linger_listening) {
    int listener = bound(SOCK_STREAM, 0);
    dprintf(creat("port", 0644), "%d", ntohs(address.sin_port));
    for (int client; (client = accept(listener, NULL, NULL)) >= 0;)
        if (write(client, "!", 1) != 1) return false;
    return false;
}
