/* The messages that wait for one subscriber. All who get a message share one copy of it, and each
 * takes it into its output only in its own round, as fast as its client reads. */
#pragma once

#include "server/cluster/call.h"

/* A subscriber is closed when a message comes while this much waits behind its next one; */
#define MAX_MAILBOX_BYTES (32 * MIB)

/* or this much, once the messages that wait for anybody take MAX_MAIL_BYTES. */
#define CROWDED_MAILBOX_BYTES MIB
#define MAX_MAIL_BYTES (256 * MIB)

struct connection;

/* A zeroed one is empty. */
struct mailbox {
    struct buffer letters; /* struct letter * */
    size_t taken_count;    /* at the front, and no longer in use */
    size_t bytes;          /* 0 only if none waits */
    const char *failure;   /* why it takes no more, and the connection must close; or NULL */
};

/* For `listener.receive`. */
void mailbox_receive(struct listener *listener, struct publication *publication);

/* Bytes that go out as they are, in their turn. */
void mailbox_add_verbatim(struct connection *connection, struct slice bytes);

/* Moves at least one message into the output, and more until that has grown by `room` bytes. */
void mailbox_deliver(struct connection *connection, size_t room);

void mailbox_clear(struct connection *connection);
