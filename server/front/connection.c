/* Runs a connection's commands in order, one call at a time. */
#include "server/front/connection.h"

#include "server/front/access.h"
#include "server/front/invalidation.h"
#include "server/front/local/local.h"
#include "server/front/output.h"
#include "server/front/resp/multi.h"
#include "server/front/resp/probe.h"
#include "server/front/settling.h"
#include "server/ops/table.h"

/* A run that takes in or puts out this much is enough for one turn. */
#define HEAVY_RUN_BYTES MIB

/* One round's work, in commands. A call may take long even with few, so it counts as several. */
enum { ROUND_WORK = MAX_BATCH_REQUESTS, LEAST_STEP_WORK = 32 };

struct room connection_room(struct connection *connection) {
    return input_room(&workspace_of(connection)->input);
}

void connection_received(struct connection *connection, size_t count) {
    struct input *input = &connection->workspace->input;
    if (LIKELY(connection->ending == CONNECTION_OPEN)) input_received(input, count);
    connection->input_came |= count > 0;
}

void connection_input_ended(struct connection *connection) {
    connection->input_ended = true;
}

void connection_output_failed(struct connection *connection) {
    connection->output_failed = true;
}

static bool can_run(const struct connection *connection) {
    const struct workspace *workspace = connection->workspace;
    return connection->ending == CONNECTION_OPEN && workspace->call_state != CALL_IN_FLIGHT &&
           !input_is_starved(&workspace->input) && !connection->share.held_back &&
           !output_is_piling_up(connection);
}

static void answer(struct connection *connection, size_t count, enum verdict verdict,
                   struct instant now) {
    count = connection->protocol == PROTOCOL_RESP ? resp_answer(connection, count, verdict, now)
                                                  : native_answer(connection, count, verdict);
    struct job *job = &connection->workspace->job;
    job->done += count;
    if (LIKELY(count)) connection->profile.last_op = job->batch.requests[job->done - 1].op;
    connection->profile.commands += count;
    connection->profile.active_boot_us = now.boot_us;
    connection->front->stats.commands += count;
}

static size_t take_reply(struct connection *connection, struct call *call, struct instant now) {
    if (connection->workspace->reply_was_put_off || settling_put_off_reply(connection, call)) {
        connection->workspace->reply_was_put_off = false;
        return ROUND_WORK;
    }
    connection->tracking.excepts_next = false;
    size_t count = call->batch.count;
    bool cut_short =
        call->verdict == VERDICT_ANSWERED && call->kind == CALL_BATCH && call->answered < count;
    answer(connection, cut_short ? call->answered : count, call->verdict, now);
    return cut_short ? ROUND_WORK : MAX(count, (size_t)LEAST_STEP_WORK);
}

static bool has_notices_to_deliver(const struct connection *connection) {
    return UNLIKELY(!notices_are_empty(&connection->workspace->notices)) &&
           connection->subscribing != SUBSCRIBING_APPLIED;
}

static void deliver_notices(struct connection *connection) {
    if (has_notices_to_deliver(connection)) invalidation_deliver(connection);
}

/* Messages follow the reply of a call that may have published them. */
static bool can_deliver_messages(const struct connection *connection) {
    const struct workspace *workspace = connection->workspace;
    if (LIKELY(!connection->mailbox.bytes) || connection->ending != CONNECTION_OPEN ||
        connection->subscribing == SUBSCRIBING_APPLIED || output_is_piling_up(connection))
        return false;
    return workspace->call_state == CALL_UNUSED || !workspace->call.writes ||
           batch_may_sleep(&workspace->call.batch);
}

/* Leaves the mailbox empty, or else too much unsent for a command to run. */
static void deliver_messages(struct connection *connection) {
    /* A round takes a share of what waits, so that one reader keeps up with many publishers. */
    while (can_deliver_messages(connection))
        mailbox_deliver(connection, MAX(SEPARATE_PART_BYTES, connection->mailbox.bytes / 8));
}

