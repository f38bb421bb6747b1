/* The memory that a container leaves beside --max-memory, and the one rule by which the bounds on
 * everything but data shrink to fit it. */
#pragma once

#include <stdint.h>

#include "proto/base/common.h"

/* About what those bounds add up to. */
#define AMPLE_HEADROOM_BYTES (2048 * MIB)
/* Bounds that were smaller still would refuse ordinary work. */
#define LEAST_HEADROOM_BYTES (64 * MIB)

/* A zeroed one is ample. */
struct headroom {
    size_t lacking_bytes;
};

static inline struct headroom headroom_beside(uint64_t max_memory, uint64_t container_bytes) {
    uint64_t bytes = container_bytes - MIN(max_memory, container_bytes);
    bytes = MIN(MAX(bytes, LEAST_HEADROOM_BYTES), AMPLE_HEADROOM_BYTES);
    return (struct headroom){AMPLE_HEADROOM_BYTES - bytes};
}

static inline size_t headroom_scale(struct headroom headroom, size_t amount) {
    return amount * (AMPLE_HEADROOM_BYTES - headroom.lacking_bytes) / AMPLE_HEADROOM_BYTES;
}

/* The bound in force, in whole MiB so that an error can name it, and at least one. */
static inline size_t headroom_fit(struct headroom headroom, size_t ample_bound) {
    return MAX(headroom_scale(headroom, ample_bound / MIB), 1) * MIB;
}
