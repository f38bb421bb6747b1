#include "server/io/securing.h"

#include <stdlib.h>

#include "proto/frame.h"
#include "server/io/parting.h"
#include "server/io/sending.h"

enum { HANDSHAKE_MS = 10000 };

#define READ_BYTES (4 * KIB)
#define MAX_INPUT_BYTES (128 * KIB)

struct securing {
    struct securer *securer;
    struct stream *stream; /* NULL once it has ended */
    securing_hint *hint;   /* NULL if we called */
    securing_done *done;
    void *owner;
    size_t heard_bytes;
    struct list in_all, in_queue;
    uv_timer_t deadline;

    /* While `is_in_work`, these are the other thread's. */
    bool is_in_work;
    uv_work_t work;
    struct tls_session *session;
    struct buffer input, output;
    struct slice unused_input;
    enum tls_status status;
};

void securer_init(struct securer *securer) {
    *securer = (struct securer){0};
    list_init(&securer->all);
    list_init(&securer->queue);
}

static void on_closed(uv_handle_t *deadline) {
    struct securing *securing = CONTAINER_OF(deadline, struct securing, deadline);
    tls_close(securing->session);
    buffer_free(&securing->input);
    buffer_free(&securing->output);
    free(securing);
}

/* The stream has been given up, or away. */
static void end(struct securing *securing) {
    securing->stream = NULL;
    if (securing->hint) securing->securer->count--;
    list_remove(&securing->in_all);
    list_remove(&securing->in_queue);
    uv_timer_stop(&securing->deadline);
    if (!securing->is_in_work) uv_close((uv_handle_t *)&securing->deadline, on_closed);
}

void securing_cancel(struct securing *securing) {
    stream_close(securing->stream);
    end(securing);
}

void securer_cancel_all(struct securer *securer) {
    LIST_EACH (securing, &securer->all, struct securing, in_all) securing_cancel(securing);
}

static void fail(struct securing *securing, const char *failure) {
    securing->done(securing->owner, securing->stream, failure);
    securing_cancel(securing);
}

void securer_drop_oldest(struct securer *securer, const char *failure) {
    LIST_EACH (securing, &securer->all, struct securing, in_all) {
        if (!securing->hint) continue;
        fail(securing, failure);
        return;
    }
}

static void fail_with_last_words(struct securing *securing, const char *failure) {
    securing->done(securing->owner, securing->stream, failure);
    stream_dismiss(securing->stream, &securing->output, 1, &securing->securer->dismissals);
    end(securing);
}

static void succeed(struct securing *securing) {
    struct stream *stream = securing->stream;
    stream_secure(stream, securing->session);
    securing->session = NULL;
    stream->events = NULL;
    end(securing);
    securing->done(securing->owner, stream, NULL);
    stream_take_sealed(stream, securing->unused_input);
}

static void follow_step(struct securing *securing) {
    if (securing->status == TLS_FAILED) {
        fail_with_last_words(securing, tls_failure(securing->session));
        return;
    }
    stream_send(securing->stream, &securing->output, 1);
    if (securing->output.length) {
        fail(securing, "it does not read our side of the TLS handshake");
    } else if (securing->status == TLS_DONE) {
        succeed(securing);
    } else {
        buffer_free(&securing->input);
        stream_read(securing->stream, true);
    }
}

static void work(uv_work_t *request) {
    struct securing *securing = CONTAINER_OF(request, struct securing, work);
    securing->unused_input = buffer_slice(&securing->input);
    securing->status = tls_shake(securing->session, &securing->unused_input, &securing->output);
}

static void start_next(struct securer *securer);

static void on_worked(uv_work_t *request, int error) {
    (void)error;
    struct securing *securing = CONTAINER_OF(request, struct securing, work);
    securing->is_in_work = securing->securer->is_working = false;
    if (securing->stream)
        follow_step(securing);
    else
        uv_close((uv_handle_t *)&securing->deadline, on_closed);
    start_next(securing->securer);
}

static void start_next(struct securer *securer) {
    struct securing *next = LIST_FRONT(&securer->queue, struct securing, in_queue);
    if (!next || securer->is_working) return;
    list_remove(&next->in_queue);
    stream_read(next->stream, false);
    next->is_in_work = securer->is_working = true;
    uv_queue_work(next->deadline.loop, &next->work, work, on_worked);
}

static void enqueue(struct securing *securing, bool is_urgent) {
    struct list *queue = &securing->securer->queue;
    list_remove(&securing->in_queue);
    list_append(is_urgent ? queue->next : queue, &securing->in_queue);
    start_next(securing->securer);
}

static struct room on_room(void *owner, bool insists) {
    (void)insists;
    struct securing *securing = owner;
    return (struct room){buffer_reserve(&securing->input, READ_BYTES), READ_BYTES};
}

/* A first message waits its turn, and is still read meanwhile, so that no work is spent on a caller
 * that has given up. A handshake that has begun goes ahead of those. */
static void on_received(void *owner, size_t count) {
    struct securing *securing = owner;
    if (count == 0) return;
    bool is_hello = securing->hint && securing->heard_bytes == securing->input.length;
    securing->heard_bytes += count;
    securing->input.length += count;
    if (is_hello && *securing->input.bytes != TLS_HANDSHAKE_MAGIC) {
        securing->hint(*securing->input.bytes, &securing->output);
        fail_with_last_words(securing, "it does not speak TLS");
    } else if (securing->heard_bytes > MAX_INPUT_BYTES) {
        fail(securing, "its TLS handshake is longer than 128 KiB");
    } else {
        if (!is_hello) stream_read(securing->stream, false);
        enqueue(securing, !is_hello || tls_hello_is_from_node(buffer_slice(&securing->input)));
    }
}

static void on_input_ended(void *owner, int error) {
    (void)error;
    struct securing *securing = owner;
    if (securing->hint && securing->heard_bytes == 0)
        securing_cancel(securing);
    else
        fail(securing, "it closed the connection during the TLS handshake");
}

static void on_sent(void *owner) {
    (void)owner;
}

static void on_deadline(uv_timer_t *deadline) {
    fail(CONTAINER_OF(deadline, struct securing, deadline),
         "it has not finished its TLS handshake in 10s");
}

static struct securing *open_securing(struct securing model) {
    static const struct stream_events events = {on_room, on_received, on_input_ended, on_sent};
    if (!model.session) out_of_memory(sizeof model);
    struct securing *securing = must_allocate(sizeof *securing);
    *securing = model;
    list_append(&model.securer->all, &securing->in_all);
    list_init(&securing->in_queue);
    uv_timer_init(model.stream->tcp.loop, &securing->deadline);
    uv_timer_start(&securing->deadline, on_deadline, HANDSHAKE_MS, 0);
    model.stream->events = &events;
    model.stream->owner = securing;
    return securing;
}

void securing_answer(struct securer *securer, struct stream *stream, securing_hint *hint,
                     securing_done *done, void *owner) {
    securer->count++;
    open_securing((struct securing){securer, stream, hint, done, owner,
                                    .session = tls_answer(securer->credentials)});
    stream_read(stream, true);
}

struct securing *securing_call(struct securer *securer, struct stream *stream, const char *host,
                               securing_done *done, void *owner) {
    struct securing *securing = open_securing((struct securing){
        securer, stream, NULL, done, owner, .session = tls_call(securer->credentials, host, true)});
    enqueue(securing, true);
    return securing;
}
