#include "server/cluster/outbox.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/base/text.h"

enum { MAX_LINE_BYTES = 1024 };

void outbox_init(struct outbox *outbox) {
    *outbox = (struct outbox){0};
    list_init(&outbox->contacts);
    list_init(&outbox->pending_contacts);
    list_init(&outbox->finished_calls);
}

void outbox_free(struct outbox *outbox) {
    LIST_EACH (contact, &outbox->contacts, struct contact, in_all) contact_free(contact);
    buffer_free(&outbox->lines);
    buffer_free(&outbox->exit_error);
}

static void mark_pending(struct outbox *outbox, struct contact *contact) {
    if (list_is_empty(&contact->in_pending))
        list_append(&outbox->pending_contacts, &contact->in_pending);
}

struct contact *contact_accept(struct outbox *outbox) {
    struct contact *contact = must_allocate_zeroed(1, sizeof *contact);
    contact->state = CONTACT_OPEN;
    list_init(&contact->in_pending);
    list_append(&outbox->contacts, &contact->in_all);
    return contact;
}

struct contact *contact_dial(struct outbox *outbox, enum contact_use use, const char *address) {
    struct contact *contact = contact_accept(outbox);
    contact->use = use;
    contact->state = CONTACT_UNDIALLED;
    snprintf(contact->address, sizeof contact->address, "%s", address);
    mark_pending(outbox, contact);
    return contact;
}

void contact_send(struct contact *contact, enum frame_type type, const ProtobufCMessage *message) {
    frame_write(&contact->link.output, type, message, SLICE(""));
}

void contact_take_payload(struct contact *contact, struct slice payload, struct buffer *buffer) {
    if (contact->link.lone_payload)
        buffer_swap(buffer, contact->link.lone_payload);
    else
        buffer_append(buffer, payload);
}

void contact_close(struct outbox *outbox, struct contact *contact) {
    if (contact->state == CONTACT_UNDIALLED) {
        contact_free(contact);
    } else {
        contact->state = CONTACT_CLOSING;
        mark_pending(outbox, contact);
    }
}

void contact_free(struct contact *contact) {
    list_remove(&contact->in_all);
    list_remove(&contact->in_pending);
    buffer_free(&contact->link.output);
    free(contact);
}

static void append_line(struct buffer *lines, const char *text) {
    char *line = buffer_reserve(lines, MAX_LINE_BYTES);
    text_escape(slice_of(text), line, MAX_LINE_BYTES);
    lines->length += strlen(line) + 1;
}

void outbox_log(struct outbox *outbox, const char *format, ...) {
    char text[MAX_LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    append_line(&outbox->lines, text);
}

void outbox_exit(struct outbox *outbox, const char *error) {
    if (outbox->exit != EXIT_NONE) return;
    outbox->exit = EXIT_WANTED;
    if (error) append_line(&outbox->exit_error, error);
}

static struct action contact_action(struct outbox *outbox, struct contact *contact) {
    list_remove(&contact->in_pending);
    if (contact->state == CONTACT_CLOSING) {
        outbox->last_closed = contact;
        return (struct action){.kind = ACTION_CLOSE, .link = &contact->link};
    }
    contact->state = CONTACT_DIALLING;
    return (struct action){.kind = ACTION_DIAL, .link = &contact->link, .text = contact->address};
}

bool outbox_next(struct outbox *outbox, struct action *action) {
    if (outbox->last_closed) contact_free(outbox->last_closed);
    outbox->last_closed = NULL;

    struct contact *contact = LIST_FRONT(&outbox->pending_contacts, struct contact, in_pending);
    struct call *call = LIST_FRONT(&outbox->finished_calls, struct call, passage.in_queue);
    if (contact) {
        *action = contact_action(outbox, contact);
    } else if (call) {
        list_remove(&call->passage.in_queue);
        *action = (struct action){.kind = ACTION_FINISH, .call = call};
    } else if (outbox->request) {
        *action = (struct action){.kind = ACTION_ELECTION, .request = outbox->request};
        outbox->request = NULL;
    } else if (outbox->lines_taken < outbox->lines.length) {
        const char *line = outbox->lines.bytes + outbox->lines_taken;
        outbox->lines_taken += strlen(line) + 1;
        *action = (struct action){.kind = ACTION_LOG, .text = line};
    } else if (outbox->exit == EXIT_WANTED) {
        outbox->exit = EXIT_TOLD;
        *action = (struct action){.kind = ACTION_EXIT, .text = outbox->exit_error.bytes};
    } else {
        outbox->lines.length = outbox->lines_taken = 0;
        return false;
    }
    return true;
}
