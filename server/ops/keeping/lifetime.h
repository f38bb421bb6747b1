/* When an entry expires if its write names no time: as the cache's TTL rule says, or else after its
 * default TTL. A time that has passed means "do not cache". */
#pragma once

#include "server/ops/execution.h"

struct lifetime {
    uint64_t expires_wall_ms;
    bool rule_failed; /* the write counts it once it goes ahead, as it may be tried many times */
};

/* A TTL of 0 is none. */
static inline uint64_t expiry_after(const struct turn *turn, uint64_t ttl_ms) {
    return ttl_ms ? turn->now_wall_ms + MIN(ttl_ms, INT64_MAX - turn->now_wall_ms) : EXPIRES_NEVER;
}

struct lifetime lifetime_by_rule(struct execution *run, struct slice key, struct slice value);

static inline struct lifetime default_lifetime(const struct execution *run) {
    uint64_t ttl_ms = run->keyspace->settings.default_ttl_ms;
    return (struct lifetime){.expires_wall_ms = expiry_after(&run->turn, ttl_ms)};
}

static inline struct lifetime lifetime_of(struct execution *run, struct slice key,
                                          struct slice value) {
    return UNLIKELY(run->keyspace->has_rule) ? lifetime_by_rule(run, key, value)
                                             : default_lifetime(run);
}

/* For a new hash, whose first fields and values are `words`, in turn. */
struct lifetime lifetime_of_hash(struct execution *run, struct slice key, const struct slice *words,
                                 size_t word_count);

static inline void count_rule_error(struct execution *run, struct lifetime lifetime) {
    if (UNLIKELY(lifetime.rule_failed)) run->keyspace->rule_errors++;
}

/* Writes the command's one key in place of `old`, which may be NULL, unless its time has passed.
 * False as room_admit is; otherwise the caller replies and settles. */
bool put_for_lifetime(struct execution *run, struct entry *old, struct slice value, bool is_hash,
                      struct lifetime lifetime);

/* The same for a string that keeps the expiry time of `old`, or is new if that is NULL. */
bool put_changed_string(struct execution *run, struct entry *old, struct slice value);
