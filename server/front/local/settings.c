/* CONFIG. The settings that can change belong to the cluster: see ops/commands/tuning.c. */
#include <ctype.h>

#include "server/front/local/consulting.h"
#include "server/front/local/info.h"
#include "server/ops/glob.h"
#include "server/ops/monitoring/info_lines.h"
#include "server/ops/table.h"

static bool name_matches(struct slice name, struct slice pattern) {
    char lowered[128];
    if (pattern.length > sizeof lowered) return false;
    /* Most patterns are a whole name, which its first letter tells from nearly all others. */
    if (pattern.length && isalpha((unsigned char)*pattern.bytes) &&
        tolower((unsigned char)*pattern.bytes) != *name.bytes)
        return false;
    for (size_t i = 0; i < pattern.length; i++)
        lowered[i] = (char)tolower((unsigned char)pattern.bytes[i]);
    return glob_match((struct slice){lowered, pattern.length}, name).verdict == GLOB_MATCHES;
}

bool local_name_matches(struct slice name, const struct slice *patterns, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (name_matches(name, patterns[i])) return true;
    return false;
}

static void write_fixed_settings(const struct front_config *config, struct buffer *lines) {
    buffer_append(lines, SLICE("appendonly:no\r\n"
                               "cluster-enabled:no\r\n"
                               "latency-monitor-threshold:0\r\n"
                               "maxmemory-policy:" EVICTION_POLICY "\r\n"
                               "save:\r\n"
                               "timeout:0\r\n"));
    info_put_number(lines, "databases", NUMBERED_CACHES);
    info_put_number(lines, "maxclients", config->max_clients);
    info_put_number(lines, "port", config->port);
    info_put_number(lines, "proto-max-bulk-len", MAX_VALUE_BYTES);
}

static void reply_matches(struct context *context, struct slice figures) {
    struct buffer *all = &context->connection->front->scratch;
    write_fixed_settings(&context->connection->front->config, all);
    figures_append(context, figures, "Settings", all);

    struct reply matches = {.form = context->reply->form};
    size_t count = 0;
    for (struct slice lines = buffer_slice(all); lines.length;) {
        struct slice line = figures_take_line(&lines);
        const char *colon = memchr(line.bytes, ':', line.length);
        if (!colon) continue;
        struct slice name = {line.bytes, (size_t)(colon - line.bytes)};
        if (!local_name_matches(name, context->args, context->arg_count)) continue;
        reply_bytes(&matches, name);
        reply_bytes(&matches, slice_after(line, name.length + 1));
        count++;
    }
    reply_map(context->reply, count);
    columns_append(&context->reply->columns, columns_read(&matches.columns));
    columns_free(&matches.columns);
    buffer_clear(all);
}

void local_config_get(struct context *context) {
    with_figures(context, reply_matches);
}

const struct request *settings_relayed(const struct context *context) {
    struct probe *probe = &context->connection->workspace->probe;
    size_t count = context->arg_count + 2;
    memcpy(probe->words, context->args - 2, count * sizeof *probe->words);
    probe->words[0] = SLICE("zc.config");
    probe->request = (struct request){op_find(probe->words[0]), probe->words, count};
    return &probe->request;
}

void local_config_set(struct context *context) {
    defer_to_probe(context, PROBE_RELAY, SLICE(""));
    settings_relayed(context);
}

void local_config_resetstat(struct context *context) {
    info_reset(context->connection->front);
    local_config_set(context);
}
