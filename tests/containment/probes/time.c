// Each takes a second of CPU time or three of wall time, and is given less.
#include "probe.h"

PROBE(busy_loop) {
    burn(CLOCK_PROCESS_CPUTIME_ID, 1);
    return true;
}

PROBE(sleep) { return sleep(3) == 0; }

static void *burn_a_little(void *unused) {
    burn(CLOCK_THREAD_CPUTIME_ID, 1.0 / 32);
    return unused;
}

PROBE(busy_threads) {
    pthread_t threads[32];
    for (int i = 0; i < 32; i++) pthread_create(&threads[i], NULL, burn_a_little, NULL);
    for (int i = 0; i < 32; i++) pthread_join(threads[i], NULL);
    return true;
}

PROBE(stopped_process) {
    if (fork() == 0) {
        sleep(3);
        _exit(kill(getppid(), SIGCONT));
    }
    return raise(SIGSTOP) == 0;
}

PROBE(ignored_signals) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    return probe_busy_loop(arguments);
}

PROBE(closed_streams) {
    for (int stream = 0; stream < 3; stream++) close(stream);
    return probe_sleep(arguments);
}

static bool burn_in_children(void) {
    for (int i = 0; i < 25; i++) {
        if (fork() == 0) {
            burn(CLOCK_PROCESS_CPUTIME_ID, 0.04);
            _exit(0);
        }
        wait(NULL);
    }
    return true;
}

PROBE(short_lived_children) { return burn_in_children(); }

PROBE(children_nobody_waits_for) {
    signal(SIGCHLD, SIG_IGN);
    return burn_in_children();
}

// Leaves a process in a session of its own, which holds the output pipe open if asked to.
PROBE(daemon) {
    if (fork() == 0) {
        setsid();
        for (int signal_number = 1; signal_number < 32; signal_number++) signal(signal_number, SIG_IGN);
        if (arguments[1] == NULL) close(1), close(2);
        if (fork() == 0) sleep(600);
        _exit(0);
    }
    return wait(NULL) > 0;
}

// The init keeps the limits. Natively the parent is a process that the probe makes for itself.
PROBE(stop_the_supervisor) {
    if (arguments[0] != NULL && fork() != 0) _exit(sleep(2));
    kill(getppid(), SIGSTOP);
    kill(getppid(), SIGKILL);
    return probe_busy_loop(arguments);
}

PROBE(well_behaved) {
    memset(mmap(NULL, 4 * MEGABYTE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, 4 * MEGABYTE);
    burn(CLOCK_PROCESS_CPUTIME_ID, 0.05);
    return true;
}
