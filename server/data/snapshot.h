/* A full copy, as effects, taken in slices while the data changes.
 *
 * A blank dataset that applies each slice, and between the slices every effect that the source
 * applied meanwhile, in the same order, ends up equal to the source. */
#pragma once

#include "server/data/dataset.h"
#include "server/store/cache.h"

/* Starts zeroed, and owns nothing. */
struct snapshot_cursor {
    bool begun;
    uint32_t slot;
    uint64_t position;
    size_t lease_bucket;
};

/* Appends the next slice, of about 256 KiB; the first holds the definitions. True if more follow.
 */
bool snapshot_next(struct dataset *dataset, struct snapshot_cursor *cursor,
                   struct columns *effects);

/* A step of cache_scan that stays near 256 KiB, however large the values are. */
enum { SNAPSHOT_STEP_ENTRIES = 256 };
uint64_t snapshot_step(const struct cache *cache, uint64_t position, cache_visitor *visit,
                       void *context);
