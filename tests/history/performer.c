#include "tests/history/performer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tests/history/library_op.h"

static enum performer_status fail(struct performer *performer, struct history_operation *operation,
                                  enum history_outcome outcome, const char *cause) {
    snprintf(performer->failure, sizeof performer->failure, "%s", cause);
    operation->outcome = outcome;
    return PERFORMER_DONE;
}

static enum performer_status wrong_answer(struct performer *performer, const char *answer) {
    snprintf(performer->failure, sizeof performer->failure, "wrong answer: %s", answer);
    return PERFORMER_WRONG_ANSWER;
}

static enum performer_status read_value(struct performer *performer,
                                        struct history_operation *operation, const char *text) {
    char *end;
    operation->result = strtoll(text, &end, 10);
    return *text && !*end ? PERFORMER_DONE : wrong_answer(performer, text);
}

static enum performer_status read_result(struct performer *performer,
                                         struct history_operation *operation,
                                         const zc_result *result) {
    operation->succeeded = result->status == ZC_OK;
    switch (result->status) {
    case ZC_OK:
        if (operation->kind == HISTORY_GET)
            return read_value(performer, operation, result->bytes.data);
        operation->result = result->integer;
        return PERFORMER_DONE;
    case ZC_NOT_FOUND:
    case ZC_UNMET:
        return PERFORMER_DONE;
    case ZC_NOT_APPLIED:
        return fail(performer, operation, HISTORY_NOT_APPLIED, result->bytes.data);
    case ZC_MAYBE_APPLIED:
        return fail(performer, operation, HISTORY_MAYBE_APPLIED, result->bytes.data);
    default:
        return wrong_answer(performer, result->bytes.data);
    }
}

static enum performer_status through_library(struct performer *performer,
                                             struct history_operation *operation,
                                             const struct operation_words *words) {
    zc_op op = library_op(operation, words);
    zc_result result;
    zc_run(performer->library, &op, &result);
    enum performer_status status = read_result(performer, operation, &result);
    zc_results_free(&result, 1);
    return status;
}

static enum performer_status read_reply(struct performer *performer,
                                        struct history_operation *operation,
                                        const redisReply *reply) {
    operation->succeeded = reply->type != REDIS_REPLY_NIL;
    switch (reply->type) {
    case REDIS_REPLY_STRING:
        return read_value(performer, operation, reply->str);
    case REDIS_REPLY_INTEGER:
        operation->result = reply->integer;
        if (operation->kind == HISTORY_DELETE) operation->succeeded = reply->integer != 0;
        return PERFORMER_DONE;
    case REDIS_REPLY_ERROR:
        if (strstr(reply->str, "CLUSTERDOWN ") == reply->str)
            return fail(performer, operation, HISTORY_NOT_APPLIED, reply->str);
        if (strstr(reply->str, "MAYBEAPPLIED ") == reply->str)
            return fail(performer, operation, HISTORY_MAYBE_APPLIED, reply->str);
        return wrong_answer(performer, reply->str);
    case REDIS_REPLY_ARRAY:
        return wrong_answer(performer, "an array");
    default:
        return PERFORMER_DONE;
    }
}

static bool connect_if_needed(struct performer *performer) {
    if (performer->connection) return true;
    struct timeval timeout = {performer->timeout_ms / 1000, performer->timeout_ms % 1000 * 1000};
    performer->connection = redisConnectWithTimeout(performer->host, performer->port, timeout);
    if (!performer->connection->err && redisSetTimeout(performer->connection, timeout) == REDIS_OK)
        return true;
    performer_close(performer);
    return false;
}

static enum performer_status through_resp(struct performer *performer,
                                          struct history_operation *operation,
                                          const struct operation_words *words) {
    static const char *const commands[] = {
        [HISTORY_GET] = "GET %s",
        [HISTORY_SET] = "SET %s %s",
        [HISTORY_SET_IF_ABSENT] = "SET %s %s NX",
        [HISTORY_COMPARE_AND_SET] = "SET %s %s IFEQ %s",
        [HISTORY_DELETE] = "DEL %s",
        [HISTORY_INCREMENT] = "INCRBY %s %s",
    };
    if (!connect_if_needed(performer)) return PERFORMER_UNREACHABLE;
    redisReply *reply = redisCommand(performer->connection, commands[operation->kind], words->key,
                                     words->value, words->expected);
    if (!reply) {
        fail(performer, operation, HISTORY_MAYBE_APPLIED, performer->connection->errstr);
        performer_close(performer);
        return PERFORMER_DONE;
    }
    enum performer_status status = read_reply(performer, operation, reply);
    freeReplyObject(reply);
    return status;
}

enum performer_status performer_run(struct performer *performer,
                                    struct history_operation *operation) {
    char key[32];
    struct operation_words words = {.key = key};
    snprintf(key, sizeof key, "history:%" PRIu32, operation->key);
    snprintf(words.value, sizeof words.value, "%" PRId64, operation->value);
    snprintf(words.expected, sizeof words.expected, "%" PRId64, operation->expected);
    return performer->library ? through_library(performer, operation, &words)
                              : through_resp(performer, operation, &words);
}

void performer_close(struct performer *performer) {
    redisFree(performer->connection);
    performer->connection = NULL;
}
