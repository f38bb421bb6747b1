/* A command as every front end hands it over: its words, and the row that the first one names. */
#pragma once

#include <stdint.h>

#include "proto/base/slice.h"

struct op;

struct request {
    const struct op *op;      /* NULL for an unknown name, which gets an error in its turn */
    const struct slice *args; /* args[0] is the name */
    size_t arg_count;         /* at least 1 */
};

/* Commands for one cache, to run in order. It borrows everything. */
struct batch {
    struct slice cache; /* a name; empty means "default" */
    const struct request *requests;
    size_t count;
};

/* Front ends cut longer runs, so that one batch never holds the loop for long. A transaction
 * is never cut. */
enum { MAX_BATCH_REQUESTS = 1024 };
