/* The stored processors, ready to run. */
#pragma once

#include "server/ops/execution.h"

/* Compiles it if this node has not yet. NULL if it has written an error. */
const struct script *open_processor(struct execution *run, struct slice name);
