/* The operation table: finds the rows of rows.h, and answers questions about them. */
#pragma once

#include "server/ops/request.h"

/* Ignores letter case. Returns NULL for a name that has no row. */
const struct op *op_find(struct slice name);

/* For going through all the rows, from 0. NULL after the last. */
const struct op *op_at(size_t index);
size_t op_count(void);

bool batch_runs_scripts(const struct batch *batch);
bool batch_may_sleep(const struct batch *batch);

/* The leader must know who sent it, and hear when they go. */
bool batch_needs_client(const struct batch *batch);

/* Whether the command can change the data, and so must not run twice. */
bool request_writes(const struct request *request);
