/* SUBSCRIBE and UNSUBSCRIBE. */
#include "server/front/handlers.h"

enum { MAX_CHANNELS = 1024, MAX_CHANNEL_BYTES = 1024 };

static void confirm(struct context *context, struct slice kind, const struct slice *channel,
                    size_t channel_count) {
    resp_push(context->reply, kind, 2);
    if (channel)
        reply_bytes(context->reply, *channel);
    else
        reply_nil(context->reply);
    reply_integer(context->reply, (int64_t)channel_count);
}

static bool check_channels(struct context *context) {
    const struct names *channels = &context->connection->channels;
    size_t count = names_count(channels);
    for (size_t i = 0; i < context->arg_count && count <= MAX_CHANNELS; i++) {
        if (context->args[i].length > MAX_CHANNEL_BYTES) {
            reply_error(context->reply, "ERR a channel's name may have %d bytes",
                        MAX_CHANNEL_BYTES);
            return false;
        }
        count += !names_have(channels, context->args[i]);
    }
    if (count <= MAX_CHANNELS) return true;
    reply_error(context->reply, "ERR a connection may subscribe to %d channels", MAX_CHANNELS);
    return false;
}

void local_subscribe(struct context *context) {
    struct names *channels = &context->connection->channels;
    if (!check_channels(context)) return;
    for (size_t i = 0; i < context->arg_count; i++) {
        names_add(channels, context->args[i]);
        confirm(context, SLICE("subscribe"), &context->args[i], names_count(channels));
    }
}

static void leave_channel(struct context *context, struct slice channel) {
    struct names *channels = &context->connection->channels;
    confirm(context, SLICE("unsubscribe"), &channel,
            names_count(channels) - names_have(channels, channel));
    names_remove(channels, channel);
}

void local_unsubscribe(struct context *context) {
    struct names *channels = &context->connection->channels;
    if (context->arg_count)
        for (size_t i = 0; i < context->arg_count; i++) leave_channel(context, context->args[i]);
    else if (names_count(channels))
        while (names_count(channels)) leave_channel(context, names_at(channels, 0));
    else
        confirm(context, SLICE("unsubscribe"), NULL, 0);
}

void channels_leave_all(struct connection *connection) {
    names_free(&connection->channels);
}
