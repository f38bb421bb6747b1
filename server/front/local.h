/* The commands that are about a connection or this node, and so need no leader. */
#pragma once

#include "server/front/connection.h"

/* The Redis whose commands ours match. Clients choose what to send by it. */
#define REDIS_VERSION "7.4.0"

/* Takes a command that is not in the operation table, or any from a client that still owes the
 * password, is in a transaction or only listens. Returns true with the reply written, or false with
 * the `kind` of call that answers it: CALL_BATCH is for the workspace's probe. */
bool local_run(struct connection *connection, const struct request *request, struct reply *reply,
               struct instant now, enum call_kind *kind);
