/* The commands that are about a connection or this node, and so need no leader. */
#pragma once

#include "server/front/connection.h"
#include "server/ops/monitoring/command_stats.h"

/* The Redis whose commands ours match. Clients choose what to send by it. */
#define REDIS_VERSION "7.4.0"

enum local_flag {
    READS = 1 << 0, /* it changes only its own connection: the read-only password may run it */
    BEFORE_AUTH = 1 << 1,
    RESP_ONLY = 1 << 2,
    WHILE_LISTENING = 1 << 3,
    ENDS_MULTI = 1 << 4,   /* and so is never queued */
    NOT_IN_MULTI = 1 << 5, /* it hears from the leader, or must act before the commands behind it */
    RELAYED = 1 << 6,      /* a transaction queues it as a row of the operation table */
    COSTLY = 1 << 7,       /* it goes through all clients, commands or caches */
    LEADER_COUNTS = 1 << 8, /* for INFO commandstats */

    AT_ANY_TIME = BEFORE_AUTH | WHILE_LISTENING | ENDS_MULTI,
    SUBSCRIBES = RESP_ONLY | WHILE_LISTENING | NOT_IN_MULTI,
};

/* A row of rows.h. */
struct local {
    struct slice name, subcommand; /* in lower case, and ending in NUL; the second may be empty */
    const char *full_name;         /* as in "client|list" */
    void (*run)(struct context *context);
    size_t min_args, max_args;
    unsigned flags;
};

/* For going through all the rows, from 0. NULL after the last. */
const struct local *local_at(size_t index);
size_t local_row_count(void);

/* The rows of one name, in any letter case. NULL if there is none, or no more. */
const struct local *local_named(struct slice name);
const struct local *local_next_of_name(const struct local *local);

/* Takes a command that is not in the operation table, or any from a client that still owes the
 * password, is in a transaction or only listens. Returns true with the reply written, or false with
 * the `kind` of call that answers it: CALL_BATCH is for the workspace's probe. */
bool local_run(struct connection *connection, const struct request *request, struct reply *reply,
               struct instant now, enum call_kind *kind);
