#include "server/front/settling.h"

#include "server/front/output.h"
#include "server/front/resp/multi.h"

/* Input that may wait behind a call. */
#define READ_AHEAD_BYTES MIB

/* Behind unread replies, as many clients send a whole pipeline before they read. */
#define MAX_SPOOL_BYTES (128 * MIB)

static bool wants_input(const struct connection *connection) {
    size_t spooled_bytes = connection->workspace->input.spooled_bytes;
    if (connection->input_ended || connection->share.held_back) return false;
    /* What comes after the last command is discarded, lest a client never get to read why. */
    if (spooled_bytes == 0 || connection->ending != CONNECTION_OPEN) return true;
    if (!connection->trusted) return false;
    if (spooled_bytes < READ_AHEAD_BYTES) return true;
    return connection->unsent_bytes &&
           spooled_bytes < MIN(MAX_SPOOL_BYTES, connection->front->budget.affordable_bytes);
}

/* The parsed commands, and the buffer that is kept for the replies still to come. */
static size_t working_bytes(const struct workspace *workspace) {
    if (!workspace->input.parsed_bytes) return 0;
    size_t kept_bytes = has_job(workspace) ? workspace->call.reply.columns.bytes.capacity : 0;
    return workspace->commands.args.length + workspace->commands.requests.length +
           MIN(kept_bytes, UNSENT_PAUSE_BYTES);
}

static size_t held_bytes(const struct connection *connection) {
    const struct workspace *workspace = connection->workspace;
    const struct input *input = &workspace->input;
    return input->window.length + input->spooled_bytes + working_bytes(workspace) +
           multi_held_bytes(connection) + columns_size(&workspace->call.reply.columns) +
           output_length(workspace) + connection->sending_bytes +
           columns_size(&workspace->notices.keys);
}

/* Nothing tells the size of a reply beforehand. But reads that nobody has seen can run again. */
static bool must_put_off(struct connection *connection, const struct call *call) {
    struct budget *budget = &connection->front->budget;
    return UNLIKELY(budget_is_spent(budget)) && !call->writes &&
           columns_size(&call->reply.columns) >= LARGE_SHARE_BYTES &&
           !budget_admit(budget, &connection->share);
}

bool settling_put_off_reply(struct connection *connection, struct call *call) {
    if (LIKELY(!must_put_off(connection, call))) return false;
    columns_free(&call->reply.columns);
    call->reply.columns = (struct columns){0};
    return true;
}

void settling_weigh_reply(struct connection *connection) {
    struct workspace *workspace = connection->workspace;
    if (LIKELY(columns_size(&workspace->call.reply.columns) < LARGE_SHARE_BYTES)) return;
    workspace->reply_was_put_off = settling_put_off_reply(connection, &workspace->call);
    budget_charge(&connection->front->budget, &connection->share, held_bytes(connection));
}

/* Of a command or a transaction whose rest we wait for. */
static size_t unfinished_bytes(const struct connection *connection) {
    const struct input *input = &connection->workspace->input;
    return input_is_starved(input) ? input->window.length + multi_held_bytes(connection) : 0;
}

/* Only a client that has just sent more is held back: one that stopped must be seen to stall. */
static void account(struct connection *connection) {
    struct budget *budget = &connection->front->budget;
    struct share *share = &connection->share;
    const struct workspace *workspace = connection->workspace;
    size_t bytes = held_bytes(connection);
    if (bytes != share->bytes) budget_charge(budget, share, bytes);
    if (LIKELY(bytes < LARGE_SHARE_BYTES)) {
        if (UNLIKELY(budget->favoured == share) && workspace->call_state == CALL_UNUSED)
            budget->favoured = NULL;
    } else if (connection->input_came && connection->ending == CONNECTION_OPEN &&
               (unfinished_bytes(connection) || workspace->input.spooled_bytes)) {
        budget_admit(budget, share);
    }
}

/* Runs the deadline while we wait for the client to do its part. Once it has passed, says why. */
static const char *check_stall(struct connection *connection, size_t waiting_bytes,
                               struct instant now) {
    struct share *share = &connection->share;
    if (UNLIKELY(stay_goes_on(&connection->stay)) && lobby_is_overstayed(&connection->stay, now))
        return "it has not given the password or finished its handshake in 10s";
    bool partial = unfinished_bytes(connection) >= LARGE_SHARE_BYTES && !share->held_back;
    if (!waiting_bytes && !partial) {
        share->stalled_since_boot_us = 0;
        return NULL;
    }
    if (!share->stalled_since_boot_us || waiting_bytes < connection->offered_bytes ||
        (partial && connection->input_came))
        share->stalled_since_boot_us = now.boot_us;

    if (share->bytes >= LARGE_SHARE_BYTES &&
        budget_victim(&connection->front->budget, now) == share)
        return "the clients' buffers are full, and it holds the most of those that have stalled";
    if (share->bytes < LARGE_SHARE_BYTES && connection->unsent_bytes &&
        budget_is_far_past(&connection->front->budget, connection->front->budget.affordable_bytes))
        return "it takes no more replies, and there is no memory left to keep them";
    if (now.boot_us < share->stalled_since_boot_us + CLIENT_STALL_US) return NULL;
    return waiting_bytes ? "it has read none of its replies for 30s"
                         : "it has sent no more of a large command or transaction for 30s";
}

struct connection_needs connection_settle(struct connection *connection, size_t unsent_bytes,
                                          struct instant now) {
    struct workspace *workspace = workspace_of(connection);
    output_settle(connection, unsent_bytes);
    account(connection);
    size_t waiting_bytes = unsent_bytes + output_length(workspace);
    if (UNLIKELY(connection->killed) && waiting_bytes)
        return (struct connection_needs){.fate = CONNECTION_DROPPED};
    const char *stall = check_stall(connection, waiting_bytes, now);
    if (UNLIKELY(connection->mailbox.failure)) stall = connection->mailbox.failure;
    if (stall) return (struct connection_needs){.fate = CONNECTION_DROPPED, .complaint = stall};
    connection->input_came = false;

    bool starved = input_is_starved(&workspace->input);
    if (starved && connection->input_ended && !connection->mailbox.bytes &&
        connection->ending == CONNECTION_OPEN)
        connection->ending = CONNECTION_FINISHED;
    if (connection->ending != CONNECTION_OPEN && waiting_bytes == 0)
        return (struct connection_needs){.fate = connection->ending,
                                         .complaint = connection->complaint,
                                         .is_stranger = stay_goes_on(&connection->stay)};

    struct connection_needs needs = {.input = wants_input(connection),
                                     .round_now = connection_has_work(connection),
                                     .round_soon = connection->share.stalled_since_boot_us ||
                                                   stay_goes_on(&connection->stay)};
    if (starved && workspace->input.window.length == 0 && output_length(workspace) == 0 &&
        notices_are_empty(&workspace->notices))
        workspace_give_back(connection);
    return needs;
}
