/* Logs what reads have changed on the leader, so that its successor keeps the same entries and
 * names the same hot keys. It is logged in batches, and never by the read itself, which would then
 * have to wait for a commit.
 *
 * A follower counts only the writes that it applies, which the leader has counted too. So its count
 * of a key is never too high, and cannot put a wrong key above those that were logged. */
#pragma once

#include "server/ops/execution.h"

/* These need a turn that keeps a log. Each does a slice, and is true if more is waiting. */
bool share_generations(struct turn *turn, struct keyspace *keyspace);
bool share_hot_counts(struct turn *turn, struct keyspace *keyspace);

/* For an entry that is about to be deleted: its key may come back, and reach the same count. */
void forget_shared_count(struct keyspace *keyspace, const struct entry *entry);
