#include "server/front/resp/multi.h"

#include <stdlib.h>

#include "proto/base/decimal.h"
#include "server/front/local/local.h"
#include "server/front/resp/results.h"
#include "server/ops/arguments.h"
#include "server/ops/table.h"
#include "server/ops/transactions/multi.h"

struct queue {
    struct columns words; /* as commands_decode takes them */
    bool is_doomed;

    /* From EXEC on. */
    struct commands commands;
    struct batch all;
    bool has_local_work;
};

static bool is_bare(const struct request *request, const struct op *marker) {
    return request->arg_count == 1 && word_is(request->args[0], marker->name);
}

size_t multi_mark_whole(const struct connection *connection, const struct request *requests,
                        size_t available) {
    if (!is_bare(requests, &multi_marker) || connection->protocol != PROTOCOL_RESP ||
        connection->watched.first)
        return 0;
    size_t end = 1;
    for (; end < available && requests[end].op; end++)
        if (!request_has_right_arity(&requests[end]) || !multi_allows(requests[end].op)) return 0;
    if (end == available || !is_bare(&requests[end], &exec_marker)) return 0;

    struct request *own = (struct request *)requests; /* they are the workspace's */
    own[0].op = &multi_marker;
    own[end].op = &exec_marker;
    return end + 1;
}

static void queue_free(struct queue *queue) {
    if (!queue) return;
    columns_free(&queue->words);
    commands_free(&queue->commands);
    free(queue);
}

void multi_reset(struct connection *connection) {
    queue_free(connection->queue);
    connection->queue = NULL;
    connection->watched.first = 0;
}

void multi_note_refusal(struct connection *connection) {
    struct queue *queue = connection->queue;
    if (!queue) return;
    columns_free(&queue->words);
    *queue = (struct queue){.is_doomed = true};
}

size_t multi_held_bytes(const struct connection *connection) {
    const struct queue *queue = connection->queue;
    if (LIKELY(!queue)) return 0;
    return columns_size(&queue->words) + queue->commands.args.length +
           queue->commands.requests.length;
}

void multi_refuse_inside(struct reply *reply, const char *name) {
    reply_error(reply, "ERR Command '%s' not allowed inside a transaction", name);
}

/* This and the next write the error if they return false. */
static bool admit_row(const struct request *request, struct reply *reply) {
    if (!request_has_right_arity(request))
        refuse_arity(&(struct execution){.op = request->op, .reply = reply});
    else if (!multi_allows(request->op))
        multi_refuse_inside(reply, request->op->name.bytes);
    else
        return true;
    return false;
}

static bool keep(struct queue *queue, const struct request *request, struct reply *reply) {
    struct batch one = {.requests = request, .count = 1};
    size_t bytes = queue->words.bytes.length + commands_encode_shape(&one, &queue->words);
    if (bytes > MAX_COMMAND_BYTES || columns_number_count(&queue->words) > MAX_COMMAND_ARGS) {
        reply_error(reply,
                    "ERR a transaction may have %zu MiB, and %zu commands and words together; "
                    "split it",
                    MAX_COMMAND_BYTES / MIB, MAX_COMMAND_ARGS);
        return false;
    }
    commands_encode_payload(&one, &queue->words.bytes);
    return true;
}

void multi_enqueue(struct connection *connection, const struct request *request,
                   struct reply *reply) {
    struct queue *queue = connection->queue;
    if ((!request->op || admit_row(request, reply)) &&
        (queue->is_doomed || keep(queue, request, reply)))
        reply_queued(reply);
    else
        multi_note_refusal(connection);
}

void local_multi(struct context *context) {
    context->connection->queue = must_allocate_zeroed(1, sizeof(struct queue));
    reply_ok(context->reply);
}

void local_discard(struct context *context) {
    if (!context->connection->queue) {
        reply_error(context->reply, "ERR DISCARD without MULTI");
        return;
    }
    multi_reset(context->connection);
    reply_ok(context->reply);
}

/* The leader keeps the keys until the next WATCH, or until the connection closes. */
void local_unwatch(struct context *context) {
    context->connection->watched.first = 0;
    reply_ok(context->reply);
}

static void add_request(struct errand *errand, struct request request) {
    *(struct request *)buffer_extend(&errand->commands.requests, sizeof request) = request;
}

/* Starts the errand with a marker that has a span, and then the context's arguments. */
static struct errand *begin_errand(struct context *context, const struct op *marker,
                                   struct watch_span span) {
    struct errand *errand = &context->connection->workspace->errand;
    size_t count = WATCH_KEYS_AT + context->arg_count;
    errand->commands.args.length = errand->commands.requests.length = 0;
    struct slice *words = buffer_extend(&errand->commands.args, count * sizeof *words);
    words[0] = marker->name;
    words[1] = decimal_spell_unsigned(errand->digits[0], span.first);
    words[2] = decimal_spell_unsigned(errand->digits[1], span.last);
    memcpy(words + WATCH_KEYS_AT, context->args, context->arg_count * sizeof *words);
    add_request(errand, (struct request){marker, words, count});
    return errand;
}

