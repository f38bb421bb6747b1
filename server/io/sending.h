/* Writes to a stream from its owner's buffers. While the kernel keeps up, a plain send is one
 * system call and allocates nothing. */
#pragma once

#include "server/io/stream.h"

/* Empties the buffers, unless an earlier write is still waiting. At most OUTPUT_PARTS. */
void stream_send(struct stream *stream, struct buffer *parts, size_t count);

/* Returns how much of the parts and their loans it has done with: what the kernel took at once, or
 * one slice that it sealed. */
size_t stream_offer(struct stream *stream, const struct buffer *parts, size_t count,
                    const struct loans *loans);

/* Queues the parts behind all that waits, and then the end of TLS. */
void stream_queue_last(struct stream *stream, struct buffer *parts, size_t count);
