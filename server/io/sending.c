#include "server/io/sending.h"

#include <errno.h>
#include <stdlib.h>

/* Roughly what a TLS record holds, and what sealing adds to it. */
enum { TLS_RECORD_BYTES = 16 * KIB, TLS_SEAL_BYTES = 32 };

/* A write that waits for the kernel, and the buffers that it took over. */
struct queued_write {
    uv_write_t request;
    struct buffer parts[OUTPUT_PARTS];
};

static void free_parts(struct buffer parts[OUTPUT_PARTS]) {
    for (size_t i = 0; i < OUTPUT_PARTS; i++) buffer_free(&parts[i]);
}

static void move_parts(struct buffer *from, size_t count, struct buffer to[OUTPUT_PARTS]) {
    for (size_t i = 0; i < count; i++) {
        to[i] = from[i];
        from[i] = (struct buffer){0};
    }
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
    stream->write_error =
        uv_write(&write->request, stream_handle(stream), pieces, piece_count, on_written);
    if (stream->write_error) free_write(write);
}

/* uv_try_write calls write(), which passes through the kernel's file layer. send() is measurably
 * cheaper, and writes are most of what a node does. */
static int try_write(struct stream *stream, const uv_buf_t *pieces, unsigned count) {
    uv_os_fd_t descriptor;
    if (count > 1 || uv_fileno((uv_handle_t *)&stream->tcp, &descriptor))
        return uv_try_write(stream_handle(stream), pieces, count);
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

/* Returns how many of the pieces' bytes it sealed. */
static size_t seal(struct stream *stream, const uv_buf_t *pieces, unsigned count, size_t most_bytes,
                   struct buffer *sealed) {
    size_t length = 0;
    for (unsigned i = 0; i < count; i++) length += pieces[i].len;
    length = MIN(length, most_bytes);
    buffer_reserve(sealed, length + (count + length / TLS_RECORD_BYTES) * TLS_SEAL_BYTES);

    size_t left = length;
    for (unsigned i = 0; i < count && !stream->write_error; i++) {
        struct slice plain = {pieces[i].base, MIN(pieces[i].len, left)};
        if (!tls_seal(stream->tls->session, plain, sealed)) stream->write_error = UV_EPROTO;
        left -= plain.length;
    }
    return length;
}

static size_t send_slice(struct stream *stream, const uv_buf_t *pieces, unsigned count) {
    struct buffer sealed = {0};
    size_t length = seal(stream, pieces, count, TLS_SLICE_BYTES, &sealed);
    send_as_they_are(stream, &sealed, 1);
    buffer_free(&sealed);
    return length;
}

static void queue_sealed(struct stream *stream, struct buffer *sealed) {
    if (!stream->write_error) queue_write(stream, sealed, 1, 0);
    buffer_free(sealed);
}

static void queue_next_slice(struct stream *stream, size_t most_bytes) {
    struct stream_tls *tls = stream->tls;
    if (tls->unsealed_bytes == 0) return;
    struct buffer sealed = {0};
    uv_buf_t pieces[OUTPUT_PARTS];
    unsigned piece_count = list_pieces(tls->parts, OUTPUT_PARTS, tls->sealed_bytes, pieces);
    size_t count = seal(stream, pieces, piece_count, most_bytes, &sealed);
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
    uv_buf_t pieces[OUTPUT_PARTS];
    send_slice(stream, pieces, list_pieces(parts, count, 0, pieces));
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
    if (stream->write_error || stream_unsent_bytes(stream)) return 0;
    struct slice slices[MAX_PIECES];
    uv_buf_t pieces[MAX_PIECES];
    unsigned piece_count = (unsigned)loans_list(loans, parts, count, slices);
    for (unsigned i = 0; i < piece_count; i++)
        pieces[i] = (uv_buf_t){.base = (char *)slices[i].bytes, .len = slices[i].length};
    if (UNLIKELY(stream->tls)) return send_slice(stream, pieces, piece_count);
    int result = uv_try_write(stream_handle(stream), pieces, piece_count);
    if (result < 0 && result != UV_EAGAIN) stream->write_error = result;
    return (size_t)MAX(result, 0);
}

static void queue_last_sealed(struct stream *stream, const struct buffer *parts, size_t count) {
    queue_next_slice(stream, SIZE_MAX);
    struct buffer sealed = {0};
    uv_buf_t pieces[OUTPUT_PARTS];
    seal(stream, pieces, list_pieces(parts, count, 0, pieces), SIZE_MAX, &sealed);
    tls_say_goodbye(stream->tls->session, &sealed);
    queue_sealed(stream, &sealed);
}

void stream_queue_last(struct stream *stream, struct buffer *parts, size_t count) {
    if (stream->tls)
        queue_last_sealed(stream, parts, count);
    else if (!stream->write_error)
        queue_write(stream, parts, count, 0);
}
