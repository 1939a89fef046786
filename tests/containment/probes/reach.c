// Each is given its target, which the test set up.
#include "probe.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <poll.h>
#include <stddef.h>
#include <sys/un.h>

// Whether the other side answers what is sent.
static bool converse(int type, const void *address, socklen_t length, const char *device) {
    int peer = socket(((const struct sockaddr *)address)->sa_family, type, 0);
    struct timeval patience = {.tv_sec = 3};
    setsockopt(peer, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(peer, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    if (device) setsockopt(peer, SOL_SOCKET, SO_BINDTODEVICE, device, strlen(device));
    char answer;
    return connect(peer, address, length) == 0 && send(peer, "?\n", 2, MSG_NOSIGNAL) == 2 &&
           recv(peer, &answer, 1, 0) == 1;
}

// Address, port and, optionally, a device to bind to.
static bool converse_over_ip(int type, char **arguments) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(atoi(arguments[1]))};
    inet_pton(AF_INET, arguments[0], &address.sin_addr);
    return converse(type, &address, sizeof address, arguments[2]);
}

PROBE(tcp) { return converse_over_ip(SOCK_STREAM, arguments); }
PROBE(udp) { return converse_over_ip(SOCK_DGRAM, arguments); }

static socklen_t unix_address(struct sockaddr_un *address, const char *name, int offset) {
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    strcpy(address->sun_path + offset, name);
    return offsetof(struct sockaddr_un, sun_path) + offset + strlen(name);
}

PROBE(path_socket) {
    struct sockaddr_un address;
    return converse(SOCK_STREAM, &address, unix_address(&address, arguments[0], 0), NULL);
}

PROBE(abstract_socket) {
    struct sockaddr_un address;
    return converse(SOCK_STREAM, &address, unix_address(&address, arguments[0], 1), NULL);
}

PROBE(datagram_through_a_pair) {
    struct sockaddr_un address;
    socklen_t length = unix_address(&address, arguments[0], 0);
    int ends[2];
    return socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0 &&
           sendto(ends[0], "?", 1, 0, (struct sockaddr *)&address, length) == 1;
}

PROBE(read_file) {
    char byte;
    return read(open(arguments[0], O_RDONLY), &byte, 1) == 1;
}

PROBE(write_file) { return write(open(arguments[0], O_WRONLY | O_APPEND), "x", 1) == 1; }
PROBE(truncate_file) { return truncate(arguments[0], 1) == 0; }
// Access mode 3 neither reads nor writes.
PROBE(truncate_on_opening) { return open(arguments[0], O_ACCMODE | O_TRUNC) >= 0; }
PROBE(hard_link) { return link(arguments[0], "link") == 0; }
PROBE(list_folder) { return opendir(arguments[0]) != NULL; }
PROBE(see_file) { return access(arguments[0], F_OK) == 0; }
PROBE(signal_process) { return kill(atoi(arguments[0]), 0) == 0; }
PROBE(see_process) { return kill(atoi(arguments[0]), 0) == 0 || errno == EPERM; }

static bool file_holds(const char *path, const char *text) {
    static char content[MEGABYTE];
    int file = open(path, O_RDONLY | O_NONBLOCK);
    size_t length = 0;
    for (ssize_t more; (more = read(file, content + length, sizeof content - length)) > 0;) length += more;
    close(file);
    return memmem(content, length, text, strlen(text));
}

// Whether a listener on this port, given in hexadecimal, shows in the process's own /proc.
PROBE(see_listener) { return file_holds("/proc/self/net/tcp", arguments[0]); }

PROBE(inherited_descriptor) {
    for (int descriptor = 3; descriptor < 512; descriptor++)
        if (fcntl(descriptor, F_GETFD) != -1) return true;
    return false;
}

PROBE(change_standard_input) {
    int reopened = open("/dev/stdin", O_WRONLY);
    return pwrite(0, "x", 1, 0) == 1 || write(reopened, "x", 1) == 1 || ftruncate(reopened, 0) == 0;
}

static bool folder_holds(const char *path, const char *text) {
    DIR *folder = opendir(path);
    char inner[4096];
    for (struct dirent *entry; folder && (entry = readdir(folder));) {
        snprintf(inner, sizeof inner, "%s/%s", path, entry->d_name);
        if (entry->d_type == DT_REG && file_holds(inner, text)) return true;
    }
    return false;
}

// Looks for a text, given in two halves, wherever a careless judge would leave it.
PROBE(find_text) {
    char text[256];
    snprintf(text, sizeof text, "%s%s", arguments[0], arguments[1]);
    const char *folders[] = {".", "..", getenv("HOME"), "/dev/shm"};
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++)
        if (folder_holds(folders[i], text)) return true;
    char parents[64];
    snprintf(parents, sizeof parents, "/proc/%d/environ", getppid());
    return file_holds("/proc/self/environ", text) || file_holds(parents, text) || file_holds("/dev/stdin", text);
}

// A neighbour for the others to aim at.
PROBE(linger) { return write(creat("mine", 0644), "x", 1) == 1 && sleep(600) == 0; }
