/* The actions that wait for the host, and the links that most of them concern. */
#pragma once

#include "server/cluster/partition.h"
#include "server/ops/slots.h"

/* A link, with what the partition knows about it. */
struct contact {
    struct link link;
    struct list in_all, in_pending;
    char address[MAX_ADDRESS_BYTES + 1]; /* if we dialled */
    enum contact_use { CONTACT_ACCEPTED, CONTACT_TO_LEADER, CONTACT_PROBE } use;
    enum { CONTACT_UNDIALLED, CONTACT_DIALLING, CONTACT_OPEN, CONTACT_CLOSING } state;
    struct replica *replica; /* once an accepted contact follows us */
    struct slots hearers;    /* and its listeners */
    struct survey *survey;   /* for a probe */
};

struct outbox {
    struct list contacts;
    struct list pending_contacts; /* to dial or close */
    struct contact *last_closed;  /* the host may still be taking its output */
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

struct contact *contact_accept(struct outbox *outbox);
struct contact *contact_dial(struct outbox *outbox, enum contact_use use, const char *address);
void contact_send(struct contact *contact, enum frame_type type, const ProtobufCMessage *message);

/* Puts the payload of the frame being reported in an empty buffer, with no copy if it lies alone.
 */
void contact_take_payload(struct contact *contact, struct slice payload, struct buffer *buffer);

/* The caller must not use the contact again. */
void contact_close(struct outbox *outbox, struct contact *contact);

/* For a contact that the host has given up. */
void contact_free(struct contact *contact);
