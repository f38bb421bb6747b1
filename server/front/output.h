/* A connection's bytes on their way to the host. Large replies move there in their buffers. */
#pragma once

#include "server/front/connection.h"

/* Commands wait while this much of their replies does, or as soon as the socket takes no more. */
#define UNSENT_PAUSE_BYTES (256 * KIB)

/* A smaller reply is copied behind the output, which is cheaper than another part. */
#define SEPARATE_PART_BYTES (16 * KIB)

/* Where to append output. */
static inline struct buffer *output_tail(struct workspace *workspace) {
    return &workspace->output[workspace->output[1].length > 0];
}

/* Moves `bytes` to the output, and leaves that buffer empty. */
void output_take(struct workspace *workspace, struct buffer *bytes);

/* The same for the bytes of the call's reply, with its loans. */
void output_take_reply(struct connection *connection);

static inline size_t output_length(const struct workspace *workspace) {
    return workspace->output[0].length + workspace->output[1].length;
}

/* A client that is not reading costs either its commands or their replies. We keep the smaller. */
static inline bool output_is_piling_up(const struct connection *connection) {
    const struct workspace *workspace = connection->workspace;
    size_t waiting_bytes = connection->unsent_bytes + output_length(workspace);
    return (connection->unsent_bytes || waiting_bytes >= UNSENT_PAUSE_BYTES) &&
           waiting_bytes >= workspace->input.spooled_bytes;
}

/* The host has taken what it could, and still holds `unsent_bytes`. */
void output_settle(struct connection *connection, size_t unsent_bytes);
