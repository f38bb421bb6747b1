/* The actions that wait for the host, and the links that most of them concern. */
#pragma once

#include "server/cluster/partition.h"
#include "server/ops/slots.h"

/* A link, with what the partition knows about it. */
struct channel {
    struct link link;
    struct list in_all, in_pending;
    char address[MAX_ADDRESS_BYTES + 1]; /* if we dialled */
    enum channel_use { CHANNEL_ACCEPTED, CHANNEL_TO_LEADER, CHANNEL_PROBE } use;
    enum { CHANNEL_UNDIALLED, CHANNEL_DIALLING, CHANNEL_OPEN, CHANNEL_CLOSING } state;
    struct replica *replica; /* once an accepted channel follows us */
    struct slots hearers;    /* and its listeners */
    struct survey *survey;   /* for a probe */
};

struct outbox {
    struct list channels;
    struct list pending_channels; /* to dial or close */
    struct channel *last_closed;  /* the host may still be taking its output */
    struct list finished_calls;
    struct buffer lines; /* each ends in NUL */
    size_t lines_taken;
    const struct election_request *request;
    enum { EXIT_NONE, EXIT_WANTED, EXIT_TOLD } exit;
    struct buffer exit_error;
};

void outbox_init(struct outbox *outbox);
void outbox_free(struct outbox *outbox);
bool outbox_next(struct outbox *outbox, struct action *action);

/* Both make the text safe to print. Exit cleanly with NULL. */
void outbox_log(struct outbox *outbox, const char *format, ...) PRINTF_LIKE(2, 3);
void outbox_exit(struct outbox *outbox, const char *error);

struct channel *channel_accept(struct outbox *outbox);
struct channel *channel_dial(struct outbox *outbox, enum channel_use use, const char *address);
void channel_send(struct channel *channel, enum frame_type type, const ProtobufCMessage *message);

/* The caller must not use the channel again. */
void channel_close(struct outbox *outbox, struct channel *channel);

/* For a channel that the host has given up. */
void channel_free(struct channel *channel);
