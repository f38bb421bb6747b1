#include "server/ops/transactions/multi.h"

#include "proto/base/bounds.h"
#include "proto/base/decimal.h"
#include "server/ops/arguments.h"
#include "server/ops/handlers.h"
#include "server/ops/keeping/names.h"
#include "server/ops/table.h"
#include "server/ops/transactions/watches.h"

/* What one transaction's scripts, scans and messages may take, as nothing else bounds their sum. */
enum { OPEN_ENDED_MS = 250, OPEN_ENDED_WORK = OPEN_ENDED_MS * WORK_PER_MS };

/* The same for its other commands. Only those that copy large values over and over come near. */
enum { PLAIN_MS = 500, PLAIN_WORK = PLAIN_MS * WORK_PER_MS };

/* Its changes, its last command's and its results must fit in one frame. */
#define MAX_LOGGED_BYTES (256 * MIB)

/* A result that is no longer than an error is never replaced by one. */
enum { SMALL_RESULT_BYTES = 128 };

size_t multi_acknowledge(const struct request *first, struct reply *reply) {
    if (!multi_begins(first)) return 1;
    bool owes = first->op == &multi_marker;
    if (owes) reply_ok(reply);
    size_t length = 2;
    for (const struct request *request = first + 1; request->op != &exec_marker; request++) {
        if (owes) reply_queued(reply);
        length++;
    }
    return length;
}

static struct watch_span span_of(const struct execution *run) {
    struct watch_span span = {0};
    decimal_parse_digits(run->args[1], &span.first);
    decimal_parse_digits(run->args[2], &span.last);
    return span;
}

static size_t logged_bytes(const struct turn *turn) {
    return (turn->effects ? columns_size(turn->effects) : 0) +
           (turn->messages ? columns_size(turn->messages) : 0);
}

static void run_multi(struct execution *run) {
    size_t count = multi_acknowledge(run->request, run->reply) - 2;
    struct watch_span span = run->op == &queued_marker ? span_of(run) : (struct watch_span){0};
    run->multi = (struct multi){.is_open = true,
                                .is_aborted = span.first && !watches_end(&run->turn, span),
                                .earlier_logged_bytes = logged_bytes(&run->turn)};
    if (run->multi.is_aborted)
        reply_nil_array(run->reply);
    else
        reply_array(run->reply, count);
}

static void run_exec(struct execution *run) {
    run->multi.is_open = false;
}

static void run_select(struct execution *run) {
    struct keyspace *keyspace = open_keyspace(&run->turn, run->args[1]);
    if (!keyspace) {
        refuse_cache_name(run->turn.dataset, run->args[1], run->reply);
        return;
    }
    execution_move(run, keyspace);
    reply_ok(run->reply);
}

/* The keys are not the row's, lest they be tracked as if the client had read them. */
static void run_watch(struct execution *run) {
    const struct slice *keys = run->args + WATCH_KEYS_AT;
    size_t count = run->arg_count - WATCH_KEYS_AT;
    for (size_t i = 0; i < count; i++) {
        if (keys[i].length <= MAX_KEY_BYTES) continue;
        refuse_long_key(run->reply);
        return;
    }
    if (watches_add(&run->turn, run->keyspace, span_of(run), keys, count))
        reply_ok(run->reply);
    else
        reply_error(run->reply, "ERR the watched keys are over the limit of %zu MiB; watch fewer",
                    watches_max_bytes(&run->turn) / MIB);
}

#define MARKER(literal, handler, words) \
    { .name = {literal, sizeof(literal) - 1}, .run = (handler), .arity = (words) }

const struct op multi_marker = MARKER("multi", run_multi, 1);
const struct op queued_marker = MARKER("zc.queued", run_multi, 3);
const struct op exec_marker = MARKER("exec", run_exec, 1);
const struct op select_marker = MARKER("select", run_select, 2);
const struct op watch_marker = MARKER("zc.watch", run_watch, -(WATCH_KEYS_AT + 1));

bool multi_allows(const struct op *op) {
    if (op->may_sleep || op->needs_no_cache) return false;
    return op->first_key || op->only_surveys || op->run == run_config ||
           !slice_starts_with(op->name, SLICE("zc."));
}

