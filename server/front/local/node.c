/* What a node says of itself and its cluster, and of the Redis features that it does without. */
#include "proto/base/decimal.h"
#include "server/front/local/handlers.h"

void local_time(struct context *context) {
    char digits[MAX_DECIMAL_BYTES];
    uint64_t parts[] = {context->now.wall_ms / 1000, context->now.wall_ms % 1000 * 1000};
    reply_array(context->reply, COUNT_OF(parts));
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        reply_bytes(context->reply, decimal_spell_unsigned(digits, parts[i]));
}

/* As INFO replication. */
void local_role(struct context *context) {
    reply_array(context->reply, 3);
    reply_bytes(context->reply, SLICE("master"));
    reply_integer(context->reply,
                  (int64_t)partition_route(context->connection->front->partition).position.index);
    reply_array(context->reply, 0);
}

void local_cluster(struct context *context) {
    reply_error(context->reply, "ERR This instance has cluster support disabled");
}

/* There are no functions: FUNCTION LOAD is refused. */
void local_function_flush(struct context *context) {
    if (context->arg_count == 0 || slice_is_word(context->args[0], "sync") ||
        slice_is_word(context->args[0], "async"))
        reply_ok(context->reply);
    else
        reply_error(context->reply, "ERR FUNCTION FLUSH only supports SYNC|ASYNC option");
}

void local_nothing(struct context *context) {
    reply_ok(context->reply);
}

void local_empty_list(struct context *context) {
    reply_array(context->reply, 0);
}

void local_cluster_status(struct context *context) {
    defer(context, CALL_STATUS);
}

void local_cluster_reset(struct context *context) {
    if (context->arg_count == 0)
        defer(context, CALL_RESET);
    else if (slice_is_word(context->args[0], "force"))
        defer(context, CALL_FORCED_RESET);
    else
        reply_error(context->reply, "ERR syntax error");
}
