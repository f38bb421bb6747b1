#include "server/io/stream.h"

#include <errno.h>
#include <linux/sockios.h>
#include <stdlib.h>
#include <sys/ioctl.h>

enum { KEEPALIVE_IDLE_S = 300 };

/* For the other side to finish what it was sending, and to read why we are closing. */
#define GRACE_MS ((uint64_t)2000)

#define DISCARD_BYTES (64 * KIB)

/* As much as is sealed, or unsealed, at a time. */
#define TLS_SLICE_BYTES MIB

/* A write that waits for the kernel, and the buffers that it took over. */
struct queued_write {
    uv_write_t request;
    struct buffer parts[OUTPUT_PARTS];
};

static uv_stream_t *as_uv(struct stream *stream) {
    return (uv_stream_t *)&stream->tcp;
}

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
    if (uv_accept(listener, as_uv(stream))) {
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

static void free_parts(struct buffer parts[OUTPUT_PARTS]) {
    for (size_t i = 0; i < OUTPUT_PARTS; i++) buffer_free(&parts[i]);
}

static void move_parts(struct buffer *from, size_t count, struct buffer to[OUTPUT_PARTS]) {
    for (size_t i = 0; i < count; i++) {
        to[i] = from[i];
        from[i] = (struct buffer){0};
    }
}

static void on_timer_closed(uv_handle_t *handle) {
    struct stream *stream = handle->data;
    if (stream->tls) {
        tls_close(stream->tls->session);
        free_parts(stream->tls->parts);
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

static void close_if_finished(struct stream *stream) {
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
        close_if_finished(stream);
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
        uv_read_start(as_uv(stream), on_allocate, on_read);
    else
        uv_read_stop(as_uv(stream));
}

static void free_write(struct queued_write *write) {
    free_parts(write->parts);
    free(write);
}

static void queue_next_slice(struct stream *stream, size_t most_bytes);

static void on_written(uv_write_t *request, int error) {
    struct stream *stream = request->handle->data;
    free_write(CONTAINER_OF(request, struct queued_write, request));
    if (error) stream->write_error = error;
    if (stream->tls) queue_next_slice(stream, TLS_SLICE_BYTES);
    if (stream->events) stream->events->sent(stream->owner);
}

/* Returns how many pieces the parts have after their first `skipped` bytes. */
static unsigned list_pieces(const struct buffer *parts, size_t count, size_t skipped,
                            uv_buf_t pieces[OUTPUT_PARTS]) {
    unsigned piece_count = 0;
    for (size_t i = 0; i < count; i++) {
        size_t gone = MIN(skipped, parts[i].length);
        skipped -= gone;
        if (gone < parts[i].length)
            pieces[piece_count++] =
                (uv_buf_t){.base = parts[i].bytes + gone, .len = parts[i].length - gone};
    }
    return piece_count;
}

static void queue_write(struct stream *stream, struct buffer *parts, size_t count, size_t skipped) {
    uv_buf_t pieces[OUTPUT_PARTS];
    unsigned piece_count = list_pieces(parts, count, skipped, pieces);
    if (LIKELY(piece_count == 0)) return;

    struct queued_write *write = must_allocate_zeroed(1, sizeof *write);
    move_parts(parts, count, write->parts);
    stream->write_error = uv_write(&write->request, as_uv(stream), pieces, piece_count, on_written);
    if (stream->write_error) free_write(write);
}

/* uv_try_write calls write(), which passes through the kernel's file layer. send() is measurably
 * cheaper, and writes are most of what a node does. */
static int try_write(struct stream *stream, const uv_buf_t *pieces, unsigned count) {
    uv_os_fd_t descriptor;
    if (count > 1 || uv_fileno((uv_handle_t *)&stream->tcp, &descriptor))
        return uv_try_write(as_uv(stream), pieces, count);
    ssize_t sent = send(descriptor, pieces->base, pieces->len, MSG_NOSIGNAL);
    if (LIKELY(sent >= 0)) return (int)sent;
    return errno == EINTR || errno == ENOBUFS ? UV_EAGAIN : uv_translate_sys_error(errno);
}

static void send_as_they_are(struct stream *stream, struct buffer *parts, size_t count) {
    uv_buf_t pieces[OUTPUT_PARTS];
    unsigned piece_count = list_pieces(parts, count, 0, pieces);
    if (piece_count == 0) return;
    if (LIKELY(!stream->write_error)) {
        if (stream_unsent_bytes(stream)) return;
        int result = try_write(stream, pieces, piece_count);
        if (UNLIKELY(result < 0) && result != UV_EAGAIN)
            stream->write_error = result;
        else if (UNLIKELY(piece_count > 1 || (size_t)result != pieces->len))
            queue_write(stream, parts, count, (size_t)MAX(result, 0));
    }
    for (size_t i = 0; i < count; i++) buffer_clear(&parts[i]);
}

/* Returns how many of the parts' bytes it sealed. */
static size_t seal(struct stream *stream, const struct buffer *parts, size_t count, size_t skipped,
                   size_t most_bytes, struct buffer *sealed) {
    uv_buf_t pieces[OUTPUT_PARTS];
    unsigned piece_count = list_pieces(parts, count, skipped, pieces);
    size_t total = 0;
    for (unsigned i = 0; i < piece_count && !stream->write_error; i++) {
        struct slice plain = {pieces[i].base, MIN(pieces[i].len, most_bytes - total)};
        if (!tls_seal(stream->tls->session, plain, sealed)) stream->write_error = UV_EPROTO;
        total += plain.length;
    }
    return total;
}

static void queue_sealed(struct stream *stream, struct buffer *sealed) {
    if (!stream->write_error) queue_write(stream, sealed, 1, 0);
    buffer_free(sealed);
}

static void queue_next_slice(struct stream *stream, size_t most_bytes) {
    struct stream_tls *tls = stream->tls;
    if (tls->unsealed_bytes == 0) return;
    struct buffer sealed = {0};
    size_t count = seal(stream, tls->parts, OUTPUT_PARTS, tls->sealed_bytes, most_bytes, &sealed);
    queue_sealed(stream, &sealed);
    tls->sealed_bytes += count;
    tls->unsealed_bytes = stream->write_error ? 0 : tls->unsealed_bytes - count;
    if (tls->unsealed_bytes == 0) free_parts(tls->parts);
}

static void send_sealed(struct stream *stream, struct buffer *parts, size_t count) {
    size_t length = 0;
    for (size_t i = 0; i < count; i++) length += parts[i].length;
    if (length == 0 || (!stream->write_error && stream_unsent_bytes(stream))) return;
    if (length > TLS_SLICE_BYTES && !stream->write_error) {
        move_parts(parts, count, stream->tls->parts);
        stream->tls->sealed_bytes = 0;
        stream->tls->unsealed_bytes = length;
        queue_next_slice(stream, TLS_SLICE_BYTES);
        return;
    }
    struct buffer sealed = {0};
    seal(stream, parts, count, 0, length, &sealed);
    send_as_they_are(stream, &sealed, 1);
    buffer_free(&sealed);
    for (size_t i = 0; i < count; i++) buffer_clear(&parts[i]);
}

void stream_send(struct stream *stream, struct buffer *parts, size_t count) {
    if (UNLIKELY(stream->tls))
        send_sealed(stream, parts, count);
    else
        send_as_they_are(stream, parts, count);
}

size_t stream_offer(struct stream *stream, const struct buffer *parts, size_t count,
                    const struct loans *loans) {
    if (stream->tls || stream->write_error || stream_unsent_bytes(stream)) return 0;
    struct slice slices[MAX_PIECES];
    uv_buf_t pieces[MAX_PIECES];
    size_t piece_count = loans_list(loans, parts, count, slices);
    for (size_t i = 0; i < piece_count; i++)
        pieces[i] = (uv_buf_t){.base = (char *)slices[i].bytes, .len = slices[i].length};
    int result = uv_try_write(as_uv(stream), pieces, (unsigned)piece_count);
    if (result < 0 && result != UV_EAGAIN) stream->write_error = result;
    return (size_t)MAX(result, 0);
}

static void queue_last_sealed(struct stream *stream, const struct buffer *parts, size_t count) {
    queue_next_slice(stream, SIZE_MAX);
    struct buffer sealed = {0};
    seal(stream, parts, count, 0, SIZE_MAX, &sealed);
    tls_say_goodbye(stream->tls->session, &sealed);
    queue_sealed(stream, &sealed);
}

static void on_shut_down(uv_shutdown_t *request, int error) {
    struct stream *stream = request->handle->data;
    stream->output_ended = true;
    if (error) stream->awaits_end = false;
    close_if_finished(stream);
}

static bool output_has_arrived(const struct stream *stream) {
    uv_os_fd_t descriptor;
    int unacknowledged_bytes;
    return stream->output_ended && !uv_fileno((const uv_handle_t *)&stream->tcp, &descriptor) &&
           !ioctl(descriptor, SIOCOUTQ, &unacknowledged_bytes) && unacknowledged_bytes == 0;
}

static void on_grace_over(uv_timer_t *timer) {
    struct stream *stream = timer->data;
    if (uv_now(timer->loop) >= stream->close_by_loop_ms || output_has_arrived(stream))
        stream_close(stream);
}

void stream_finish(struct stream *stream, struct buffer *parts, size_t count, bool awaits_end,
                   uint64_t timeout_ms) {
    stream->events = NULL;
    stream->awaits_end = awaits_end;
    if (stream->tls)
        queue_last_sealed(stream, parts, count);
    else if (!stream->write_error)
        queue_write(stream, parts, count, 0);
    if (stream->write_error || uv_shutdown(&stream->shutdown, as_uv(stream), on_shut_down)) {
        stream_close(stream);
        return;
    }
    stream_read(stream, true);
    stream->close_by_loop_ms = uv_now(stream->linger.loop) + timeout_ms;
    uv_timer_start(&stream->linger, on_grace_over, MIN(timeout_ms, GRACE_MS), GRACE_MS);
}

void stream_dismiss(struct stream *stream, struct buffer *parts, size_t count,
                    struct dismissals *recent) {
    enum { LINGER_MS = 1000, MOST_LINGERING = 16 };
    uint64_t now_loop_ms = uv_now(stream->tcp.loop);
    if (now_loop_ms >= recent->renewal_loop_ms)
        *recent = (struct dismissals){.renewal_loop_ms = now_loop_ms + LINGER_MS};
    if (recent->count++ < MOST_LINGERING) {
        stream_finish(stream, parts, count, true, LINGER_MS);
        return;
    }
    stream_send(stream, parts, count);
    stream_close(stream);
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
