#include "server/front/output.h"

struct buffer *connection_output(struct connection *connection) {
    return workspace_of(connection)->output;
}

const struct loans *connection_loans(const struct connection *connection) {
    return connection->front->loans.count ? &connection->front->loans : NULL;
}

void output_take(struct workspace *workspace, struct buffer *bytes) {
    struct buffer *tail = output_tail(workspace);
    if (tail->length && bytes->length >= SEPARATE_PART_BYTES) tail = &workspace->output[1];
    if (tail->length)
        buffer_append(tail, buffer_slice(bytes));
    else
        buffer_swap(tail, bytes);
    buffer_clear(bytes);
}

void connection_end_loans(struct connection *connection, size_t sent_bytes) {
    loans_end(&connection->front->loans, connection->workspace->output, OUTPUT_PARTS, sent_bytes);
    connection->offered_bytes = output_length(connection->workspace);
    connection->enough_lent_bytes =
        MIN(connection->offered_bytes ? sent_bytes : 2 * sent_bytes, ENOUGH_LENT_BYTES);
}

void output_take_reply(struct connection *connection) {
    struct workspace *workspace = connection->workspace;
    if (UNLIKELY(workspace->call.reply.loans))
        loans_shift(workspace->call.reply.loans, output_length(workspace));
    workspace->call.reply.loans = NULL;
    output_take(workspace, &workspace->call.reply.columns.bytes);
}

/* Buffers keep their memory for the next reply, unless that is far off or memory is short. */
static void free_empty_buffers(struct workspace *workspace) {
    struct buffer *reply = &workspace->call.reply.columns.bytes;
    if (workspace->call_state == CALL_UNUSED && reply->length == 0) buffer_free(reply);
    for (size_t i = 0; i < OUTPUT_PARTS; i++)
        if (workspace->output[i].length == 0) buffer_free(&workspace->output[i]);
}

/* A pipeline of large replies then needs one large buffer, and not two that take turns. */
static void reuse_sent_buffer(struct workspace *workspace) {
    struct buffer *reply = &workspace->call.reply.columns.bytes, *sent = &workspace->output[0];
    if (workspace->call_state == CALL_UNUSED && reply->length == 0 && sent->length == 0 &&
        sent->capacity > reply->capacity)
        buffer_swap(reply, sent);
}

static void note_unsent(struct connection *connection, size_t unsent_bytes) {
    size_t taken_bytes =
        connection->offered_bytes - connection->unsent_bytes - output_length(connection->workspace);
    if (taken_bytes || !unsent_bytes) connection->sending_bytes = unsent_bytes ? taken_bytes : 0;
    connection->sending_bytes = MAX(connection->sending_bytes, unsent_bytes); /* sealed loans */
    connection->unsent_bytes = unsent_bytes;
}

void output_settle(struct connection *connection, size_t unsent_bytes) {
    struct workspace *workspace = connection->workspace;
    note_unsent(connection, unsent_bytes);
    if (UNLIKELY(unsent_bytes || budget_is_spent(&connection->front->budget)))
        free_empty_buffers(workspace);
    else if (UNLIKELY(has_job(workspace)))
        reuse_sent_buffer(workspace);
}
