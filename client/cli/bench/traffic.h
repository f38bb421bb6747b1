/* Traffic on keys that nobody else uses: threads that call in batches, and time each call.
 *
 * The keys start with a random name, and expire by themselves if the program is killed. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <zcache.h>

#include "client/cli/bench/latency.h"

enum { TRAFFIC_KEY_BYTES = sizeof "zcache-bench:0123456789abcdef:123456789" - 1 };

struct traffic {
    zc_client *client;
    uint64_t name, key_count, duration_ms, ttl_ms;
    size_t thread_count, batch;
    zc_bytes value;
    sigset_t interrupts; /* blocked by the caller; one that is pending ends the traffic early */

    char error[512]; /* why it failed; empty until then */
};

struct traffic_figures {
    uint64_t operations, misses;
    double seconds;
    struct latencies calls;
};

/* Each returns false if it failed or was interrupted. Only deleting ignores interrupts. */
bool traffic_store_all(struct traffic *traffic);
bool traffic_measure(struct traffic *traffic, zc_kind kind, struct traffic_figures *figures);
bool traffic_delete_all(struct traffic *traffic);
