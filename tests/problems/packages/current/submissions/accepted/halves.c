#include <stdio.h>

#ifndef __OPTIMIZE__
#error "a solution to a package is optimised"
#endif

int main(void) {
    int sum;
    if (scanf("%d", &sum) == 1) printf("%d %d\n", sum / 2, sum / 2);
}
