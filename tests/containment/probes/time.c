// Each takes a second of CPU time or three of wall time, and is given less.
#include "probe.h"

#include <sys/prctl.h>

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

// These are too brief to be seen alive, and end without a system call.
PROBE(brief_children_that_crash) {
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDWAIT}, NULL);
    prctl(PR_SET_DUMPABLE, 0);
    for (int i = 0; i < 1000; i++) {
        if (fork() == 0) {
            burn(CLOCK_THREAD_CPUTIME_ID, 0.001);
            __builtin_trap();
        }
        wait(NULL);
    }
    return true;
}

static void *start_children(void *unused) {
    probe_children_nobody_waits_for(NULL);
    return unused;
}

PROBE(children_of_a_thread) {
    pthread_t thread;
    return pthread_create(&thread, NULL, start_children, NULL) == 0 && pthread_join(thread, NULL) == 0;
}

// The child is an orphan, and is still alive when the run ends.
PROBE(orphan_left_running) {
    int ends[2];
    if (pipe(ends) != 0) return false;
    if (fork() == 0) {
        if (fork() == 0) {
            burn(CLOCK_PROCESS_CPUTIME_ID, 1);
            close(1), close(2), close(ends[1]);
            sleep(1);
        }
        _exit(0);
    }
    close(ends[1]);
    return read(ends[0], &(char){0}, 1) == 0;
}

// A stopped child stays so, and its parent is told, although the init may be tracing both.
PROBE(job_control) {
    int status, child = fork();
    if (child == 0) _exit(raise(SIGSTOP) + 7);
    if (waitpid(child, &status, WUNTRACED) != child || !WIFSTOPPED(status)) return false;
    usleep(100000);
    if (waitpid(child, &status, WNOHANG) != 0 || kill(child, SIGCONT) != 0) return false;
    return waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 7;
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
