/* A floating-point number as text that reads back exactly. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct spelling {
    char text[32];
};

/* Most numbers in documents, such as prices, have a few decimals, and need no printf. */
static inline bool spell_short_real(double number, struct spelling *digits) {
    enum { MAX_DECIMALS = 4 };
    double size = number < 0 ? -number : number;
    if (!(size > 0 && size < 1e11)) return false;
    for (int decimals = 0, scale = 1; decimals <= MAX_DECIMALS; decimals++, scale *= 10) {
        uint64_t scaled = (uint64_t)llrint(size * scale);
        if ((double)scaled / scale != size) continue;
        char room[sizeof digits->text], *end = room + sizeof room, *at = end;
        *--at = '\0';
        for (int place = 0; scaled || place <= decimals; place++, scaled /= 10) {
            if (place && place == decimals) *--at = '.';
            *--at = (char)('0' + scaled % 10);
        }
        if (number < 0) *--at = '-';
        memcpy(digits->text, at, (size_t)(end - at));
        return true;
    }
    return false;
}

/* 17 digits are always exact, but show 0.1 as 0.10000000000000001. */
static inline struct spelling spell_real(double number) {
    struct spelling digits;
    if (spell_short_real(number, &digits)) return digits;
    for (int precision = 15; precision <= 17; precision++) {
        snprintf(digits.text, sizeof digits.text, "%.*g", precision, number);
        if (strtod(digits.text, NULL) == number) break;
    }
    return digits;
}
