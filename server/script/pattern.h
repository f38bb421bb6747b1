/* Matches Lua's patterns as Lua does, but charges each step to the meter: Lua's own matcher can
 * backtrack for years where no hook stops it. A faulty pattern raises a Lua error. */
#pragma once

#include "server/script/meter.h"

enum { PATTERN_MAX_CAPTURES = 32 };

struct capture {
    enum { CAPTURE_OPEN, CAPTURE_TEXT, CAPTURE_POSITION } kind;
    struct slice text;
};

struct matcher {
    struct meter *meter;
    struct slice subject, pattern; /* the pattern has no leading anchor */

    /* Of the last match. */
    struct slice matched;
    int capture_count;
    struct capture captures[PATTERN_MAX_CAPTURES];
};

/* Whether the pattern matches from exactly this offset of the subject. */
bool pattern_matches_at(struct matcher *matcher, size_t offset);

/* The first offset, from this one on, at which the pattern's first byte does not rule out a match.
 */
size_t pattern_skip(const struct matcher *matcher, size_t offset);
