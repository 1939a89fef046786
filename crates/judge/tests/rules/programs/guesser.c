// Finds a number from 1 to 100 by asking, or misbehaves as its argument says.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char *mode;

static int is(const char *name) { return !strcmp(mode, name); }

int main(int count, char **arguments) {
    mode = count > 1 ? arguments[1] : "";
    if (is("early-exit")) return 0;
    if (is("early-crash")) abort();
    while (is("slow")) {}
    while (is("hungry")) memset(malloc(1 << 20), 1, 1 << 20);
    if (!strncmp(mode, "wrong", 5)) {
        puts("0");
        fflush(stdout);
        if (is("wrong-then-crash")) abort();
        while (is("wrong-then-hang")) pause();
        while (is("wrong-then-flood")) puts("0");
        return 0;
    }

    char reply = 0;
    for (int low = 1, high = 100; reply != '=';) {
        int middle = (low + high) / 2;
        printf("%d\n", middle);
        if (!is("no-flush")) fflush(stdout);
        if (scanf(" %c", &reply) != 1) return 1;
        if (reply == '<') high = middle - 1;
        if (reply == '>') low = middle + 1;
    }
    if (is("right-then-crash")) abort();
    while (is("right-then-hang")) pause();
    return 0;
}
