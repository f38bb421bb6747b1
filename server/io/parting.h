/* Ends a stream so that its last bytes arrive. The owner gives it up: no event follows, and it
 * frees itself. */
#pragma once

#include "server/io/stream.h"

/* Sends what is left, and closes when that is done or the time is up. Closing on unread input would
 * reset the connection and destroy replies on their way, so with `awaits_end` it discards input
 * until the other side has closed, or has had a short grace and received all that we sent. */
void stream_finish(struct stream *stream, struct buffer *parts, size_t count, bool awaits_end,
                   uint64_t timeout_ms);

/* The same, briefly, for a stranger. Waiting holds a descriptor, so only a few a second get it. */
struct dismissals {
    uint64_t renewal_loop_ms;
    unsigned count;
};
void stream_dismiss(struct stream *stream, struct buffer *parts, size_t count,
                    struct dismissals *recent);
