/* Small blocks that Lua has freed, kept for its next requests. The collector frees them by the
 * hundred, which is far more than malloc keeps at hand. */
#pragma once

#include <stdlib.h>

enum { SPARE_STEP_BYTES = 16, SPARE_SIZES = 16 };

#ifdef __SANITIZE_ADDRESS__
enum { MAX_SPARES = 0 }; /* so that a use after free is seen */
#else
enum { MAX_SPARES = 4096 }; /* of each size */
#endif

/* Starts zeroed. */
struct spares {
    void *first[SPARE_SIZES]; /* each block begins with the address of the next */
    int counts[SPARE_SIZES];
};

static inline size_t spare_size(size_t bytes) {
    return (bytes - 1) / SPARE_STEP_BYTES;
}

/* NULL if there is none of that size. */
static inline void *spares_take(struct spares *spares, size_t bytes) {
    size_t size = spare_size(bytes);
    void *block = size < SPARE_SIZES ? spares->first[size] : NULL;
    if (!block) return NULL;
    spares->first[size] = *(void **)block;
    spares->counts[size]--;
    return block;
}

/* As realloc, for at least one byte. */
static inline void *spares_resize(struct spares *spares, void *block, size_t bytes) {
    void *spare = block ? NULL : spares_take(spares, bytes);
    return spare ? spare : realloc(block, (spare_size(bytes) + 1) * SPARE_STEP_BYTES);
}

/* As free. `bytes` is what was last asked for. */
static inline void spares_release(struct spares *spares, void *block, size_t bytes) {
    size_t size = spare_size(bytes);
    if (size >= SPARE_SIZES || spares->counts[size] >= MAX_SPARES) {
        free(block);
        return;
    }
    *(void **)block = spares->first[size];
    spares->first[size] = block;
    spares->counts[size]++;
}

static inline void spares_free(struct spares *spares) {
    for (size_t size = 0; size < SPARE_SIZES; size++)
        while (spares->first[size]) free(spares_take(spares, (size + 1) * SPARE_STEP_BYTES));
}
