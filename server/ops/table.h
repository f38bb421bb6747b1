/* The operation table: one row for each command that reads or changes the data. */
#pragma once

#include "server/ops/request.h"

/* Ignores letter case. Returns NULL for a name that has no row. */
const struct op *op_find(struct slice name);

/* Whether the operation can change the data, and so must not run twice. */
bool op_writes(const struct op *op);
