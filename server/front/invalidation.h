/* The way of notices from the partition to a client. They wait in the connection until its next
 * round, or until a reply has to follow them, and give way to one flush if too many wait. */
#pragma once

#include "server/front/connection.h"

/* For `listener.hear`. */
void invalidation_hear(struct listener *listener, const struct notices *notices);

/* Puts the notices that wait into the output. */
void invalidation_deliver(struct connection *connection);

/* The notices that came with the connection's call: they wait from now on. */
void invalidation_take_from_call(struct connection *connection);

/* From now on the notices of `source` go to `target`; with NULL, to itself. */
void invalidation_redirect(struct connection *source, struct connection *target);

/* The connection has closed. The one that it redirected to gets a flush. */
void invalidation_end(struct connection *connection);
