#include "server/io/parting.h"

#include <linux/sockios.h>
#include <sys/ioctl.h>

#include "server/io/sending.h"

/* For the other side to finish what it was sending, and to read why we are closing. */
#define GRACE_MS ((uint64_t)2000)

static void on_shut_down(uv_shutdown_t *request, int error) {
    struct stream *stream = request->handle->data;
    stream->output_ended = true;
    if (error) stream->awaits_end = false;
    stream_close_if_finished(stream);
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
    stream_queue_last(stream, parts, count);
    if (stream->write_error ||
        uv_shutdown(&stream->shutdown, stream_handle(stream), on_shut_down)) {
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
