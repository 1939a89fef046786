#include "probe.h"

static struct {
    const char *name;
    probe_function *function;
} probes[128];
static size_t count;

void register_probe(const char *name, probe_function *function) {
    probes[count].name = name;
    probes[count++].function = function;
}

void get_through(void) {
    puts("got through");
    exit(0);
}

static double now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec + time.tv_nsec / 1e9;
}

void burn(clockid_t clock, double seconds) {
    for (double end = now(clock) + seconds; now(clock) < end;)
        for (volatile int i = 0; i < 10000; i++) {}
}

int main(int argc, char **argv) {
    setbuf(stdout, NULL);
    for (size_t i = 0; i < count && argc > 1; i++) {
        if (strcmp(probes[i].name, argv[1]) != 0) continue;
        puts("started");
        if (probes[i].function(argv + 2)) get_through();
        printf("stopped: %s\n", strerror(errno));
        return 0;
    }
    return 2;
}
