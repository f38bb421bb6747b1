/* Small blocks that Lua has freed, kept for its next requests. The collector frees them by the
 * hundred, which is far more than malloc keeps at hand. */
#pragma once

#include <stdlib.h>

enum { SPARE_STEP_BYTES = 16, SPARE_SIZES = 16 };

#ifdef __SANITIZE_ADDRESS__
enum { MAX_SPARES = 0 }; /* so that a use after free is seen */
#else
enum { MAX_SPARES = 1024 }; /* of each size */
#endif

/* Starts zeroed. */
struct spares {
    void *first[SPARE_SIZES]; /* each block begins with the address of the next */
    int counts[SPARE_SIZES];
};

static inline size_t spare_size(size_t bytes) {
    return (bytes - 1) / SPARE_STEP_BYTES;
}

/* As realloc, for at least one byte. */
static inline void *spares_resize(struct spares *spares, void *block, size_t bytes) {
    size_t size = spare_size(bytes);
    if (block || size >= SPARE_SIZES || !spares->first[size])
        return realloc(block, (size + 1) * SPARE_STEP_BYTES);
    block = spares->first[size];
    spares->first[size] = *(void **)block;
    spares->counts[size]--;
    return block;
}

/* As free. `bytes` is what was last asked for, or 0 for NULL. */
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
        while (spares->first[size])
            free(spares_resize(spares, NULL, (size + 1) * SPARE_STEP_BYTES));
}
