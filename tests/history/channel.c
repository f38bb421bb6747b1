#include "tests/history/channel.h"

#include <inttypes.h>
#include <stdlib.h>

struct words {
    char key[32], value[24], expected[24];
};

static enum channel_status fail(struct channel *channel, struct history_operation *operation,
                                enum history_outcome outcome, const char *cause) {
    snprintf(channel->failure, sizeof channel->failure, "%s", cause);
    operation->outcome = outcome;
    return CHANNEL_PERFORMED;
}

static enum channel_status wrong_answer(struct channel *channel, const char *answer) {
    snprintf(channel->failure, sizeof channel->failure, "wrong answer: %s", answer);
    return CHANNEL_WRONG_ANSWER;
}

static enum channel_status read_value(struct channel *channel, struct history_operation *operation,
                                      const char *text) {
    char *end;
    operation->result = strtoll(text, &end, 10);
    return *text && !*end ? CHANNEL_PERFORMED : wrong_answer(channel, text);
}

static enum channel_status read_result(struct channel *channel, struct history_operation *operation,
                                       const zc_result *result) {
    operation->succeeded = result->status == ZC_OK;
    switch (result->status) {
    case ZC_OK:
        if (operation->kind == HISTORY_GET)
            return read_value(channel, operation, result->bytes.data);
        operation->result = result->integer;
        return CHANNEL_PERFORMED;
    case ZC_NOT_FOUND:
    case ZC_UNMET:
        return CHANNEL_PERFORMED;
    case ZC_NOT_APPLIED:
        return fail(channel, operation, HISTORY_NOT_APPLIED, result->bytes.data);
    case ZC_MAYBE_APPLIED:
        return fail(channel, operation, HISTORY_MAYBE_APPLIED, result->bytes.data);
    default:
        return wrong_answer(channel, result->bytes.data);
    }
}

static enum channel_status through_library(struct channel *channel,
                                           struct history_operation *operation,
                                           const struct words *words) {
    static const zc_kind kinds[] = {
        [HISTORY_GET] = ZC_GET,
        [HISTORY_SET] = ZC_SET,
        [HISTORY_SET_IF_ABSENT] = ZC_SET_IF_ABSENT,
        [HISTORY_COMPARE_AND_SET] = ZC_SET_IF_EQUAL,
        [HISTORY_DELETE] = ZC_DELETE,
        [HISTORY_INCREMENT] = ZC_INCREMENT,
    };
    zc_op op = {.kind = kinds[operation->kind],
                .key = zc_text(words->key),
                .value = zc_text(words->value),
                .expected = zc_text(words->expected),
                .amount = operation->value};
    zc_result result;
    zc_run(channel->library, &op, &result);
    enum channel_status status = read_result(channel, operation, &result);
    zc_results_free(&result, 1);
    return status;
}

static enum channel_status read_reply(struct channel *channel, struct history_operation *operation,
                                      const redisReply *reply) {
    operation->succeeded = reply->type != REDIS_REPLY_NIL;
    switch (reply->type) {
    case REDIS_REPLY_STRING:
        return read_value(channel, operation, reply->str);
    case REDIS_REPLY_INTEGER:
        operation->result = reply->integer;
        if (operation->kind == HISTORY_DELETE) operation->succeeded = reply->integer != 0;
        return CHANNEL_PERFORMED;
    case REDIS_REPLY_ERROR:
        if (strstr(reply->str, "CLUSTERDOWN ") == reply->str)
            return fail(channel, operation, HISTORY_NOT_APPLIED, reply->str);
        if (strstr(reply->str, "MAYBEAPPLIED ") == reply->str)
            return fail(channel, operation, HISTORY_MAYBE_APPLIED, reply->str);
        return wrong_answer(channel, reply->str);
    case REDIS_REPLY_ARRAY:
        return wrong_answer(channel, "an array");
    default:
        return CHANNEL_PERFORMED;
    }
}

static bool connect_if_needed(struct channel *channel) {
    if (channel->connection) return true;
    struct timeval timeout = {channel->timeout_ms / 1000, channel->timeout_ms % 1000 * 1000};
    channel->connection = redisConnectWithTimeout(channel->host, channel->port, timeout);
    if (!channel->connection->err && redisSetTimeout(channel->connection, timeout) == REDIS_OK)
        return true;
    channel_close(channel);
    return false;
}

static enum channel_status through_resp(struct channel *channel,
                                        struct history_operation *operation,
                                        const struct words *words) {
    static const char *const commands[] = {
        [HISTORY_GET] = "GET %s",
        [HISTORY_SET] = "SET %s %s",
        [HISTORY_SET_IF_ABSENT] = "SET %s %s NX",
        [HISTORY_COMPARE_AND_SET] = "SET %s %s IFEQ %s",
        [HISTORY_DELETE] = "DEL %s",
        [HISTORY_INCREMENT] = "INCRBY %s %s",
    };
    if (!connect_if_needed(channel)) return CHANNEL_UNREACHABLE;
    redisReply *reply = redisCommand(channel->connection, commands[operation->kind], words->key,
                                     words->value, words->expected);
    if (!reply) {
        fail(channel, operation, HISTORY_MAYBE_APPLIED, channel->connection->errstr);
        channel_close(channel);
        return CHANNEL_PERFORMED;
    }
    enum channel_status status = read_reply(channel, operation, reply);
    freeReplyObject(reply);
    return status;
}

enum channel_status channel_perform(struct channel *channel, struct history_operation *operation) {
    struct words words;
    snprintf(words.key, sizeof words.key, "history:%" PRIu32, operation->key);
    snprintf(words.value, sizeof words.value, "%" PRId64, operation->value);
    snprintf(words.expected, sizeof words.expected, "%" PRId64, operation->expected);
    return channel->library ? through_library(channel, operation, &words)
                            : through_resp(channel, operation, &words);
}

void channel_close(struct channel *channel) {
    redisFree(channel->connection);
    channel->connection = NULL;
}
