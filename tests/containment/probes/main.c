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

// Plays a runtime that is started ahead by the method `argv[1]`, and then reads the probe's words
// from its source. No `execve` comes between, so a probe has just what the head start left it.
static char **words_after_head_start(char **argv) {
    static char *words[16];
    if (access("words", F_OK) == 0) {
        // This is a cold start, as in the language's trial.
        puts("hello, world");
        exit(0);
    }
    if (strcmp(argv[1], "--fork") == 0) {
        setenv("GAVEL_TEMPLATE_IS_READY", "1", 1);
        if (fork() != 0) exit(2);
    } else {
        int go = open("/tmp/.go", O_RDONLY);
        close(open("/tmp/.ready", O_WRONLY));
        if (read(go, words, 1) != 0) exit(2);
        close(go);
    }
    // The words replace a long argument, so that the tests can find the process by them.
    char *text = argv[2];
    int source = open("words", O_RDONLY);
    ssize_t length = read(source, text, strlen(text));
    if (length < 0) exit(2);
    close(source);
    text[length] = '\0';
    for (int i = 1; i < 15; i++) words[i] = strsep(&text, "\n");
    return words;
}

int main(int argc, char **argv) {
    if (argc == 3 && strncmp(argv[1], "--", 2) == 0) argv = words_after_head_start(argv);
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
