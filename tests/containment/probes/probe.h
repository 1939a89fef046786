// Programs that misbehave, each within a bound, so that they can also run with no sandbox.
// A probe returns true if it got what it was after.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MEGABYTE (1 << 20)

typedef bool probe_function(char **arguments);

void register_probe(const char *name, probe_function *function);

// Reports success and ends the process.
_Noreturn void get_through(void);

void burn(clockid_t clock, double seconds);

#define PROBE(name)                                                                  \
    static bool probe_##name(char **arguments);                                      \
    __attribute__((constructor)) static void register_##name(void) {                 \
        register_probe(#name, probe_##name);                                         \
    }                                                                                \
    static bool probe_##name(__attribute__((unused)) char **arguments)
