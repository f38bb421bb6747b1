/* The keys of a cache whose entries meet a condition, found in slices.
 *
 * Anything may happen to the cache between slices. A key that meets the condition throughout is
 * found once; one that is written meanwhile may or may not be. Entries that are due, and values
 * that are not JSON, never meet it. Nothing here changes or touches an entry. */
#pragma once

#include "server/query/error.h"
#include "server/store/cache.h"

struct keyspace;
struct selection;

/* `condition` is the text after WHERE, and is copied. NULL if it is wrong, with `error` set. */
struct selection *selection_open(struct slice condition, struct query_error *error);
/* Accepts NULL. */
void selection_close(struct selection *selection);

/* One short slice of the search, which visits the entries that it finds, perhaps none, and adds its
 * cost to `*work` in units of about 100 ns. False once the search has ended. The visitor must not
 * change the cache: copy the keys, and act on them afterwards. Always give the same keyspace. */
bool selection_advance(struct selection *selection, const struct keyspace *keyspace,
                       uint64_t now_wall_ms, size_t *work, cache_visitor *visit, void *context);

/* NULL, or why the selection cannot be trusted. A search that fails ends. */
const char *selection_failure(const struct selection *selection);

/* Whether the entry's value meets the condition now. It does not look at the expiry time. */
bool selection_matches(struct selection *selection, const struct entry *entry, size_t *work);
