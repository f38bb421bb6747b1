/* A TCP socket that reads into its owner's memory, through TLS or not. sending.h writes to it,
 * and parting.h ends it politely. */
#pragma once

#include <uv.h>

#include "proto/base/address.h"
#include "proto/tls/session.h"
#include "server/front/front.h"

/* As much as is sealed, or unsealed, at a time. */
#define TLS_SLICE_BYTES MIB

struct stream_events {
    /* An empty room leaves the input for the next turn of the loop. Any other is followed by
     * `received`, perhaps of nothing. With `insists` the input is read already, and the room may
     * not be empty. */
    struct room (*room)(void *owner, bool insists);
    void (*received)(void *owner, size_t count);
    void (*input_ended)(void *owner, int error);

    /* The kernel has taken a write that had to wait, or the write has failed. */
    void (*sent)(void *owner);
};

struct stream_tls {
    struct tls_session *session;

    /* A large output is sealed a slice at a time, as the kernel takes it. */
    struct buffer parts[OUTPUT_PARTS];
    size_t sealed_bytes, unsealed_bytes;
};

struct stream {
    uv_tcp_t tcp;
    struct stream_tls *tls; /* NULL for plain TCP */
    const struct stream_events *events;
    void *owner;
    int write_error; /* once it is set, output is discarded */

    bool reading, input_ended, output_ended;
    bool awaits_end; /* of the input, before it closes */
    uv_shutdown_t shutdown;
    uv_timer_t linger;
    uint64_t close_by_loop_ms;
};

static inline uv_stream_t *stream_handle(struct stream *stream) {
    return (uv_stream_t *)&stream->tcp;
}

struct stream *stream_open(uv_loop_t *loop, const struct stream_events *events, void *owner);

/* Once it is connected: turns off Nagle's delay, and turns on keepalive probes. */
void stream_tune(struct stream *stream);

/* Returns a tuned stream that has no owner yet, or NULL. */
struct stream *stream_accept(uv_stream_t *listener);

/* Takes a session whose handshake is done. From here on the owner sees only what is inside it. */
void stream_secure(struct stream *stream, struct tls_session *session);

/* For input that was read together with the end of that handshake. */
void stream_take_sealed(struct stream *stream, struct slice sealed);

/* Explains an error that `input_ended` has reported. */
const char *stream_explain(const struct stream *stream, int error);

void stream_read(struct stream *stream, bool wanted);

static inline size_t stream_unsent_bytes(const struct stream *stream) {
    return stream->tcp.write_queue_size + (stream->tls ? stream->tls->unsealed_bytes : 0);
}

struct address_text stream_remote_address(const struct stream *stream);
struct address_text stream_local_address(const struct stream *stream);

/* Each of these gives the stream up: no event follows, and it frees itself. */

void stream_close(struct stream *stream);

/* Also discards what the kernel still holds to send, and tells the other side at once. */
void stream_reset(struct stream *stream);

/* For one that is parting: closes it once both directions have ended, as far as it waits. */
void stream_close_if_finished(struct stream *stream);
