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

/* The names are in lower case. With a NULL `subcommand`, any will do. */
static inline bool request_is(const struct request *request, const char *name,
                              const char *subcommand) {
    return slice_is_word(request->args[0], name) &&
           (!subcommand || (request->arg_count > 1 && slice_is_word(request->args[1], subcommand)));
}

/* Commands for one cache, to run in order. It borrows everything. */
struct batch {
    struct slice cache; /* a name; empty means "default" */
    const struct request *requests;
    size_t count;
};

/* Front ends cut longer runs, so that one batch never holds the loop for long. A transaction
 * is never cut. */
enum { MAX_BATCH_REQUESTS = 1024 };
