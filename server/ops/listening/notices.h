/* Which changes a client wants to hear of, and what it is told. Keys are named without their cache,
 * as in Redis, so a change to a namesake in another cache is announced too. */
#pragma once

#include "proto/base/columns.h"

/* All zeros wants nothing. */
struct interest {
    bool by_keys;            /* the first change to each key that its calls have read */
    bool ignores_own;        /* but none that its own calls make */
    struct columns prefixes; /* all changes under these strings: see MAX_PREFIXES */
};

static inline bool interest_is_empty(const struct interest *interest) {
    return !interest->by_keys && interest->prefixes.numbers.length == 0;
}

static inline void interest_copy(struct interest *copy, const struct interest *interest) {
    copy->by_keys = interest->by_keys;
    copy->ignores_own = interest->ignores_own;
    columns_clear(&copy->prefixes);
    columns_append(&copy->prefixes, columns_read(&interest->prefixes));
}

/* A zeroed one is empty. */
struct notices {
    bool all; /* every copy is void; then there are no keys */
    /* For each: 0, or one more than the index of the prefix that it is under; then the key. A key
     * may stand twice. */
    struct columns keys;
};

/* Past this, notices give way to `all`. */
#define MAX_NOTICE_BYTES (4 * MIB)

static inline bool notices_are_empty(const struct notices *notices) {
    return !notices->all && notices->keys.numbers.length == 0;
}

static inline void notices_clear(struct notices *notices) {
    notices->all = false;
    columns_clear(&notices->keys);
}

static inline void notices_void_all(struct notices *notices) {
    notices_clear(notices);
    notices->all = true;
}

static inline void notices_merge(struct notices *notices, bool all, struct columns_reader keys) {
    if (all || notices->all || columns_size(&notices->keys) > MAX_NOTICE_BYTES)
        notices_void_all(notices);
    else
        columns_append(&notices->keys, keys);
}
