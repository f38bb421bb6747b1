#include "server/ops/entries.h"

void delete_entry(struct turn *turn, const struct keyspace *keyspace, struct entry *entry) {
    turn_perform(turn, &(struct effect){.kind = EFFECT_DELETE,
                                        .keyspace = keyspace->id,
                                        .key.text = entry_key(entry),
                                        .entry = entry});
}

void reclaim_entry(struct turn *turn, const struct keyspace *keyspace, struct entry *entry) {
    if (is_due(turn, entry))
        turn->dataset->expiries++;
    else
        turn->dataset->evictions++;
    delete_entry(turn, keyspace, entry);
}
