/* SQL's LIKE: `%` is any run of characters, `_` is one, and ASCII letters ignore case. */
#pragma once

#include "proto/base/slice.h"

struct like_result {
    enum { LIKE_DIFFERS, LIKE_MATCHES, LIKE_TOO_COSTLY } verdict;
    size_t steps;
};

/* `escape` is one character, or empty for none. It gives up once going back has cost about a
 * millisecond more than reading the text twice. */
struct like_result like_match(struct slice pattern, struct slice escape, struct slice text);
