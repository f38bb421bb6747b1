#include "server/front/local/consulting.h"

#include "server/ops/table.h"

void with_figures(struct context *context, figures_reader *read) {
    static const struct slice word = {"zc.figures", sizeof "zc.figures" - 1};
    struct connection *connection = context->connection;
    struct route route = partition_route(connection->front->partition);
    if (route.leads || connection->workspace->finishes_exec || !*route.leader_address ||
        connection->protocol != PROTOCOL_RESP) {
        read(context, SLICE(""));
        return;
    }
    defer_to_probe(context, PROBE_FIGURES, SLICE(""));
    struct probe *probe = &connection->workspace->probe;
    probe->request = (struct request){op_find(word), &word, 1};
    probe->read = read;
    probe->args = context->args;
    probe->arg_count = context->arg_count;
}

void consulting_finish(struct connection *connection, struct instant now) {
    const struct probe *probe = &connection->workspace->probe;
    struct reply *reply = &connection->workspace->call.reply;
    struct columns answer = reply->columns;
    reply->columns = (struct columns){0};
    struct context context = {.connection = connection,
                              .reply = reply,
                              .now = now,
                              .args = probe->args,
                              .arg_count = probe->arg_count};
    struct slice bulk = buffer_slice(&answer.bytes);
    bool has_figures = slice_starts_with(figures_take_line(&bulk), SLICE("$")) && bulk.length >= 2;
    probe->read(&context, has_figures ? (struct slice){bulk.bytes, bulk.length - 2} : SLICE(""));
    columns_free(&answer);
}

struct slice figures_take_line(struct slice *lines) {
    const char *end = lines->length ? memchr(lines->bytes, '\r', lines->length) : NULL;
    struct slice line = {lines->bytes, end ? (size_t)(end - lines->bytes) : lines->length};
    *lines = slice_after(*lines, MIN(line.length + 2, lines->length));
    return line;
}

static struct slice section_of(struct slice figures, const char *title) {
    while (figures.length) {
        struct slice line = figures_take_line(&figures);
        if (slice_starts_with(line, SLICE("# ")) && slice_is_word(slice_after(line, 2), title))
            break;
    }
    struct slice rest = figures;
    while (rest.length && !slice_starts_with(rest, SLICE("# "))) figures_take_line(&rest);
    return (struct slice){figures.bytes, figures.length - rest.length};
}

void figures_append(const struct context *context, struct slice figures, const char *title,
                    struct buffer *text) {
    if (figures.length)
        buffer_append(text, section_of(figures, title));
    else
        partition_write_figures(context->connection->front->partition, title, text);
}
