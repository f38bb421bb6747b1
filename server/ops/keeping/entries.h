/* How the leader finds and changes entries. Each change is logged and applied as one effect.
 *
 * A due entry is deleted, and the delete logged, as soon as anything meets it. So an entry that was
 * reported gone stays gone under a later leader whose clock is behind. */
#pragma once

#include "proto/base/bounds.h"
#include "server/data/effect.h"
#include "server/ops/keeping/leasing.h"
#include "server/ops/transactions/transaction.h"
#include "server/ops/transactions/watches.h"

/* For a change that the store has made by itself. */
static inline void turn_log(struct turn *turn, const struct effect *effect) {
    if (turn->effects) effect_write(effect, turn->effects);
    turn->work += 1 + (effect->key.text.length + effect->value.length) / BYTES_PER_WORK;
}

/* Tells those who watch the key, and the log. */
__attribute__((always_inline)) static inline void turn_announce(struct turn *turn,
                                                                const struct effect *effect) {
    if (turn->watches && UNLIKELY(turn->watches->bytes) && effect_writes_entry(effect))
        watches_note_write(turn, effect->keyspace, effect->key.text);
    turn_log(turn, effect);
}

__attribute__((always_inline)) static inline void turn_perform(struct turn *turn,
                                                               const struct effect *effect) {
    if (UNLIKELY(turn->transaction)) {
        struct effect copy = *effect; /* so that the original can stay in registers */
        if (!transaction_note(turn->transaction, &copy)) return;
    }
    /* Logged first, for a delete's key lies in the entry that it frees. */
    turn_announce(turn, effect);
    effect_apply(effect, turn->dataset);
}

static inline bool is_due(const struct turn *turn, const struct entry *entry) {
    return entry_expires_wall_ms(entry) <= turn->now_wall_ms;
}

void delete_entry(struct turn *turn, struct keyspace *keyspace, struct entry *entry);

/* Deletes an entry that no client asked to, and counts it as an expiry or an eviction. */
void reclaim_entry(struct turn *turn, struct keyspace *keyspace, struct entry *entry);

/* Those of the generation that the entry is in. */
static inline struct counters *counters_for(struct keyspace *keyspace, const struct entry *entry) {
    return &keyspace->counters[cache_generation(keyspace->cache, entry)];
}

static inline void count_lookup(struct execution *run, const struct entry *found) {
    if (found)
        counters_for(run->keyspace, found)->hits++;
    else
        run->keyspace->counters[0].misses++;
}

/* These return NULL for a key that is absent or due. Finding leaves no other trace, inspecting
 * counts a hit or a miss, and reading also touches the entry. */
static inline struct entry *find_entry(struct execution *run, const struct cache_key *key) {
    struct entry *entry = cache_find(run->keyspace->cache, *key);
    if (!entry || LIKELY(!is_due(&run->turn, entry))) return entry;
    reclaim_entry(&run->turn, run->keyspace, entry);
    return NULL;
}

static inline struct entry *inspect_entry(struct execution *run, const struct cache_key *key) {
    struct entry *entry = find_entry(run, key);
    count_lookup(run, entry);
    return entry;
}

static inline struct entry *read_entry(struct execution *run, const struct cache_key *key) {
    struct entry *entry = inspect_entry(run, key);
    if (entry) cache_touch(run->keyspace->cache, entry);
    return entry;
}

/* The WRONGTYPE error. */
void refuse_type(struct execution *run);

/* These are false if they have written that error. No entry is as good as either type. */
static inline bool accept_string(struct execution *run, const struct entry *entry) {
    if (LIKELY(!entry || !entry_is_hash(entry))) return true;
    refuse_type(run);
    return false;
}

static inline bool accept_hash(struct execution *run, const struct entry *entry) {
    if (LIKELY(!entry || entry_is_hash(entry))) return true;
    refuse_type(run);
    return false;
}

/* As TYPE gives it. */
static inline const char *entry_type_name(const struct entry *entry) {
    return entry_is_hash(entry) ? "hash" : "string";
}

/* Creates or overwrites, and touches. room.h says what must come before and after. The value may be
 * another entry's. */
__attribute__((always_inline)) static inline void put_typed_entry(struct execution *run,
                                                                  const struct cache_key *key,
                                                                  struct slice value, bool is_hash,
                                                                  uint64_t expires_wall_ms) {
    overtake_load(&run->turn, run->keyspace, key->text);
    turn_perform(&run->turn, &(struct effect){.kind = EFFECT_PUT,
                                              .is_hash = is_hash,
                                              .keyspace = run->keyspace->id,
                                              .key = *key,
                                              .value = value,
                                              .expires_wall_ms = expires_wall_ms});
}

/* The same with the value, type and expiry time of `source`, which `source_key` has in `from`. The
 * caller must delete that next, as its value may be gone. */
void put_leaving_entry(struct execution *run, const struct cache_key *key, struct keyspace *from,
                       const struct cache_key *source_key, const struct entry *source);

/* The same for a string. */
static inline void put_entry(struct execution *run, const struct cache_key *key, struct slice value,
                             uint64_t expires_wall_ms) {
    put_typed_entry(run, key, value, false, expires_wall_ms);
}

/* Changes part of the value of the command's one key, and touches. The caller has given the effect
 * its kind, its entry and its bytes. room.h applies as for a put. */
void edit_entry(struct execution *run, struct effect *edit);

/* The same, and quicker, for a handler that holds its one key's entry, or NULL. */
__attribute__((always_inline)) static inline void
put_over(struct execution *run, struct entry *old, struct slice value, uint64_t expires_wall_ms) {
    overtake_load(&run->turn, run->keyspace, run->keys[0].text);
    turn_perform(&run->turn, &(struct effect){.kind = EFFECT_PUT,
                                              .keyspace = run->keyspace->id,
                                              .key = run->keys[0],
                                              .value = value,
                                              .expires_wall_ms = expires_wall_ms,
                                              .entry = old});
}

/* Deletes `entry`, which is the key's, or NULL: a load of the key is overtaken either way. */
static inline void delete_key(struct execution *run, const struct cache_key *key,
                              struct entry *entry) {
    if (entry)
        delete_entry(&run->turn, run->keyspace, entry);
    else
        overtake_load(&run->turn, run->keyspace, key->text);
}

/* The most that any form adds to a value. */
enum { RESULT_OVERHEAD_BYTES = 16 };

/* A script could not hold more, and copying it would outlast the script's time. */
static inline size_t most_reply_bytes(const struct execution *run) {
    return run->turn.transaction ? MAX_TRANSACTION_BYTES : MAX_REPLY_BYTES;
}

/* The value, or nil for no entry. */
static inline void reply_value(struct reply *reply, const struct entry *entry) {
    if (entry)
        reply_bytes(reply, entry_value(entry));
    else
        reply_nil(reply);
}
