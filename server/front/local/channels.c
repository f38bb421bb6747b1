/* SUBSCRIBE and its kin. Each goes to the leader twice. The first probe brings the messages that
 * were acknowledged before the command, for the old subscriptions. The second holds back the
 * confirmation until the leader counts by the new ones. Ending all subscriptions takes a turn and a
 * probe for each slice of them. */
#include "server/front/local/handlers.h"

#define MAX_SUBSCRIBED_BYTES (16 * MIB)
enum { MAX_SUBSCRIPTIONS = 100000 };

static const char *const verbs[TOPIC_KINDS][2] = {
    [TOPIC_CHANNEL] = {"unsubscribe", "subscribe"},
    [TOPIC_PATTERN] = {"punsubscribe", "psubscribe"},
};

static bool check_limits(struct context *context, enum topic_kind kind) {
    const struct connection *connection = context->connection;
    const struct topic_reader *subscriber = &connection->listener.subscriber;
    const struct topics *topics = partition_topics(connection->front->partition);
    size_t count = subscription_count(subscriber), bytes = subscriber->name_bytes;
    bool may_pass_limits = count + context->arg_count > MAX_SUBSCRIPTIONS ||
                           bytes + context->arg_count * MAX_CHANNEL_BYTES > MAX_SUBSCRIBED_BYTES;
    for (size_t i = 0; i < context->arg_count; i++) {
        struct slice name = context->args[i];
        if (name.length > MAX_CHANNEL_BYTES) {
            reply_error(context->reply, "ERR a channel's name or a pattern may have %zu KiB",
                        MAX_CHANNEL_BYTES / KIB);
            return false;
        }
        if (!may_pass_limits || topics_find_tie(topics, subscriber, kind, name)) continue;
        bytes += name.length;
        if (++count <= MAX_SUBSCRIPTIONS && bytes <= MAX_SUBSCRIBED_BYTES) continue;
        reply_error(context->reply,
                    "ERR a connection may subscribe to %d channels and patterns, with %zu MiB of "
                    "names",
                    MAX_SUBSCRIPTIONS, MAX_SUBSCRIBED_BYTES / MIB);
        return false;
    }
    return true;
}

static void confirm(struct reply *reply, const char *verb, const struct slice *name,
                    const struct listener *listener) {
    resp_push(reply, slice_of(verb), 2);
    if (name)
        reply_bytes(reply, *name);
    else
        reply_nil(reply);
    reply_integer(reply, (int64_t)subscription_count(&listener->subscriber));
}

/* With no names, it is about a slice of those that the connection has of that kind. */
static void apply(struct context *context, enum topic_kind kind, bool subscribes,
                  struct reply *confirmations) {
    struct listener *listener = &context->connection->listener;
    struct columns names = {0};
    for (size_t i = 0; i < context->arg_count; i++) columns_put_bytes(&names, context->args[i]);
    if (context->arg_count == 0) topics_list(&listener->subscriber, kind, TOPICS_PER_TURN, &names);

    struct columns_reader reader = columns_read(&names);
    if (reader.number_count == 0) confirm(confirmations, verbs[kind][subscribes], NULL, listener);
    while (reader.number_count) {
        struct slice name = columns_take_bytes(&reader);
        partition_subscribe(context->connection->front->partition, listener, kind, name, subscribes,
                            context->now);
        confirm(confirmations, verbs[kind][subscribes], &name, listener);
    }
    columns_free(&names);
}

/* The command runs again in the connection's next round. */
static void go_on_later(struct context *context) {
    context->connection->workspace->costly_count++;
    defer_to_probe(context, PROBE_MESSAGES, SLICE(""));
}

static void change(struct context *context, enum topic_kind kind, bool subscribes) {
    struct connection *connection = context->connection;
    if (connection->subscribing == SUBSCRIBING_NONE) {
        if (!subscribes || check_limits(context, kind))
            defer_to_probe(context, PROBE_MESSAGES, SLICE(""));
        return;
    }
    connection->subscribing = SUBSCRIBING_APPLIED;
    struct reply confirmations = {.form = connection->form};
    apply(context, kind, subscribes, &confirmations);
    mailbox_add_verbatim(connection, buffer_slice(&confirmations.columns.bytes));
    columns_free(&confirmations.columns);
    if (context->arg_count == 0 && connection->listener.subscriber.counts[kind])
        go_on_later(context);
    else
        defer_to_probe(context, PROBE_SUBSCRIPTIONS, SLICE(""));
}

void local_subscribe(struct context *context) {
    change(context, TOPIC_CHANNEL, true);
}

void local_unsubscribe(struct context *context) {
    change(context, TOPIC_CHANNEL, false);
}

void local_psubscribe(struct context *context) {
    change(context, TOPIC_PATTERN, true);
}

void local_punsubscribe(struct context *context) {
    change(context, TOPIC_PATTERN, false);
}

bool channels_leave_all(struct context *context) {
    struct connection *connection = context->connection;
    struct reply unsent = {.form = REPLY_RESP2};
    for (enum topic_kind kind = 0; kind < TOPIC_KINDS; kind++) apply(context, kind, false, &unsent);
    columns_free(&unsent.columns);
    if (subscription_count(&connection->listener.subscriber)) {
        go_on_later(context);
        return false;
    }
    connection->subscribing = SUBSCRIBING_NONE;
    mailbox_clear(connection);
    return true;
}
