/* The numbers that CONFIG SET changes for the whole cluster. They travel in the log and in full
 * copies, so they outlive a failover. No file holds them. */
#pragma once

#include <stdint.h>

/* The log holds these numbers. */
enum tunable {
    TUNABLE_MAX_MEMORY,        /* 0 leaves it to the flags */
    TUNABLE_SCRIPT_TIMEOUT_MS, /* likewise */
    TUNABLE_SLOW_US,           /* negative to log nothing */
    TUNABLE_SLOW_ENTRIES,
    TUNABLE_TRACKED_KEYS, /* 0 for no limit but the tracker's memory */

    /* These tune Valkey's encodings, and nothing here. */
    TUNABLE_HASH_ENTRIES,
    TUNABLE_HASH_VALUE,
    TUNABLE_LIST_SIZE,
    TUNABLE_COUNT,
};

struct tunables {
    int64_t of[TUNABLE_COUNT];
};

#define DEFAULT_TUNABLES                              \
    ((struct tunables){{[TUNABLE_SLOW_US] = 10000,    \
                        [TUNABLE_SLOW_ENTRIES] = 128, \
                        [TUNABLE_HASH_ENTRIES] = 512, \
                        [TUNABLE_HASH_VALUE] = 64,    \
                        [TUNABLE_LIST_SIZE] = -2}})
