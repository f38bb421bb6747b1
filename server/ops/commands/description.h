/* Caches' settings and statistics as JSON, for ZC.CACHE LIST. docs/caches.md has the fields. */
#pragma once

#include "proto/json/json.h"
#include "server/data/keyspace.h"

/* Writes an array: of the one keyspace, or of all if it is NULL. */
void describe_caches(const struct dataset *dataset, const struct keyspace *only,
                     struct json_writer *json);
