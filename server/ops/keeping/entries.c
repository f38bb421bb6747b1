#include "server/ops/keeping/entries.h"

#include "server/ops/keeping/sharing.h"

static void remove_entry(struct turn *turn, struct keyspace *keyspace, struct entry *entry,
                         enum removal_cause removal) {
    if (keyspace->shared.counts.length) forget_shared_count(keyspace, entry);
    turn_perform(turn, &(struct effect){.kind = EFFECT_DELETE,
                                        .removal = removal,
                                        .keyspace = keyspace->id,
                                        .key.text = entry_key(entry),
                                        .entry = entry});
}

void delete_entry(struct turn *turn, struct keyspace *keyspace, struct entry *entry) {
    overtake_load(turn, keyspace, entry_key(entry));
    remove_entry(turn, keyspace, entry, REMOVAL_ASKED);
}

void reclaim_entry(struct turn *turn, struct keyspace *keyspace, struct entry *entry) {
    bool has_expired = is_due(turn, entry);
    if (has_expired)
        counters_for(keyspace, entry)->expiries++;
    else
        counters_for(keyspace, entry)->evictions++;
    remove_entry(turn, keyspace, entry, has_expired ? REMOVAL_EXPIRY : REMOVAL_EVICTION);
}

void put_leaving_entry(struct execution *run, const struct cache_key *key, struct keyspace *from,
                       const struct cache_key *source_key, const struct entry *source) {
    struct effect put = {.kind = EFFECT_PUT,
                         .is_hash = entry_is_hash(source),
                         .keyspace = run->keyspace->id,
                         .key = *key,
                         .value = entry_value(source),
                         .expires_wall_ms = entry_expires_wall_ms(source)};
    overtake_load(&run->turn, run->keyspace, key->text);
    /* Undoing and indexes read the values as they change. */
    if (run->turn.transaction || from->indexes || run->keyspace->indexes ||
        !entry_can_give_value(source)) {
        turn_perform(&run->turn, &put);
        return;
    }
    /* The log still carries the value, as a copy under way may lack the source. */
    turn_announce(&run->turn, &put);
    cache_take_value(run->keyspace->cache, effect_content(&put), from->cache, *source_key);
}

void refuse_type(struct execution *run) {
    reply_error(run->reply, "WRONGTYPE Operation against a key holding the wrong kind of value");
}

void edit_entry(struct execution *run, struct effect *edit) {
    edit->keyspace = run->keyspace->id;
    edit->key = run->keys[0];
    overtake_load(&run->turn, run->keyspace, edit->key.text);
    turn_perform(&run->turn, edit);
}
