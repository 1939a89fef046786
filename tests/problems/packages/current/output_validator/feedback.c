#include "feedback.h"

#include <stdio.h>

void tell(const char *folder, const char *file, const char *text) {
    char path[4096];
    snprintf(path, sizeof path, "%s%s", folder, file);
    fputs(text, fopen(path, "w"));
}
