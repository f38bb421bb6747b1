#include "server/io/peers.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "server/io/clock.h"
#include "server/io/dial.h"
#include "server/io/intake.h"
#include "server/io/parting.h"
#include "server/io/sending.h"

enum { LAST_FRAMES_MS = 1000 };

/* A peer's failure is reported, and it is freed, only in the loop's turn. So no callback, and no
 * action that it causes, pulls a peer from under its caller. */
struct peer {
    struct server *server;
    struct link *link;     /* NULL once the partition has closed it */
    struct dial *dial;     /* until it connects */
    struct stream *stream; /* from then on */
    struct address_text dialled;
    bool greeting;
    struct handshake handshake;
    struct buffer own_output; /* the handshake's frames, or a closed link's last */
    struct intake intake;
    bool has_read; /* more than a peek, in this turn */
    char failure[320];
    struct list in_server;
};

PRINTF_LIKE(2, 3) static void fail(struct peer *peer, const char *format, ...) {
    if (*peer->failure) return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(peer->failure, sizeof peer->failure, format, arguments);
    va_end(arguments);
}

static bool is_live(const struct peer *peer) {
    return peer->link && !*peer->failure;
}

/* A wrong password, cluster, version or certificate needs the operator, so it is logged. */
static void fail_greeting(struct peer *peer, const char *failure) {
    peer->link->refused = true;
    fail(peer, "%s", failure);
    if (log_ration_allows(&peer->server->peer_refusals))
        log_line("cannot link to %s: %s", peer->dialled.text, peer->failure);
}

/* A failed write is not reported: the other node's last frames may still be there to read, and the
 * end of the input follows them. */
static void send_output(struct peer *peer) {
    struct stream *stream = peer->stream;
    stream_send(stream, peer->greeting ? &peer->own_output : &peer->link->output, 1);
    peer->link->unsent_bytes = stream_unsent_bytes(stream);
}

/* The rest is queued at once, so that nothing more is lent to a full socket. */
static void send_loans(struct peer *peer) {
    struct link *link = peer->link;
    if (LIKELY(link->loans.count == 0)) return;
    loans_end(&link->loans, &link->output, 1,
              stream_offer(peer->stream, &link->output, 1, &link->loans));
    send_output(peer);
}

static void take_frame(struct peer *peer, const struct frame *frame, struct instant now) {
    struct partition *partition = peer->server->partition;
    if (!peer->greeting) {
        peer->link->lone_payload = intake_lone_payload(&peer->intake);
        partition_link_frame(partition, peer->link, frame, now);
        send_loans(peer);
    } else {
        enum handshake_status status = handshake_step(&peer->handshake, frame, &peer->own_output);
        if (status == HANDSHAKE_FAILED) fail_greeting(peer, peer->handshake.failure);
        if (status != HANDSHAKE_DONE) return;
        peer->greeting = false;
        partition_link_opened(partition, peer->link, now);
    }
    server_take_actions(peer->server);
}

static struct room on_room(void *owner, bool insists) {
    struct peer *peer = owner;
    if (peer->has_read && !insists) return (struct room){0};
    return intake_room(&peer->intake, peer->stream->tls);
}

static void on_received(void *owner, size_t count) {
    struct peer *peer = owner;
    peer->has_read = count > PEEK_BYTES;
    if (count == 0 || !is_live(peer)) return;
    intake_received(&peer->intake, count);

    struct instant now = clock_now();
    while (is_live(peer)) {
        struct frame frame;
        size_t max_bytes = peer->greeting ? MAX_HANDSHAKE_FRAME_BYTES : MAX_FRAME_BYTES;
        enum frame_status status = intake_next(&peer->intake, max_bytes, &frame);
        if (status == FRAME_BAD_MAGIC) fail(peer, "what it sends is not zcache's protocol");
        if (status == FRAME_TOO_LARGE) fail(peer, "it sent a frame of %zu bytes", frame.size);
        if (status != FRAME_WHOLE) break;
        take_frame(peer, &frame, now);
    }
    if (is_live(peer) && !peer->greeting && intake_has_partial_frame(&peer->intake)) {
        partition_link_progress(peer->server->partition, peer->link, now);
        server_take_actions(peer->server);
    }
}

