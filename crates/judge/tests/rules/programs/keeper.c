// Keeps a number from 1 to 100 and allows seven guesses, under either protocol.
#include <stdio.h>
#include <string.h>

int main(int count, char **arguments) {
    int is_icpc = arguments[count - 1][strlen(arguments[count - 1]) - 1] == '/';
    int secret, guess;
    if (fscanf(fopen(arguments[1], "r"), "%d", &secret) != 1) return 3;
    for (int tries = 0; tries < 7; tries++) {
        if (scanf("%d", &guess) != 1 || guess < 1 || guess > 100) break;
        puts(secret < guess ? "<" : secret > guess ? ">" : "=");
        fflush(stdout);
        if (guess == secret) return is_icpc ? 42 : 0;
    }
    return is_icpc ? 43 : 1;
}
