/* Text from another machine, made safe for a log or a terminal. */
#pragma once

/* Replaces each byte that is not printable ASCII. */
static inline void make_printable(char *text) {
    for (; *text; text++)
        if (*text < ' ' || *text > '~') *text = '?';
}