static void on_input_ended(void *owner, int error) {
    struct peer *peer = owner;
    const char *failure = stream_explain(peer->stream, error);
    if (error == UV_EPROTO && peer->greeting && peer->link)
        fail_greeting(peer, failure);
    else
        fail(peer, "%s", failure);
}

static void on_sent(void *owner) {
    struct peer *peer = owner;
    if (peer->link) peer->link->unsent_bytes = stream_unsent_bytes(peer->stream);
}

static const struct stream_events peer_events = {on_room, on_received, on_input_ended, on_sent};

static struct peer *open_peer(struct server *server, struct link *link) {
    struct peer *peer = must_allocate_zeroed(1, sizeof *peer);
    peer->server = server;
    peer->link = link;
    link->host = peer;
    list_append(&server->peers, &peer->in_server);
    return peer;
}

static void attach(struct peer *peer, struct stream *stream) {
    peer->stream = stream;
    peer->link->sends_loans = true;
    stream->events = &peer_events;
    stream->owner = peer;
    stream_read(stream, true);
}

static void on_dialled(void *owner, struct stream *stream, const char *failure, bool refused) {
    struct peer *peer = owner;
    peer->dial = NULL;
    if (!stream) {
        if (refused)
            fail_greeting(peer, failure);
        else
            fail(peer, "%s", failure);
        return;
    }
    attach(peer, stream);
    const struct config *config = peer->server->config;
    peer->handshake =
        (struct handshake){.password = config->password, .cluster = config->cluster, .peer = true};
    random_fill(peer->handshake.nonce, sizeof peer->handshake.nonce);
    if (handshake_call(&peer->handshake, &peer->own_output) == HANDSHAKE_FAILED)
        fail_greeting(peer, peer->handshake.failure);
}

void peers_dial(struct server *server, struct link *link, const char *address) {
    struct peer *peer = open_peer(server, link);
    peer->greeting = true;
    snprintf(peer->dialled.text, sizeof peer->dialled.text, "%s", address);
    peer->dial = dial_start(&server->loop, &server->securer, address, on_dialled, peer);
}

void peers_adopt(struct server *server, struct stream *stream) {
    attach(open_peer(server, partition_link_accepted(server->partition, clock_now())), stream);
    server_take_actions(server);
}

void peers_close(struct link *link) {
    struct peer *peer = link->host;
    peer->link = NULL;
    if (peer->dial) dial_cancel(peer->dial);
    peer->dial = NULL;
    if (peer->greeting) return;
    buffer_free(&peer->own_output);
    peer->own_output = link->output;
    link->output = (struct buffer){0};
}

static void free_peer(struct peer *peer) {
    if (peer->stream && !*peer->failure && !peer->greeting)
        stream_finish(peer->stream, &peer->own_output, 1, !peer->server->exiting, LAST_FRAMES_MS);
    else if (peer->stream)
        stream_close(peer->stream);
    buffer_free(&peer->own_output);
    intake_free(&peer->intake);
    list_remove(&peer->in_server);
    free(peer);
}

void peers_send_loans(struct server *server) {
    LIST_EACH (peer, &server->peers, struct peer, in_server)
        if (peer->link) send_loans(peer);
}

void peers_report_failures(struct server *server) {
    LIST_EACH (peer, &server->peers, struct peer, in_server) {
        if (!peer->link || !*peer->failure) continue;
        struct link *link = peer->link;
        peer->link = NULL;
        partition_link_closed(server->partition, link, peer->failure, clock_now());
        server_take_actions(server);
    }
}

void peers_flush(struct server *server) {
    LIST_EACH (peer, &server->peers, struct peer, in_server) {
        peer->has_read = false;
        if (!peer->link)
            free_peer(peer);
        else if (peer->stream)
            send_output(peer);
    }
}

void peers_close_all(struct server *server) {
    LIST_EACH (peer, &server->peers, struct peer, in_server) {
        if (peer->link) peers_close(peer->link);
        free_peer(peer);
    }
}
