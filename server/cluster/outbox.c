#include "server/cluster/outbox.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/base/text.h"

enum { MAX_LINE_BYTES = 1024 };

void outbox_init(struct outbox *outbox) {
    *outbox = (struct outbox){0};
    list_init(&outbox->channels);
    list_init(&outbox->pending_channels);
    list_init(&outbox->finished_calls);
}

void outbox_free(struct outbox *outbox) {
    LIST_EACH (channel, &outbox->channels, struct channel, in_all) channel_free(channel);
    buffer_free(&outbox->lines);
    buffer_free(&outbox->exit_error);
}

static void mark_pending(struct outbox *outbox, struct channel *channel) {
    if (list_is_empty(&channel->in_pending))
        list_append(&outbox->pending_channels, &channel->in_pending);
}

struct channel *channel_accept(struct outbox *outbox) {
    struct channel *channel = must_allocate_zeroed(1, sizeof *channel);
    channel->state = CHANNEL_OPEN;
    list_init(&channel->in_pending);
    list_append(&outbox->channels, &channel->in_all);
    return channel;
}

struct channel *channel_dial(struct outbox *outbox, enum channel_use use, const char *address) {
    struct channel *channel = channel_accept(outbox);
    channel->use = use;
    channel->state = CHANNEL_UNDIALLED;
    snprintf(channel->address, sizeof channel->address, "%s", address);
    mark_pending(outbox, channel);
    return channel;
}

void channel_send(struct channel *channel, enum frame_type type, const ProtobufCMessage *message) {
    frame_write(&channel->link.output, type, message, SLICE(""));
}

void channel_close(struct outbox *outbox, struct channel *channel) {
    if (channel->state == CHANNEL_UNDIALLED) {
        channel_free(channel);
    } else {
        channel->state = CHANNEL_CLOSING;
        mark_pending(outbox, channel);
    }
}

void channel_free(struct channel *channel) {
    list_remove(&channel->in_all);
    list_remove(&channel->in_pending);
    buffer_free(&channel->link.output);
    free(channel);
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

static struct action channel_action(struct outbox *outbox, struct channel *channel) {
    list_remove(&channel->in_pending);
    if (channel->state == CHANNEL_CLOSING) {
        outbox->last_closed = channel;
        return (struct action){.kind = ACTION_CLOSE, .link = &channel->link};
    }
    channel->state = CHANNEL_DIALLING;
    return (struct action){.kind = ACTION_DIAL, .link = &channel->link, .text = channel->address};
}

bool outbox_next(struct outbox *outbox, struct action *action) {
    if (outbox->last_closed) channel_free(outbox->last_closed);
    outbox->last_closed = NULL;

    struct channel *channel = LIST_FRONT(&outbox->pending_channels, struct channel, in_pending);
    struct call *call = LIST_FRONT(&outbox->finished_calls, struct call, passage.in_queue);
    if (channel) {
        *action = channel_action(outbox, channel);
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
