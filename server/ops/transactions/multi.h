/* MULTI ... EXEC on the leader. A transaction is a stretch of a batch between two markers, and
 * ops_run never stops inside one. So it is forwarded, prefetched, logged and retried like any other
 * commands. Unlike a script (transaction.h), it is never rolled back.
 *
 * Markers are rows that op_find does not know, so only a front can put them in a batch. */
#pragma once

#include "server/ops/execution.h"

/* Past it, the results of reads give way to errors. A write's is given, and is the last. */
#define MAX_MULTI_REPLY_BYTES (128 * MIB)

/* "multi", as the client sent it: the reply has its +OK and a +QUEUED for each command. */
extern const struct op multi_marker;
/* "zc.queued FIRST LAST", with a watch_span: the front has acknowledged the commands. It starts a
 * batch that holds nothing else, and that may be longer than MAX_BATCH_REQUESTS. */
extern const struct op queued_marker;
extern const struct op exec_marker;
extern const struct op select_marker; /* "select CACHE", in a queued transaction */
extern const struct op watch_marker;  /* "zc.watch FIRST LAST KEY...", outside any */

enum { WATCH_KEYS_AT = 3 };

static inline bool multi_begins(const struct request *request) {
    return request->op == &multi_marker || request->op == &queued_marker;
}

/* Whether a transaction can hold the row: not if it sleeps, or works over many turns by design. */
bool multi_allows(const struct op *op);

/* Gives a forwarded batch its markers back. False if they are misplaced, or it is too long. */
bool multi_restore_markers(struct request *requests, size_t count);

/* Writes what the transaction that `first` begins owes before EXEC's result, and returns its length
 * with both markers. Any other request owes nothing, and has the length 1. */
size_t multi_acknowledge(const struct request *first, struct reply *reply);

/* Takes the place of execution_step while `run->multi.is_open`. */
void multi_step(struct execution *run, const struct request *request, const struct cache_key *keys,
                size_t key_count);
