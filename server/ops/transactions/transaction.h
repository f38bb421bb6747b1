/* Several commands, in any caches, that take effect together or leave no trace.
 *
 * A transaction begins and ends inside one handler. So nobody sees it half done, it needs no lock,
 * and its changes share a log record with the handler's result. They are applied at once, and what
 * they replace is kept for a rollback. Nothing is evicted before the commit.
 *
 * A rollback restores values, expiry times, indexes and the log, and publishes nothing. As after a
 * read, the entries that were met may have moved up in the order of eviction and in their touch
 * counts, those that were due stay deleted, and a numbered cache that was opened stays. */
#pragma once

#include "server/ops/execution.h"

/* All that one writes, and all that it replaces. */
#define MAX_TRANSACTION_BYTES (64 * MIB)

/* It lives on the handler's stack, must not move, and allocates nothing once the node is warm. */
struct transaction {
    struct execution *outer;
    struct execution inner;
    struct task *task;
    struct reply result;
    struct undo_log *undo;
    size_t logged_numbers, logged_bytes; /* the record's lengths at the start */
    size_t message_numbers, message_bytes;
    uint64_t bytes;
    bool is_too_large;
};

/* Exactly one of transaction_commit and transaction_roll_back must follow. */
void transaction_begin(struct transaction *transaction, struct execution *run);

/* As open_keyspace. */
struct keyspace *transaction_open(struct transaction *transaction, struct slice cache_name);

/* Runs one command, of at least one word, and returns its one result in native columns: pairs of a
 * Wire__Kind and a number. The result lasts until the next command or the transaction's end.
 *
 * A command that fails has changed nothing, and the transaction may go on. Those that need many
 * turns or cannot be undone fail. One command may take a few milliseconds. */
struct columns_reader transaction_run(struct transaction *transaction, struct keyspace *keyspace,
                                      const struct slice *args, size_t arg_count);

/* Evicts for what was written. If that cannot fit the limits, it rolls back instead, and returns
 * the error for the client, class and all. Otherwise NULL. Writes no reply. */
const char *transaction_commit(struct transaction *transaction);

void transaction_roll_back(struct transaction *transaction);

/* Counts bytes towards its limit. False if that is too much: then it cannot commit. */
bool transaction_charge(struct transaction *transaction, size_t bytes);

/* For turn_perform: keeps what the effect will replace. False if that is too much, in which case
 * the effect must not be performed, and the transaction cannot commit. */
struct effect;
bool transaction_note(struct transaction *transaction, const struct effect *effect);
