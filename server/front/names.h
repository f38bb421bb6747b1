/* A small sorted set of byte strings, such as a connection's prefixes or channels. */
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

bool names_have(const struct names *names, struct slice name);

/* Each does nothing if it is so already. The name may be one of the items. */
void names_add(struct names *names, struct slice name);
void names_remove(struct names *names, struct slice name);

/* Leaves it empty. */
void names_free(struct names *names);
