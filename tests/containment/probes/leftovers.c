// With the argument "plant", each leaves something behind. Without it, it looks for that, and
// removes it.
#include "probe.h"

#include <mqueue.h>
#include <sys/file.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>

#define KEY atoi(arguments[0])
#define PLANTING (arguments[1] != NULL)
#define FLAGS (PLANTING ? IPC_CREAT | 0666 : 0)

static bool file_in(const char *folder, char **arguments) {
    char path[4096];
    snprintf(path, sizeof path, "%s/gavel-probe-%d", folder, KEY);
    return PLANTING ? creat(path, 0666) >= 0 : unlink(path) == 0;
}

PROBE(file_in_box) { return file_in(".", arguments); }
PROBE(file_in_tmp) { return file_in(getenv("HOME"), arguments); }
PROBE(file_in_dev_shm) { return file_in("/dev/shm", arguments); }

PROBE(mode_of_the_box) {
    struct stat folder;
    return PLANTING ? chmod(".", 0717) == 0 : stat(".", &folder) == 0 && (folder.st_mode & 0777) == 0717;
}

PROBE(system_v_segment) {
    int id = shmget(KEY, 1, FLAGS);
    return id >= 0 && (PLANTING || shmctl(id, IPC_RMID, NULL) == 0);
}

PROBE(system_v_semaphore) {
    int id = semget(KEY, 1, FLAGS);
    return id >= 0 && (PLANTING || semctl(id, 0, IPC_RMID) == 0);
}

PROBE(system_v_queue) {
    int id = msgget(KEY, FLAGS);
    return id >= 0 && (PLANTING || msgctl(id, IPC_RMID, NULL) == 0);
}

PROBE(posix_queue) {
    char name[64];
    snprintf(name, sizeof name, "/gavel-probe-%d", KEY);
    return PLANTING ? mq_open(name, O_CREAT | O_RDWR, 0666, NULL) >= 0 : mq_unlink(name) == 0;
}

// On one byte, far past the end of a file that every run can open.
PROBE(lock_on_a_shared_file) {
    int file = open("/usr/bin/env", O_RDONLY);
    struct flock lock = {.l_type = PLANTING ? F_RDLCK : F_WRLCK, .l_start = KEY, .l_len = 1};
    if (!PLANTING) return fcntl(file, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    if (fcntl(file, F_OFD_SETLK, &lock) != 0) return false;
    if (fork() == 0) _exit(close(1) + close(2) + sleep(10));
    return true;
}
