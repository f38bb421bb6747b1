#include "server/io/stream.h"

#include <stdlib.h>

enum { KEEPALIVE_IDLE_S = 300 };

#define DISCARD_BYTES (64 * KIB)

struct stream *stream_open(uv_loop_t *loop, const struct stream_events *events, void *owner) {
    struct stream *stream = must_allocate_zeroed(1, sizeof *stream);
    stream->events = events;
    stream->owner = owner;
    uv_tcp_init(loop, &stream->tcp);
    uv_timer_init(loop, &stream->linger);
    stream->tcp.data = stream->linger.data = stream;
    return stream;
}

void stream_tune(struct stream *stream) {
    uv_tcp_nodelay(&stream->tcp, true);
    uv_tcp_keepalive(&stream->tcp, true, KEEPALIVE_IDLE_S);
}

struct stream *stream_accept(uv_stream_t *listener) {
    struct stream *stream = stream_open(listener->loop, NULL, NULL);
    if (uv_accept(listener, stream_handle(stream))) {
        stream_close(stream);
        return NULL;
    }
    stream_tune(stream);
    return stream;
}

void stream_secure(struct stream *stream, struct tls_session *session) {
    stream->tls = must_allocate_zeroed(1, sizeof *stream->tls);
    stream->tls->session = session;
}

static void on_timer_closed(uv_handle_t *handle) {
    struct stream *stream = handle->data;
    if (stream->tls) {
        tls_close(stream->tls->session);
        for (size_t i = 0; i < OUTPUT_PARTS; i++) buffer_free(&stream->tls->parts[i]);
        free(stream->tls);
    }
    free(stream);
}

static void on_socket_closed(uv_handle_t *handle) {
    struct stream *stream = handle->data;
    uv_close((uv_handle_t *)&stream->linger, on_timer_closed);
}

void stream_close(struct stream *stream) {
    stream->events = NULL;
    uv_timer_stop(&stream->linger);
    if (!uv_is_closing((uv_handle_t *)&stream->tcp))
        uv_close((uv_handle_t *)&stream->tcp, on_socket_closed);
}

void stream_reset(struct stream *stream) {
    uv_tcp_close_reset(&stream->tcp, on_socket_closed);
    stream_close(stream);
}

void stream_close_if_finished(struct stream *stream) {
    if (stream->output_ended && (stream->input_ended || !stream->awaits_end)) stream_close(stream);
}

static void on_allocate(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    (void)suggested;
    struct stream *stream = handle->data;
    struct room room = stream->events ? stream->events->room(stream->owner, false)
                                      : (struct room){must_allocate(DISCARD_BYTES), DISCARD_BYTES};
    if (UNLIKELY(stream->tls)) room.length = MIN(room.length, TLS_SLICE_BYTES);
    *buffer = (uv_buf_t){.base = room.bytes, .len = room.length};
}

static void end_input(struct stream *stream, int error) {
    stream->input_ended = true;
    stream_read(stream, false);
    if (stream->events)
        stream->events->input_ended(stream->owner, error);
    else
        stream_close_if_finished(stream);
}

/* `sealed` may lie in the room that the owner last gave. */
void stream_take_sealed(struct stream *stream, struct slice sealed) {
    struct buffer plain = {0};
    enum tls_status status = tls_unseal(stream->tls->session, sealed, &plain);
    for (struct slice rest = buffer_slice(&plain); stream->events;) {
        struct room room = stream->events->room(stream->owner, true);
        size_t count = MIN(room.length, rest.length);
        if (count) memcpy(room.bytes, rest.bytes, count);
        stream->events->received(stream->owner, count);
        if (count == rest.length) break;
        rest = slice_after(rest, count);
    }
    buffer_free(&plain);
    if (status != TLS_GOING) end_input(stream, status == TLS_DONE ? UV_EOF : UV_EPROTO);
}

const char *stream_explain(const struct stream *stream, int error) {
    if (error == UV_EPROTO && stream->tls) return tls_failure(stream->tls->session);
    return error == UV_EOF ? "it closed the connection" : uv_strerror(error);
}

static void on_read(uv_stream_t *handle, ssize_t result, const uv_buf_t *buffer) {
    struct stream *stream = handle->data;
    if (UNLIKELY(stream->tls) && result > 0 && stream->events)
        stream_take_sealed(stream, (struct slice){buffer->base, (size_t)result});
    else if (buffer->len && stream->events)
        stream->events->received(stream->owner, result > 0 ? (size_t)result : 0);
    else if (buffer->len)
        free(buffer->base);
    if (UNLIKELY(result < 0) && result != UV_ENOBUFS) end_input(stream, (int)result);
}

void stream_read(struct stream *stream, bool wanted) {
    wanted &= !stream->input_ended;
    if (LIKELY(wanted == stream->reading)) return;
    stream->reading = wanted;
    if (wanted)
        uv_read_start(stream_handle(stream), on_allocate, on_read);
    else
        uv_read_stop(stream_handle(stream));
}

static struct address_text address_of(const struct stream *stream,
                                      int (*get)(const uv_tcp_t *, struct sockaddr *, int *)) {
    struct sockaddr_storage end;
    int length = sizeof end;
    struct address address = {0};
    if (get(&stream->tcp, (struct sockaddr *)&end, &length) ||
        uv_ip_name((struct sockaddr *)&end, address.host, sizeof address.host))
        return (struct address_text){"(unknown)"};
    address.port = ntohs(((struct sockaddr_in *)&end)->sin_port); /* IPv6 has it there too */
    return address_format(&address);
}

struct address_text stream_remote_address(const struct stream *stream) {
    return address_of(stream, uv_tcp_getpeername);
}

struct address_text stream_local_address(const struct stream *stream) {
    return address_of(stream, uv_tcp_getsockname);
}