/* Returns the work that the call stood for. */
static size_t answer_call(struct connection *connection, struct instant now) {
    struct call *call = &connection->workspace->call;
    connection->workspace->call_state = CALL_UNUSED;
    deliver_notices(connection);
    size_t work = take_reply(connection, call, now);
    deliver_messages(connection);
    if (UNLIKELY(!notices_are_empty(&call->notices))) {
        invalidation_take_from_call(connection);
        deliver_notices(connection);
    }
    return work;
}

/* Only a reply that goes to the socket as it is, and at once. */
static bool may_borrow(const struct connection *connection) {
    return !connection->unsent_bytes && connection->replying == REPLYING_ON &&
           !is_probing(connection->workspace) && !budget_is_spent(&connection->front->budget);
}

static bool finishes_at_once(struct connection *connection, struct call *call, struct instant now) {
    struct loans *loans = &connection->front->loans;
    loans->enough_bytes = connection->enough_lent_bytes;
    if (may_borrow(connection)) call->reply.loans = loans;
    bool finished = partition_submit(connection->front->partition, call, now);
    if (!finished || LIKELY(loans->count == 0)) reply_end_loans(&call->reply);
    return finished;
}

static size_t submit(struct connection *connection, enum call_kind kind, struct batch part,
                     struct instant now) {
    struct workspace *workspace = connection->workspace;
    struct call *call = &workspace->call;
    call->kind = kind;
    call->batch = part;
    call->caller = (struct slice){connection->profile.caller, connection->profile.caller_length};
    bool in_time = connection->protocol == PROTOCOL_RESP ? resp_prepare(connection, call, now)
                                                         : native_prepare(connection, call, now);
    if (UNLIKELY(connection->output_failed) && !call->writes && !is_probing(workspace)) {
        workspace->job.done += part.count;
        return part.count;
    }
    workspace->call_state = CALL_IN_FLIGHT;
    if (UNLIKELY(!in_time))
        call->verdict = VERDICT_NOT_APPLIED;
    else if (!finishes_at_once(connection, call, now))
        return ROUND_WORK;
    return answer_call(connection, now);
}

static size_t count_for_reader(struct batch part) {
    size_t count = 0;
    while (count < part.count && part.requests[count].op &&
           access_lets_reader(&part.requests[count]))
        count++;
    return count;
}

/* How many commands from the start of `part` can go to the partition as they are. */
static size_t count_for_partition(const struct connection *connection, struct batch part) {
    if (!connection->trusted || connection->queue || only_listens(connection)) return 0;
    if (UNLIKELY(connection->read_only)) return count_for_reader(part);
    size_t count = 0;
    while (count < part.count) {
        const struct request *next = &part.requests[count];
        size_t length =
            LIKELY(next->op) ? 1 : multi_mark_whole(connection, next, part.count - count);
        if (length == 0) break;
        count += length;
    }
    return count;
}

/* Answers commands from the start of `part` until one needs the partition. */
static size_t run_locally(struct connection *connection, struct batch part, struct instant now) {
    struct reply *reply = &connection->workspace->call.reply;
    size_t count = 0;
    connection->workspace->costly_count = 0;
    while (count < part.count && !connection->workspace->costly_count &&
           connection->ending == CONNECTION_OPEN &&
           columns_size(&reply->columns) < UNSENT_PAUSE_BYTES) {
        const struct request *request = &part.requests[count];
        if (count_for_partition(connection, (struct batch){.requests = request, .count = 1})) break;
        enum call_kind kind;
        if (local_run(connection, request, reply, now, &kind)) {
            count++;
            if (UNLIKELY(connection->replying >= REPLYING_SKIP_ASKED)) break;
            continue;
        }
        if (count) answer(connection, count, VERDICT_ANSWERED, now);
        part.requests = request;
        part.count = 1;
        if (kind == CALL_BATCH) part = probe_batch(connection->workspace);
        bool ends_round = connection->workspace->costly_count > 0;
        count += submit(connection, kind, part, now);
        return ends_round ? ROUND_WORK : count;
    }
    answer(connection, count, VERDICT_ANSWERED, now);
    return connection->workspace->costly_count ? ROUND_WORK : count;
}

