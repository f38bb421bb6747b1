/* Caches' settings and statistics as JSON, for ZC.CACHE LIST. docs/caches.md has the fields. */
#pragma once

#include "server/data/keyspace.h"

/* Appends an array: of the one keyspace, or of all if it is NULL. */
void describe_caches(const struct dataset *dataset, const struct keyspace *only,
                     struct buffer *out);
