// Reads a number and prints two that add up to it, or misbehaves as its argument says.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int count, char **arguments) {
    const char *mode = count > 1 ? arguments[1] : "";
    int sum;
    if (scanf("%d", &sum) != 1) return 1;
    if (!strcmp(mode, "padded")) printf("%d %d \n\n", sum / 2, sum - sum / 2);
    else if (!strcmp(mode, "spread")) printf("%d\n%d\n", sum / 2, sum - sum / 2);
    else if (!strcmp(mode, "uneven")) printf("1 %d\n", sum - 1);
    else printf("%d %d\n", sum / 2, sum - sum / 2 + !strcmp(mode, "wrong"));
    fflush(stdout);

    while (!strcmp(mode, "slow")) {}
    while (!strcmp(mode, "hungry")) memset(malloc(1 << 20), 1, 1 << 20);
    if (!strcmp(mode, "crashing")) abort();
    return 0;
}
