/* What a Redis client gets without asking, as Valkey writes it. */
#include <stdlib.h>

#include "server/front/connection.h"
#include "server/front/output.h"

/* Longer runs of keys under prefixes go as several messages, which bounds each sort. */
enum { MAX_SORTED_KEYS = 1024 };

struct change {
    uint64_t prefix; /* as in struct notices */
    struct slice key;
};

void resp_push(struct reply *reply, struct slice kind, size_t following_count) {
    size_t start = reply->columns.bytes.length;
    reply_array(reply, 1 + following_count);
    if (reply->form == REPLY_RESP3) reply->columns.bytes.bytes[start] = '>';
    reply_bytes(reply, kind);
}

/* The keys follow. */
static void start_invalidation(struct reply *reply) {
    if (reply->form == REPLY_RESP3) {
        resp_push(reply, SLICE("invalidate"), 1);
    } else {
        resp_push(reply, SLICE("message"), 2);
        reply_bytes(reply, SLICE("__redis__:invalidate"));
    }
}

static void write_message(struct reply *reply, const struct change *changes, size_t count) {
    start_invalidation(reply);
    reply_array(reply, count);
    for (size_t i = 0; i < count; i++) reply_bytes(reply, changes[i].key);
}

static int compare_changes(const void *first, const void *second) {
    const struct change *a = first, *b = second;
    if (a->prefix != b->prefix) return a->prefix < b->prefix ? -1 : 1;
    return slice_compare(a->key, b->key);
}

/* One message for each prefix, with each key once. */
static void write_by_prefix(struct reply *reply, struct change *changes, size_t count) {
    qsort(changes, count, sizeof *changes, compare_changes);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++) {
        if (distinct == 0 || compare_changes(&changes[distinct - 1], &changes[i]) != 0)
            changes[distinct++] = changes[i];
        if (i + 1 < count && changes[i + 1].prefix == changes[i].prefix) continue;
        write_message(reply, changes, distinct);
        distinct = 0;
    }
}

static void write_keys(struct reply *reply, struct columns_reader keys) {
    struct change under_prefixes[MAX_SORTED_KEYS];
    while (keys.number_count) {
        size_t count = 0;
        while (keys.number_count && count < MAX_SORTED_KEYS) {
            struct change change = {.prefix = columns_take_number(&keys)};
            change.key = columns_take_bytes(&keys);
            if (change.prefix)
                under_prefixes[count++] = change;
            else
                write_message(reply, &change, 1);
        }
        write_by_prefix(reply, under_prefixes, count);
    }
}

void resp_invalidate(struct connection *connection, const struct notices *notices) {
    struct buffer *output = output_tail(connection->workspace);
    struct reply reply = {.form = connection->form, .columns.bytes = *output};
    if (reply.form != REPLY_RESP3 && !only_listens(connection)) return;
    if (notices->all) {
        start_invalidation(&reply);
        reply_nil(&reply);
    } else {
        write_keys(&reply, columns_read(&notices->keys));
    }
    *output = reply.columns.bytes;
}

void resp_report_broken_redirect(struct connection *connection) {
    struct buffer *output = output_tail(connection->workspace);
    struct reply reply = {.form = connection->form, .columns.bytes = *output};
    if (reply.form != REPLY_RESP3) return;
    resp_push(&reply, SLICE("tracking-redir-broken"), 1);
    reply_integer(&reply, (int64_t)connection->tracking.redirect_id);
    *output = reply.columns.bytes;
}
