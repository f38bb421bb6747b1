/* Commands whose second word chooses the handler. */
#pragma once

#include "server/ops/execution.h"

struct subcommand {
    const char *name;            /* in lower case */
    size_t min_words, max_words; /* with the command's name and this one */
    void (*run)(struct execution *run);
};

/* Runs the one that the command names. The error for an unknown one ends in `advice`. */
void subcommand_run(struct execution *run, const struct subcommand *subcommands, size_t count,
                    const char *advice);
