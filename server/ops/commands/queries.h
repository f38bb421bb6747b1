/* What the two files behind ZC.QUERY share. */
#pragma once

#include "server/ops/execution.h"
#include "server/query/sql/statement.h"

/* The cache that the statement names. NULL if it has written an error. */
struct keyspace *queried_keyspace(struct execution *run, const struct statement *statement);

/* query_indexes.c: CREATE INDEX, DROP INDEX and SHOW INDEXES. */
void run_index_statement(struct execution *run, const struct statement *statement);
