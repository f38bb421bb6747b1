#include "server/ops/entries.h"

#include "server/ops/sharing.h"

void delete_entry(struct turn *turn, struct keyspace *keyspace, struct entry *entry) {
    if (keyspace->shared.counts.length) forget_shared_count(keyspace, entry);
    turn_perform(turn, &(struct effect){.kind = EFFECT_DELETE,
                                        .keyspace = keyspace->id,
                                        .key.text = entry_key(entry),
                                        .entry = entry});
}

void reclaim_entry(struct turn *turn, struct keyspace *keyspace, struct entry *entry) {
    if (is_due(turn, entry))
        keyspace->counters.expiries++;
    else
        keyspace->counters.evictions++;
    delete_entry(turn, keyspace, entry);
}