static const struct op *find_marker(struct slice name) {
    static const struct op *const markers[] = {&multi_marker, &exec_marker, &queued_marker,
                                               &select_marker, &watch_marker};
    for (size_t i = 0; i < COUNT_OF(markers); i++)
        if (word_is(name, markers[i]->name)) return markers[i];
    return NULL;
}

bool multi_restore_markers(struct request *requests, size_t count) {
    bool is_open = false;
    for (struct request *request = requests; request < requests + count; request++) {
        if (LIKELY(request->op)) {
            if (is_open && !multi_allows(request->op)) return false;
            continue;
        }
        request->op = find_marker(request->args[0]);
        if (!request->op) continue;
        bool belongs_inside = request->op == &exec_marker || request->op == &select_marker;
        if (belongs_inside != is_open || !request_has_right_arity(request)) return false;
        is_open = multi_begins(request) || request->op == &select_marker;
    }
    return !is_open && (count <= MAX_BATCH_REQUESTS || requests->op == &queued_marker);
}

static void refuse_for_time(struct execution *run) {
    reply_error(run->reply,
                "ERR not run: a transaction's scripts, scans and messages may take %d ms in all; "
                "split it",
                OPEN_ENDED_MS);
}

static void refuse_for_size(struct execution *run) {
    run->multi.reply_is_full = true;
    refuse_large_reply(run->reply, MAX_MULTI_REPLY_BYTES, "read less in one transaction");
}

/* Writes the error if it returns false. */
static bool has_room_for(struct execution *run, const struct request *request, size_t key_count) {
    const struct multi *multi = &run->multi;
    if (UNLIKELY(multi->plain_work >= PLAIN_WORK))
        reply_error(run->reply, "ERR not run: a transaction may take about %d ms; split it",
                    PLAIN_MS);
    else if (UNLIKELY(logged_bytes(&run->turn) >= multi->earlier_logged_bytes + MAX_LOGGED_BYTES) &&
             request_writes(request))
        reply_error(run->reply, "ERR not run: a transaction may write %zu MiB; split it",
                    MAX_LOGGED_BYTES / MIB);
    else if (UNLIKELY(multi->reply_is_overdrawn))
        reply_error(run->reply, "ERR not run: a transaction's results may have %zu MiB; split it",
                    MAX_MULTI_REPLY_BYTES / MIB);
    else if (UNLIKELY(multi->reply_is_full) && key_count && !request_writes(request))
        refuse_for_size(run);
    else
        return true;
    return false;
}

/* The turns that a command would take follow at once. Only those of a scan can be too many. */
static void run_to_end(struct execution *run, const struct request *request,
                       const struct cache_key *keys, size_t key_count) {
    const struct op *op = request->op;
    bool is_open_ended = op && (op->runs_scripts || (op->only_surveys && request->arg_count > 1));
    size_t work = run->turn.work;
    do {
        if (UNLIKELY(run->unfinished)) execution_resume(run);
        if (is_open_ended && run->multi.open_ended_work >= OPEN_ENDED_WORK) {
            ops_abandon(run->turn.dataset, run->task);
            refuse_for_time(run);
            break;
        }
        run->turn.work = 0;
        execution_step(run, request, keys, key_count);
        work += run->turn.work;
        if (is_open_ended)
            run->multi.open_ended_work += run->turn.work;
        else
            run->multi.plain_work += run->turn.work;
    } while (UNLIKELY(run->unfinished));
    run->turn.work = work;
}

void multi_step(struct execution *run, const struct request *request, const struct cache_key *keys,
                size_t key_count) {
    if (request->op == &exec_marker) {
        run_exec(run);
        return;
    }
    if (UNLIKELY(run->multi.is_aborted) || !has_room_for(run, request, key_count)) return;
    struct buffer *results = &run->reply->columns.bytes;
    size_t start = results->length;
    run_to_end(run, request, keys, key_count);
    if (LIKELY(results->length <= MAX_MULTI_REPLY_BYTES) ||
        results->length - start <= SMALL_RESULT_BYTES)
        return;
    /* A read can be asked again, but a write's result may be all that is left of a value. */
    if (request_writes(request)) {
        run->multi.reply_is_overdrawn = true;
        return;
    }
    run->multi.plain_work += (results->length - start) / BYTES_PER_WORK;
    results->length = start;
    refuse_for_size(run);
}
