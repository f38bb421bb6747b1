/* What a handler of rows.h is given. Declares the handlers, and what they ask of each other. */
#pragma once

#include "server/front/connection.h"

struct context {
    struct connection *connection;
    struct reply *reply;
    struct instant now;
    const struct slice *args; /* after the name, and a subcommand's */
    size_t arg_count;
    bool deferred; /* the handler leaves the reply to a call of this kind: */
    enum call_kind kind;
};

static inline void defer(struct context *context, enum call_kind kind) {
    context->deferred = true;
    context->kind = kind;
}

static inline void defer_to_probe(struct context *context, enum probe_purpose purpose,
                                  struct slice cache) {
    context->connection->workspace->probe = (struct probe){.purpose = purpose, .cache = cache};
    defer(context, CALL_BATCH);
}

#define LOCAL(name, handler, ...) void handler(struct context *context);
#define SUBCOMMAND(name, subcommand, ...) LOCAL(name, __VA_ARGS__)
#include "server/front/local/rows.h"
#undef LOCAL
#undef SUBCOMMAND

/* The parts of RESET. */
void greeting_reset(struct connection *connection);
void tracking_stop(struct connection *connection, struct instant now);
bool channels_leave_all(struct context *context); /* false if RESET must run again */

/* CONFIG SET or RESETSTAT as the leader takes it. It lasts until the next probe. */
const struct request *settings_relayed(const struct context *context);

/* Whether any of the glob patterns, in any case, matches a name in lower case. */
bool local_name_matches(struct slice name, const struct slice *patterns, size_t count);
