/* Caches' settings and statistics as JSON, for ZC.CACHE LIST. docs/caches.md has the fields. */
#pragma once

#include "server/ops/execution.h"

/* Appends one object. */
void describe_keyspace(const struct keyspace *keyspace, struct buffer *text);

/* Gives the caller an array of all, by name, or else postpones the command and returns false. Each
 * cache that is there throughout comes once. */
bool describe_keyspaces(struct execution *run, struct buffer *text);
