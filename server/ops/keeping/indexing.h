/* Creates and drops indexes, by logging a new definition of the command's cache. Every node then
 * builds the index in dataset_tidy: indexes_describe tells when this one has. */
#pragma once

#include "server/ops/execution.h"
#include "server/query/index/index.h"

enum index_creation { INDEX_CREATED, INDEX_EXISTS, INDEX_OVER_LIMIT /* MAX_INDEXES */ };

enum index_creation create_index(struct turn *turn, struct keyspace *keyspace,
                                 const struct path *path);

/* False if there is no such index. */
bool drop_index(struct turn *turn, struct keyspace *keyspace, const struct path *path);
