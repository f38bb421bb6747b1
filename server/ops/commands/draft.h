/* A cache's definition, as a command's settings change it. Nothing shows until it is defined. */
#pragma once

#include "server/ops/execution.h"

/* It points into itself, and borrows from the definition that it began as. */
struct draft {
    Stored__Definition definition;
    Stored__Param params[RULE_MAX_PARAMS], *listed_params[RULE_MAX_PARAMS];
    struct buffer words; /* the command's, each with a NUL */
};

/* Applies the pairs of words from `args[first]` on. False if it has written an error. Either way,
 * free the draft. */
bool draft_edit(struct draft *draft, const Stored__Definition *original, struct execution *run,
                size_t first);
void draft_free(struct draft *draft);
