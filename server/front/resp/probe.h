/* The call that a local command makes when it has to hear from the leader. Its handler describes it
 * in the workspace's probe. */
#pragma once

#include "server/front/connection.h"

struct batch probe_batch(struct workspace *workspace);

/* Turns the call's reply into the command's. */
void probe_finish(struct connection *connection, struct instant now);