static struct watch_span with_next_watch(struct watch_span span) {
    return (struct watch_span){span.first ? span.first : span.last + 1, span.last + 1};
}

void local_watch(struct context *context) {
    struct connection *connection = context->connection;
    if (WATCH_KEYS_AT + context->arg_count > MAX_COMMAND_ARGS) {
        reply_error(context->reply, "ERR WATCH names too many keys");
        multi_finish_watch(connection);
        return;
    }
    begin_errand(context, &watch_marker, with_next_watch(connection->watched));
    defer_to_probe(context, PROBE_WATCH, slice_of(connection->cache));
}

/* One that failed counts too, so that EXEC is aborted. */
void multi_finish_watch(struct connection *connection) {
    connection->watched = with_next_watch(connection->watched);
}

/* A SELECT that can only fail is left to the front, which words its error. */
static bool may_select(const struct request *request) {
    if (!word_is(request->args[0], select_marker.name)) return false;
    int64_t number = 0;
    return decimal_parse(request->args[1], &number) ? number >= 0 && number < NUMBERED_CACHES
                                                    : request->args[1].length > 0;
}

static void send_queue(struct context *context, struct queue *queue) {
    struct connection *connection = context->connection;
    struct errand *errand = begin_errand(context, &queued_marker, connection->watched);
    if (columns_size(&queue->words))
        commands_decode(&queue->commands, columns_read(&queue->words), &queue->all);
    for (size_t i = 0; i < queue->all.count; i++) {
        struct request request = queue->all.requests[i];
        queue->has_local_work |= !request.op;
        if (!request.op && may_select(&request)) request.op = &select_marker;
        if (request.op) add_request(errand, request);
    }
    add_request(errand, (struct request){&exec_marker, &exec_marker.name, 1});
    defer_to_probe(context, PROBE_EXEC, slice_of(connection->cache));
}

void local_exec(struct context *context) {
    struct queue *queue = context->connection->queue;
    if (context->arg_count) {
        reply_error(context->reply, "EXECABORT Transaction discarded because of: wrong number of "
                                    "arguments for 'exec' command");
        multi_reset(context->connection);
    } else if (!queue) {
        reply_error(context->reply, "ERR EXEC without MULTI");
    } else if (queue->is_doomed) {
        reply_error(context->reply, "EXECABORT Transaction discarded because of previous errors.");
        multi_reset(context->connection);
    } else {
        send_queue(context, queue);
    }
}

static void run_local(struct connection *connection, const struct request *request,
                      struct reply *reply, struct instant now) {
    enum call_kind kind;
    if (reply->columns.bytes.length > MAX_MULTI_REPLY_BYTES)
        refuse_large_reply(reply, MAX_MULTI_REPLY_BYTES, "read less in one transaction");
    else if (!local_run(connection, request, reply, now, &kind))
        reply_error(reply, "ERR '%.*s' cannot run inside a transaction", QUOTED(request->args[0]));
}

/* The leader's array holds the results of the commands that it was sent. */
static void add_local_results(struct connection *connection, struct batch all, struct reply *reply,
                              struct instant now) {
    struct buffer array = reply->columns.bytes;
    reply->columns.bytes = (struct buffer){0};
    struct slice rest = buffer_slice(&array);
    resp_take_line(&rest);
    reply_array(reply, all.count);
    for (const struct request *request = all.requests; all.count-- > 0; request++) {
        if (!request->op && !may_select(request)) {
            run_local(connection, request, reply, now);
            continue;
        }
        struct slice result = resp_take_result(&rest);
        buffer_append(&reply->columns.bytes, result);
        if (!request->op && slice_starts_with(result, SLICE("+")))
            resp_select(connection, request->args[1]);
    }
    buffer_free(&array);
}

void multi_finish_exec(struct connection *connection, struct instant now) {
    struct queue *queue = connection->queue;
    connection->queue = NULL;
    multi_reset(connection);
    struct reply *reply = &connection->workspace->call.reply;
    struct slice result = buffer_slice(&reply->columns.bytes);
    bool has_run = slice_starts_with(result, SLICE("*")) && !slice_starts_with(result, SLICE("*-"));
    connection->workspace->finishes_exec = true;
    if (has_run && queue->has_local_work) add_local_results(connection, queue->all, reply, now);
    connection->workspace->finishes_exec = false;
    queue_free(queue);
}
