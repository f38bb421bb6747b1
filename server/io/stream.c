#include "server/io/stream.h"

#include <errno.h>
#include <linux/sockios.h>
#include <stdlib.h>
#include <sys/ioctl.h>

enum { KEEPALIVE_IDLE_S = 300 };

/* For the other side to finish what it was sending, and to read why we are closing. */
#define GRACE_MS ((uint64_t)2000)

#define DISCARD_BYTES (64 * KIB)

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

static void on_timer_closed(uv_handle_t *handle) {
    free(handle->data);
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
    struct room room = stream->events ? stream->events->room(stream->owner)
                                      : (struct room){must_allocate(DISCARD_BYTES), DISCARD_BYTES};
    *buffer = (uv_buf_t){.base = room.bytes, .len = room.length};
}

static void on_read(uv_stream_t *handle, ssize_t result, const uv_buf_t *buffer) {
    struct stream *stream = handle->data;
    if (buffer->len && stream->events)
        stream->events->received(stream->owner, result > 0 ? (size_t)result : 0);
    else if (buffer->len)
        free(buffer->base);
    if (LIKELY(result >= 0) || result == UV_ENOBUFS) return;

    stream->input_ended = true;
    stream_read(stream, false);
    if (stream->events)
        stream->events->input_ended(stream->owner, (int)result);
    else
        close_if_finished(stream);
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
    for (size_t i = 0; i < OUTPUT_PARTS; i++) buffer_free(&write->parts[i]);
    free(write);
}

static void on_written(uv_write_t *request, int error) {
    struct stream *stream = request->handle->data;
    free_write(CONTAINER_OF(request, struct queued_write, request));
    if (error) stream->write_error = error;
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
    for (size_t i = 0; i < count; i++) {
        write->parts[i] = parts[i];
        parts[i] = (struct buffer){0};
    }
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

void stream_send(struct stream *stream, struct buffer *parts, size_t count) {
    uv_buf_t pieces[OUTPUT_PARTS];
    unsigned piece_count = list_pieces(parts, count, 0, pieces);
    if (piece_count == 0) return;
    if (LIKELY(!stream->write_error)) {
        if (stream_unsent_bytes(stream)) return;
        int result = try_write(stream, pieces, piece_count);
        if (LIKELY(result >= 0) || result == UV_EAGAIN)
            queue_write(stream, parts, count, (size_t)MAX(result, 0));
        else
            stream->write_error = result;
    }
    for (size_t i = 0; i < count; i++) buffer_clear(&parts[i]);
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
    if (!stream->write_error) queue_write(stream, parts, count, 0);
    if (stream->write_error || uv_shutdown(&stream->shutdown, as_uv(stream), on_shut_down)) {
        stream_close(stream);
        return;
    }
    stream_read(stream, true);
    stream->close_by_loop_ms = uv_now(stream->linger.loop) + timeout_ms;
    uv_timer_start(&stream->linger, on_grace_over, MIN(timeout_ms, GRACE_MS), GRACE_MS);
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
