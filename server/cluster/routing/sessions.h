/* What recent writes were answered, so that a retry gets the first answer and does not run (L5).
 *
 * An outcome goes when its sender has moved past it, or, oldest first, to stay within bounds. The
 * horizon is the highest index forgotten that way. A ticket issued at or after the horizon, with
 * no outcome here, has therefore never run (L6). Each node may forget at its own pace. */
#pragma once

#include "proto/peer.pb-c.h"
#include "server/cluster/call.h"
#include "server/store/headroom.h"

enum { SESSION_BUCKETS = 4096 };

struct sessions {
    struct session **buckets;
    uint64_t hash_seed;
    struct headroom headroom;
    struct list outcomes; /* oldest first */
    size_t bytes;
    uint64_t horizon;
};

enum recall { RECALL_NEW, RECALL_ANSWERED, RECALL_ABANDONED, RECALL_FORGOTTEN };

void sessions_init(struct sessions *sessions, uint64_t hash_seed, struct headroom headroom);
void sessions_clear(struct sessions *sessions);

/* With RECALL_ANSWERED, appends the first answer to `reply` and says how many commands it covers.
 * With RECALL_NEW, sets `*progress` if the batch was left in the middle of its first command. */
enum recall sessions_recall(const struct sessions *sessions, const struct ticket *ticket,
                            struct reply *reply, size_t *count, uint64_t *progress);

/* Copies the outcome, but for the bytes of its results if `results` hands their allocation over. */
void sessions_remember(struct sessions *sessions, const Wire__Outcome *outcome, char *results,
                       uint64_t now_boot_us);

/* Forgets outcomes that no retry has needed for a long time. */
void sessions_age(struct sessions *sessions, uint64_t now_boot_us);

/* Appends all that it knows, as packed Changes. */
void sessions_pack(const struct sessions *sessions, struct buffer *packed);
