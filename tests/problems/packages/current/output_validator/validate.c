#include <stdio.h>

#include "feedback.h"

int main(int count, char **arguments) {
    int sum, one, other;
    if (fscanf(fopen(arguments[1], "r"), "%d", &sum) != 1) return 1;
    if (scanf("%d %d", &one, &other) != 2 || one + other != sum) {
        tell(arguments[3], "judgemessage.txt", "not two numbers with that sum");
        return 43;
    }
    if (count > 4 && one != other) tell(arguments[3], "score_multiplier.txt", "{{uneven_share}}");
    return 42;
}
