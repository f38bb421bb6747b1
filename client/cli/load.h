/* Load on keys that nobody else uses: threads that call in batches, and time each call.
 *
 * The keys start with a random name, and expire by themselves if the program is killed. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <zcache.h>

#include "client/cli/latency.h"

enum { LOAD_KEY_BYTES = sizeof "zcache-bench:0123456789abcdef:123456789" - 1 };

struct load {
    zc_client *client;
    uint64_t name, key_count, duration_ms, ttl_ms;
    size_t thread_count, batch;
    zc_bytes value;
    sigset_t interrupts; /* blocked by the caller; one that is pending ends the load early */

    char error[512]; /* why it failed; empty until then */
};

struct load_figures {
    uint64_t operations, misses;
    double seconds;
    struct latencies calls;
};

bool load_is_interrupted(const struct load *load);

/* Each returns false if it failed or was interrupted. Only deleting ignores interrupts. */
bool load_store_all(struct load *load);
bool load_measure(struct load *load, zc_kind kind, struct load_figures *figures);
bool load_delete_all(struct load *load);