/* Parts end at the same places whenever a Request is sent, which lets the leader know a retry. */
static size_t run_part(struct connection *connection, struct instant now) {
    struct workspace *workspace = connection->workspace;
    const struct job *job = &workspace->job;
    size_t to_next_cut = MAX_BATCH_REQUESTS - job->done % MAX_BATCH_REQUESTS;
    struct batch part = {
        .cache = slice_of(connection->protocol == PROTOCOL_RESP ? connection->cache : job->cache),
        .requests = job->batch.requests + job->done,
        .count = MIN(job->batch.count - job->done, to_next_cut)};
    workspace->call.reply.form = connection->form;
    if (UNLIKELY(connection->tracking.excepts_next || connection->replying == REPLYING_SKIP))
        part.count = 1;
    size_t count = count_for_partition(connection, part);
    if (count == 0) return run_locally(connection, part, now);
    part.count = count;
    return submit(connection, CALL_BATCH, part, now);
}

static void choose_protocol(struct connection *connection, char first_byte) {
    bool native = (uint8_t)first_byte == FRAME_MAGIC;
    connection->protocol = native ? PROTOCOL_NATIVE : PROTOCOL_RESP;
    connection->form = native ? REPLY_NATIVE : REPLY_RESP2;
    connection->trusted = !native && !connection->front->config.password;
    if (native) lobby_enter(&connection->front->lobby, &connection->stay);
}

static size_t read_job(struct connection *connection, struct instant now) {
    struct workspace *workspace = connection->workspace;
    struct input *input = &workspace->input;
    struct room unparsed = input_unparsed(input);
    workspace->job.done = workspace->job.batch.count = 0;

    size_t wanted_bytes = 1;
    if (unparsed.length) {
        if (connection->protocol == PROTOCOL_UNKNOWN) choose_protocol(connection, *unparsed.bytes);
        wanted_bytes = connection->protocol == PROTOCOL_RESP ? resp_read(connection)
                                                             : native_read(connection, now);
        if (wanted_bytes == 0) return 1;
    }
    input_refill(input, wanted_bytes);
    return LEAST_STEP_WORK;
}

bool connection_run(struct connection *connection, struct instant now) {
    struct workspace *workspace = workspace_of(connection);
    size_t output_before = output_length(workspace), taken_bytes = 0;
    bool was_held_back = connection->share.held_back;
    size_t work = workspace->call_state == CALL_FINISHED ? answer_call(connection, now) : 0;
    deliver_messages(connection);
    if (!output_is_piling_up(connection)) deliver_notices(connection);
    while (work < ROUND_WORK && can_run(connection)) {
        if (UNLIKELY(connection_loans(connection)) && has_job(workspace)) break;
        work += has_job(workspace) ? run_part(connection, now) : read_job(connection, now);
        taken_bytes = MAX(taken_bytes, workspace->input.parsed_bytes);
    }
    /* The client may be dead, and then its call must not sleep on. */
    if (UNLIKELY(connection->input_ended) && workspace->call_state == CALL_IN_FLIGHT &&
        !is_probing(workspace))
        partition_leave(connection->front->partition, &connection->listener);
    connection->offered_bytes = connection->unsent_bytes + output_length(workspace);

    size_t made_bytes = connection->front->loans.bytes + output_length(workspace) - output_before +
                        columns_size(&workspace->call.reply.columns);
    bool has_put_off = connection->share.held_back && !was_held_back;
    return has_put_off || taken_bytes + made_bytes >= HEAVY_RUN_BYTES;
}

bool connection_has_work(const struct connection *connection) {
    return can_run(connection) || can_deliver_messages(connection) ||
           (has_notices_to_deliver(connection) && !output_is_piling_up(connection));
}
