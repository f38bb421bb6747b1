/* Memory that is handed out in pieces and freed all at once. A zeroed arena is empty and ready. */
#pragma once

#include "proto/base/slice.h"

struct arena {
    struct arena_block *newest;
    size_t held_bytes;
};

/* Zeroed, and aligned to 8 bytes. It never moves. */
void *arena_allocate(struct arena *arena, size_t bytes);

/* The copy is followed by a NUL. */
struct slice arena_copy(struct arena *arena, struct slice bytes);

void arena_free(struct arena *arena);
