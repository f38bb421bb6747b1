#include "server/front/resp/probe.h"

#include "server/front/resp/multi.h"
#include "server/ops/table.h"

struct batch probe_batch(struct workspace *workspace) {
    static const struct slice word = {"dbsize", sizeof "dbsize" - 1};
    struct probe *probe = &workspace->probe;
    const struct buffer *errand = &workspace->errand.commands.requests;
    if (probe->purpose == PROBE_WATCH || probe->purpose == PROBE_EXEC)
        return (struct batch){probe->cache, (const struct request *)errand->bytes,
                              errand->length / sizeof(struct request)};
    if (!probe->request.op) probe->request = (struct request){op_find(word), &word, 1};
    /* A name that is too long stays so, without making the call large. */
    probe->cache.length = MIN(probe->cache.length, MAX_NAME_BYTES + 1);
    return (struct batch){.cache = probe->cache, .requests = &probe->request, .count = 1};
}

/* An error is SELECT's answer as it stands. */
static void finish_select(struct connection *connection, struct call *call) {
    if (!slice_starts_with(buffer_slice(&call->reply.columns.bytes), SLICE(":"))) return;
    resp_select(connection, call->batch.cache);
    columns_clear(&call->reply.columns);
    reply_ok(&call->reply);
}

void probe_finish(struct connection *connection, struct instant now) {
    struct call *call = &connection->workspace->call;
    call->batch.requests = NULL;
    switch (connection->workspace->probe.purpose) {
    case PROBE_SELECT:
        finish_select(connection, call);
        break;
    case PROBE_TRACKING: /* it is on even if no leader answered: the next starts with a flush */
        columns_clear(&call->reply.columns);
        reply_ok(&call->reply);
        break;
    case PROBE_WATCH:
        multi_finish_watch(connection);
        break;
    case PROBE_EXEC:
        multi_finish_exec(connection, now);
        break;
    case PROBE_MESSAGES:
        columns_clear(&call->reply.columns);
        connection->subscribing = SUBSCRIBING_CAUGHT_UP;
        break;
    case PROBE_SUBSCRIPTIONS:
        columns_clear(&call->reply.columns);
        connection->subscribing = SUBSCRIBING_NONE;
        break;
    case PROBE_FIGURES:
        consulting_finish(connection, now);
        break;
    case PROBE_RELAY:
        break;
    }
}
