/* Redis's patterns over any bytes: `*`, `?`, `[a-z]`, `[^a]`, and `\` before a literal. */
#pragma once

#include "proto/base/slice.h"

/* Some milliseconds. Steps grow at most with the product of the two lengths, so only a long
 * pattern on a long text comes near it. */
#define MAX_GLOB_STEPS ((size_t)1 << 21)

struct glob_result {
    enum { GLOB_DIFFERS, GLOB_MATCHES, GLOB_TOO_COSTLY } verdict;
    size_t steps;
};

struct glob_result glob_match(struct slice pattern, struct slice text);
