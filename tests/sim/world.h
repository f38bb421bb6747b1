/* All the state of one run. Everything in it follows from the seed. */
#pragma once

#include <stdio.h>

#include "proto/base/random.h"
#include "server/cluster/timing.h"
#include "tests/sim/clients/library_client.h"
#include "tests/sim/clients/loaders.h"
#include "tests/sim/clients/redis_client.h"
#include "tests/sim/clients/subscriber.h"
#include "tests/sim/clients/tracking_client.h"
#include "tests/sim/faults/nemesis.h"
#include "tests/sim/faults/operator.h"
#include "tests/sim/judges/evidence.h"
#include "tests/sim/judges/judge.h"
#include "tests/sim/judges/ledger.h"
#include "tests/sim/node/host.h"
#include "tests/sim/scenario.h"
#include "tests/sim/zookeeper/zk_server.h"

enum trace_level { TRACE_NOTHING, TRACE_EVENTS, TRACE_FRAMES };

/* What the seed fixes for the whole run. */
struct settings {
    unsigned node_count;
    bool gentle; /* one tolerated fault at a time, which no client may notice */
    uint64_t network_latency_us, zookeeper_latency_us;
    uint64_t failure_timeout_us, session_timeout_us, request_timeout_us, reset_after_us;
    uint64_t save_interval_us; /* 0 if the nodes keep no files */
    size_t backlog_bytes, tracking_bytes;
    bool splits_frames;
    const char *password;
    unsigned write_percent;
    size_t ballast_bytes; /* the size of the values that only weigh a full copy down */
};

struct world {
    uint64_t random_state;
    uint64_t now_us;
    struct timers timers;
    struct settings settings;
    enum trace_level trace_level;
    uint64_t fingerprint; /* of all that has happened */
    char failure[512];    /* the first; it ends the run */

    struct network network;
    struct zk_server zookeeper;
    struct host hosts[MOST_NODES];
    struct workload workload;
    struct redis_client redis_clients[MOST_NODES];
    struct library_client library_clients[LIBRARY_CLIENTS];
    struct tracking_client tracking_client;
    struct loaders loaders;
    struct subscriber subscriber;
    struct operator_console console;
    struct nemesis nemesis;
    struct scenario scenario;
    struct judge judge;
    struct ledger ledger;
    uint64_t evidence[EVIDENCE_COUNT];
};

#define EACH_HOST(each, world)                                                                     \
    for (struct host *each = (world)->hosts; each < (world)->hosts + (world)->settings.node_count; \
         each++)

#define TRACE(world, who, ...) \
    ((world)->trace_level ? world_trace(world, who, __VA_ARGS__) : (void)0)

void world_trace(const struct world *world, const char *who, const char *format, ...)
    PRINTF_LIKE(3, 4);
void world_fail(struct world *world, const char *format, ...) PRINTF_LIKE(2, 3);

static inline void world_absorb(struct world *world, uint64_t fact) {
    world->fingerprint = (world->fingerprint ^ fact) * 0x100000001b3;
}

static inline void after(struct world *world, uint64_t span_us, struct timer *timer) {
    timers_set(&world->timers, timer, world->now_us + span_us);
}

/* Leaves a timer alone that fires sooner. */
static inline void within(struct world *world, uint64_t span_us, struct timer *timer) {
    if (!timer_is_set(timer) || timer->due_us > world->now_us + span_us)
        after(world, span_us, timer);
}

static inline uint64_t draw(struct world *world) {
    return random_next(&world->random_state);
}

static inline uint64_t draw_below(struct world *world, uint64_t bound) {
    return (uint64_t)((unsigned __int128)draw(world) * bound >> 64);
}

static inline bool one_in(struct world *world, uint64_t count) {
    return draw_below(world, count) == 0;
}

static inline uint64_t draw_between(struct world *world, uint64_t least, uint64_t most) {
    return least + draw_below(world, most - least + 1);
}

/* Each doubling between the bounds is about as likely as any other. */
uint64_t draw_scale(struct world *world, uint64_t least, uint64_t most);

void draw_bytes(struct world *world, uint8_t *bytes, size_t count);
