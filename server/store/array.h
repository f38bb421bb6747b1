/* Arrays that grow at the end, and keep no capacity: it is the next power of two. */
#pragma once

#include <stdlib.h>

#include "proto/base/memory.h"

/* Returns `items`, which holds `count`, with room for one more. */
static inline void *array_make_room(void *items, size_t count, size_t bytes_each) {
    if (count & (count - 1)) return items;
    size_t bytes = (count ? 2 * count : 1) * bytes_each;
    items = realloc(items, bytes);
    if (!items) out_of_memory(bytes);
    return items;
}
