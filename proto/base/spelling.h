/* A floating-point number as text that reads back exactly. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

struct spelling {
    char text[32];
};

/* 17 digits are always exact, but show 0.1 as 0.10000000000000001. */
static inline struct spelling spell_real(double number) {
    struct spelling digits;
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(digits.text, sizeof digits.text, "%.*g", precision, number);
        if (strtod(digits.text, NULL) == number) break;
    }
    return digits;
}
