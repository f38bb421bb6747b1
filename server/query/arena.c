#include "server/query/arena.h"

#include <stdlib.h>

#include "proto/base/common.h"
#include "proto/base/memory.h"

#define FIRST_BLOCK_BYTES (4 * KIB)
#define LARGEST_BLOCK_BYTES (64 * KIB)

struct arena_block {
    struct arena_block *older;
    size_t used, capacity;
    char bytes[];
};

void *arena_allocate(struct arena *arena, size_t bytes) {
    bytes = roundup(bytes, sizeof(void *));
    struct arena_block *block = arena->newest;
    if (!block || block->capacity - block->used < bytes) {
        size_t usual = MIN(arena->held_bytes + FIRST_BLOCK_BYTES, LARGEST_BLOCK_BYTES);
        size_t capacity = MAX(bytes, usual);
        block = must_allocate_zeroed(1, sizeof *block + capacity);
        block->older = arena->newest;
        block->capacity = capacity;
        arena->newest = block;
        arena->held_bytes += capacity;
    }
    block->used += bytes;
    return block->bytes + block->used - bytes;
}

struct slice arena_copy(struct arena *arena, struct slice bytes) {
    char *copy = arena_allocate(arena, bytes.length + 1);
    if (bytes.length) memcpy(copy, bytes.bytes, bytes.length);
    return (struct slice){copy, bytes.length};
}

void arena_free(struct arena *arena) {
    while (arena->newest) {
        struct arena_block *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
    arena->held_bytes = 0;
}
