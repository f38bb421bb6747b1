#include "server/front/mailbox.h"

#include <stdlib.h>

#include "server/front/connection.h"
#include "server/front/output.h"

struct letter {
    size_t holder_count, length;
    bool is_message; /* in RESP2, which differs from RESP3 only in the first byte */
    char bytes[];
};

static size_t cost_of(const struct letter *letter) {
    return sizeof *letter + letter->length;
}

static struct letter *letter_of(struct front *front, struct slice bytes, bool is_message) {
    struct letter *letter = must_allocate(sizeof *letter + bytes.length);
    *letter = (struct letter){.length = bytes.length, .is_message = is_message};
    memcpy(letter->bytes, bytes.bytes, bytes.length);
    front->mail_bytes += cost_of(letter);
    return letter;
}

static struct letter *write_letter(struct front *front, const struct publication *publication) {
    struct reply reply = {.form = REPLY_RESP2, .columns.bytes = front->scratch};
    if (publication->pattern) {
        resp_push(&reply, SLICE("pmessage"), 3);
        reply_bytes(&reply, *publication->pattern);
    } else {
        resp_push(&reply, SLICE("message"), 2);
    }
    reply_bytes(&reply, publication->channel);
    reply_bytes(&reply, publication->text);
    front->scratch = reply.columns.bytes;
    struct letter *letter = letter_of(front, buffer_slice(&front->scratch), true);
    buffer_clear(&front->scratch);
    return letter;
}

static struct letter *next_letter(const struct mailbox *mailbox) {
    return ((struct letter **)mailbox->letters.bytes)[mailbox->taken_count];
}

static void add_letter(struct mailbox *mailbox, struct letter *letter) {
    *(struct letter **)buffer_extend(&mailbox->letters, sizeof(struct letter *)) = letter;
    letter->holder_count++;
    mailbox->bytes += cost_of(letter);
}

static void drop_next_letter(struct connection *connection) {
    struct mailbox *mailbox = &connection->mailbox;
    struct letter *letter = next_letter(mailbox);
    mailbox->taken_count++;
    mailbox->bytes -= cost_of(letter);
    if (--letter->holder_count > 0) return;
    connection->front->mail_bytes -= cost_of(letter);
    free(letter);
}

void mailbox_clear(struct connection *connection) {
    struct mailbox *mailbox = &connection->mailbox;
    while (mailbox->bytes) drop_next_letter(connection);
    buffer_free(&mailbox->letters);
    *mailbox = (struct mailbox){.failure = mailbox->failure};
}

static bool is_full(const struct connection *connection) {
    const struct mailbox *mailbox = &connection->mailbox;
    if (LIKELY(mailbox->bytes <= CROWDED_MAILBOX_BYTES)) return false;
    const struct front *front = connection->front;
    bool is_crowded = front->mail_bytes > headroom_fit(front->config.headroom, MAX_MAIL_BYTES);
    return mailbox->bytes - cost_of(next_letter(mailbox)) >
           (is_crowded ? CROWDED_MAILBOX_BYTES : MAX_MAILBOX_BYTES);
}

void mailbox_receive(struct listener *listener, struct publication *publication) {
    struct connection *connection = CONTAINER_OF(listener, struct connection, listener);
    struct mailbox *mailbox = &connection->mailbox;
    if (mailbox->failure || connection->ending != CONNECTION_OPEN) return;
    if (publication && !is_full(connection)) {
        if (!publication->shared)
            publication->shared = write_letter(connection->front, publication);
        add_letter(mailbox, publication->shared);
    } else {
        mailbox->failure = publication ? "it subscribes, and has left too many messages unread"
                                       : "it subscribes, and this node may have missed messages";
        mailbox_clear(connection);
    }
    if (list_is_empty(&connection->in_notified))
        list_append(&connection->front->notified, &connection->in_notified);
}

void mailbox_add_verbatim(struct connection *connection, struct slice bytes) {
    add_letter(&connection->mailbox, letter_of(connection->front, bytes, false));
}

void mailbox_deliver(struct connection *connection, size_t room) {
    struct mailbox *mailbox = &connection->mailbox;
    struct buffer *output = output_tail(connection->workspace);
    size_t end = output->length + room;
    do {
        const struct letter *letter = next_letter(mailbox);
        char *copy = memcpy(buffer_extend(output, letter->length), letter->bytes, letter->length);
        if (letter->is_message && connection->form == REPLY_RESP3) *copy = '>';
        drop_next_letter(connection);
    } while (mailbox->bytes && output->length < end);

    size_t taken_bytes = mailbox->taken_count * sizeof(struct letter *);
    if (2 * taken_bytes < mailbox->letters.length) return;
    buffer_consume(&mailbox->letters, taken_bytes);
    mailbox->taken_count = 0;
    if (mailbox->bytes == 0) buffer_clear(&mailbox->letters);
}
