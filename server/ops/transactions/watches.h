/* What WATCH has named, on the leader. It is not replicated: a client that is not found here, or
 * not with all of its WATCHes, has its EXEC aborted. So forgetting a client is always safe. */
#pragma once

#include "server/ops/execution.h"

/* For all clients. Past it, those who began longest ago are forgotten. */
#define MAX_WATCH_BYTES (32 * MIB)

static inline size_t watches_max_bytes(const struct turn *turn) {
    return headroom_fit(turn->dataset->headroom, MAX_WATCH_BYTES);
}

/* A connection numbers its WATCHes from 1. These are the ones in force; all zeros for none. */
struct watch_span {
    uint64_t first, last;
};

/* Starts zeroed. */
struct watches {
    struct watch_tables *tables; /* NULL until the first WATCH */
    size_t bytes;
};

/* Takes the span's last WATCH, from `turn->client`. False if its keys alone pass the limit. */
bool watches_add(struct turn *turn, struct keyspace *keyspace, struct watch_span span,
                 const struct slice *keys, size_t count);

/* Whether no key of the span has changed. Either way, the span is then forgotten. */
bool watches_end(struct turn *turn, struct watch_span span);

/* The key is written. Deletes, expiry and clears need no notice: they show in its absence. */
void watches_note_write(struct turn *turn, uint64_t keyspace, struct slice key);

void watches_forget(struct watches *watches, uint64_t client);
void watches_clear(struct watches *watches);
