/* The commands that steer a connection: PING, ECHO, SELECT, CLIENT REPLY, RESET and QUIT. */
#include "proto/base/decimal.h"
#include "server/front/local/handlers.h"
#include "server/front/output.h"
#include "server/front/resp/multi.h"
#include "server/ops/execution.h"

void local_echo(struct context *context) {
    reply_bytes(context->reply, context->args[0]);
}

void local_ping(struct context *context) {
    if (only_listens(context->connection)) {
        reply_array(context->reply, 2);
        reply_bytes(context->reply, SLICE("pong"));
        reply_bytes(context->reply, context->arg_count ? context->args[0] : SLICE(""));
    } else if (context->arg_count) {
        local_echo(context);
    } else {
        reply_status(context->reply, "PONG");
    }
}

void local_quit(struct context *context) {
    context->connection->ending = CONNECTION_FINISHED;
    reply_ok(context->reply);
}

/* The replies so far belong to earlier commands, and go by the earlier setting. */
static void set_replying(struct context *context, enum replying replying) {
    struct connection *connection = context->connection;
    if (connection->replying == REPLYING_ON)
        output_take(connection->workspace, &context->reply->columns.bytes);
    columns_clear(&context->reply->columns);
    connection->replying = replying;
}

void local_client_reply(struct context *context) {
    struct slice mode = context->args[0];
    if (slice_is_word(mode, "on")) {
        set_replying(context, REPLYING_ON);
        reply_ok(context->reply);
    } else if (slice_is_word(mode, "off")) {
        set_replying(context, REPLYING_OFF);
    } else if (!slice_is_word(mode, "skip")) {
        reply_error(context->reply, "ERR syntax error");
    } else if (context->connection->replying != REPLYING_OFF) {
        set_replying(context, REPLYING_SKIP_ASKED);
    }
}

void local_reset(struct context *context) {
    struct connection *connection = context->connection;
    if (!channels_leave_all(context)) return;
    greeting_reset(connection);
    tracking_stop(connection, context->now);
    set_replying(context, REPLYING_ON);
    context->reply->form = connection->form;
    multi_reset(connection);
    connection->cache[0] = '\0';
    reply_status(context->reply, "RESET");
}

void local_select(struct context *context) {
    struct slice name = context->args[0];
    int64_t number = 0;
    if (name.length == 0) {
        reply_error(context->reply, "ERR SELECT needs a cache's name or number");
    } else if (!slice_equals(name, SLICE("default")) && !decimal_parse(name, &number)) {
        defer_to_probe(context, PROBE_SELECT, name);
    } else if (number < 0 || number >= NUMBERED_CACHES) {
        reply_error(context->reply, "ERR DB index is out of range");
    } else {
        resp_select(context->connection, name);
        reply_ok(context->reply);
    }
}
