/* A sparse array of blocks from malloc, by number. A zeroed shelf is empty and ready. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct pool;

struct shelf {
    void **blocks;
    size_t length; /* no block has this number or a higher one */
};

/* NULL if there is none. */
static inline void *shelf_get(const struct shelf *shelf, size_t number) {
    return number < shelf->length ? shelf->blocks[number] : NULL;
}

/* The number must be vacant. The block is zeroed. */
void *shelf_add(struct shelf *shelf, size_t number, size_t bytes);

/* Frees the block, if there is one. */
void shelf_remove(struct shelf *shelf, size_t number);

/* Frees up to `count` blocks, highest first. True if the shelf is not yet empty. */
bool shelf_drain(struct shelf *shelf, size_t count);

/* Empties the shelf at once. pool_tidy frees the blocks. */
void shelf_discard(struct shelf *shelf, struct pool *pool);
