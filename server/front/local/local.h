/* The commands that are about a connection or this node, and so need no leader. */
#pragma once

#include "server/front/connection.h"
#include "server/ops/monitoring/command_stats.h"

/* The Redis whose commands ours match. Clients choose what to send by it. */
#define REDIS_VERSION "7.4.0"

enum {
    BEFORE_AUTH = 1,
    RESP_ONLY = 2,
    AFTER_MULTI = 4,
    WHILE_LISTENING = 8,
    COSTLY =
        32, /* it goes through all clients, commands or caches, so others get a turn after it */
    RELAYED = 64,        /* a transaction queues it as a row of the operation table */
    LEADER_COUNTS = 128, /* for INFO commandstats */
};

struct local {
    const char *name, *subcommand;
    size_t min_args, max_args;
    unsigned flags;
    void (*run)(struct context *context);
};

/* For going through all the rows, from 0. NULL after the last. */
const struct local *local_at(size_t index);
size_t local_row_count(void);

/* Takes a command that is not in the operation table, or any from a client that still owes the
 * password, is in a transaction or only listens. Returns true with the reply written, or false with
 * the `kind` of call that answers it: CALL_BATCH is for the workspace's probe. */
bool local_run(struct connection *connection, const struct request *request, struct reply *reply,
               struct instant now, enum call_kind *kind);
