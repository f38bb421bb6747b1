/* The truth about the data: every committed change to an entry, in order, with the time of its
 * commit. It is read from each leader's log, and is what copies, fills and events are held to. */
#pragma once

#include "proto/base/buffer.h"
#include "server/data/effect.h"
#include "tests/sim/node/host.h"

/* Values are numbers. Ballast counts as its length. */
#define ABSENT INT64_MIN

struct change {
    char key[4]; /* empty where a new cluster begins */
    int64_t value;
    enum removal_cause removal;
    uint64_t committed_us;
};

struct ledger {
    struct buffer changes; /* struct change; a place is an index here */
    struct buffer loaded;  /* the same: the entries that a new cluster would begin with */
    uint64_t cluster_id, index;
};

/* Of a string that may be NULL. */
int64_t ledger_value_of(struct slice text);

void ledger_open(struct world *world);

/* Before an event that may make the node found a cluster, and serve at once. */
void ledger_note_loaded(struct world *world, const struct host *host);

/* Takes in what the node has committed since, if it leads. */
void ledger_read(struct world *world, const struct host *host);

static inline size_t ledger_length(const struct ledger *ledger) {
    return ledger->changes.length / sizeof(struct change);
}

static inline const struct change *ledger_at(const struct ledger *ledger, size_t place) {
    return (const struct change *)ledger->changes.bytes + place;
}

/* The last change to the key before `place`, or else the beginning of that cluster, or NULL. */
const struct change *ledger_before(const struct ledger *ledger, const char *key, size_t place);

/* The first place from `place` on that gives the key this value; or 0. */
size_t ledger_find(const struct ledger *ledger, const char *key, int64_t value, size_t place);

/* Until when the key last had this value, going by the changes from `place` on: NEVER_US if it has
 * it still, and 0 if it never had. */
uint64_t ledger_held_until_us(const struct ledger *ledger, const char *key, int64_t value,
                              size_t place);
