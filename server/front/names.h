/* A small sorted set of byte strings, such as a connection's prefixes. */
#pragma once

#include "proto/base/buffer.h"

/* A zeroed one is empty. */
struct names {
    struct buffer items; /* struct slice; each owns its bytes */
};

static inline size_t names_count(const struct names *names) {
    return names->items.length / sizeof(struct slice);
}

static inline struct slice names_at(const struct names *names, size_t index) {
    return ((const struct slice *)names->items.bytes)[index];
}

/* Does nothing if it is there already. */
void names_add(struct names *names, struct slice name);

/* Leaves it empty. */
void names_free(struct names *names);
