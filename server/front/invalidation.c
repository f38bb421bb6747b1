#include "server/front/invalidation.h"

static void leave_with(struct connection *connection, const struct notices *notices) {
    struct connection *reader = connection->redirect.target;
    if (!reader) reader = connection;
    if (reader->closed || notices_are_empty(notices)) return;
    notices_merge(&workspace_of(reader)->notices, notices->all, columns_read(&notices->keys));
    if (list_is_empty(&reader->in_notified))
        list_append(&reader->front->notified, &reader->in_notified);
}

void invalidation_hear(struct listener *listener, const struct notices *notices) {
    struct connection *connection = CONTAINER_OF(listener, struct connection, listener);
    struct workspace *workspace = connection->workspace;
    if (workspace && workspace->call_state != CALL_UNUSED && workspace->call.passage.finished)
        notices_merge(&workspace->call.notices, notices->all, columns_read(&notices->keys));
    else
        leave_with(connection, notices);
}

static void write_notices(struct connection *connection, const struct notices *notices) {
    if (connection->protocol == PROTOCOL_NATIVE) {
        native_invalidate(connection, notices, false);
    } else if (connection->tracking.redirect_id && !connection->redirect.target) {
        connection->tracking.redirect_broken = true;
        resp_report_broken_redirect(connection);
        /* Others may redirect to this one, and some of the notices may be theirs. */
        if (!list_is_empty(&connection->redirect.sources)) resp_invalidate(connection, notices);
    } else {
        resp_invalidate(connection, notices);
    }
}

void invalidation_deliver(struct connection *connection) {
    struct notices *notices = &connection->workspace->notices;
    if (connection->ending == CONNECTION_OPEN && connection->trusted)
        write_notices(connection, notices);
    notices_clear(notices);
}

void invalidation_take_from_call(struct connection *connection) {
    struct notices *notices = &connection->workspace->call.notices;
    leave_with(connection, notices);
    notices_clear(notices);
}

void invalidation_redirect(struct connection *source, struct connection *target) {
    list_remove(&source->redirect.in_sources);
    source->redirect.target = target;
    if (target) list_append(&target->redirect.sources, &source->redirect.in_sources);
}

void invalidation_end(struct connection *connection) {
    leave_with(connection, &(struct notices){.all = true});
    invalidation_redirect(connection, NULL);
    LIST_EACH (source, &connection->redirect.sources, struct connection, redirect.in_sources)
        invalidation_redirect(source, NULL);
    list_remove(&connection->in_notified);
}
