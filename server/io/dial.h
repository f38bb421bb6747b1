/* Connects to HOST:PORT. A name is resolved on every dial, off the loop, and each of its addresses
 * is tried in turn. If the node uses TLS, its handshake is a part of the dial. The caller sets the
 * time limit, by cancelling. */
#pragma once

#include "server/io/securing.h"

struct dial;

/* Called once, never from dial_start, and ends the dial. It gets a stream that has no owner yet, or
 * NULL and the cause. `refused` means that the address answered, and TLS failed. */
typedef void dial_done(void *owner, struct stream *stream, const char *failure, bool refused);

struct dial *dial_start(uv_loop_t *loop, struct securer *securer, const char *address,
                        dial_done *done, void *owner);
void dial_cancel(struct dial *dial);
