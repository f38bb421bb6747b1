/* The table of zc_kinds: the command of each, the fields that it reads, and its effect. */
#pragma once

#include <stdbool.h>

#include "client/include/zcache.h"

enum kind_trait {
    USES_KEY = 1 << 0,
    USES_VALUE = 1 << 1,
    USES_FIELD = 1 << 2,
    USES_WORDS = 1 << 3,
    WORDS_ARE_PAIRS = 1 << 4,
    ON_ONE_ENTRY = 1 << 5, /* `key` names it, and no other is touched */
    ONLY_READS = 1 << 6,
};

struct kind {
    zc_bytes command;
    enum {
        FORM_RAW,
        FORM_STRING,
        FORM_SET,
        FORM_HASH,
        FORM_RESTORE,
        FORM_CACHE,
        FORM_COMPUTE
    } form; /* of its arguments */
    unsigned traits;
    const char *keyword; /* among the arguments, or NULL */
};

enum { KIND_COUNT = ZC_RESTORE_HASH + 1 };
extern const struct kind kind_table[KIND_COUNT];

/* The operation's kind must be below KIND_COUNT. */
static inline const struct kind *kind_of(const zc_op *op) {
    return &kind_table[op->kind];
}

static inline bool kind_has(const zc_op *op, enum kind_trait trait) {
    return kind_of(op)->traits & trait;
}

static inline bool asks_hot_keys(const zc_op *op) {
    return op->kind == ZC_HOT_KEYS || op->kind == ZC_HOT_KEYS_RESET;
}
