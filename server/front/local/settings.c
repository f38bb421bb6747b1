/* CONFIG. The settings that can change belong to the cluster, and ops/commands/tuning.c has them.
 */
#include <ctype.h>
#include <inttypes.h>

#include "server/front/local/consulting.h"
#include "server/front/local/info.h"
#include "server/ops/glob.h"
#include "server/ops/table.h"

bool local_name_matches(struct slice name, const struct slice *patterns, size_t count) {
    for (size_t i = 0; i < count; i++) {
        char lowered[128];
        size_t length = patterns[i].length;
        if (length > sizeof lowered) continue;
        for (size_t k = 0; k < length; k++)
            lowered[k] = (char)tolower((unsigned char)patterns[i].bytes[k]);
        if (glob_match((struct slice){lowered, length}, name).verdict == GLOB_MATCHES) return true;
    }
    return false;
}

static void write_fixed_settings(const struct front_config *config, struct buffer *lines) {
    buffer_printf(lines,
                  "appendonly:no\r\n"
                  "cluster-enabled:no\r\n"
                  "databases:%d\r\n"
                  "latency-monitor-threshold:0\r\n"
                  "maxclients:%zu\r\n"
                  "maxmemory-policy:" EVICTION_POLICY "\r\n"
                  "port:%u\r\n"
                  "proto-max-bulk-len:%zu\r\n"
                  "save:\r\n"
                  "timeout:0\r\n",
                  NUMBERED_CACHES, config->max_clients, config->port, MAX_VALUE_BYTES);
}

static void reply_matches(struct context *context, struct slice figures) {
    struct buffer all = {0};
    write_fixed_settings(&context->connection->front->config, &all);
    buffer_append(&all, figures_section(figures, "Settings"));

    struct reply matches = {.form = context->reply->form};
    size_t count = 0;
    for (struct slice lines = buffer_slice(&all); lines.length;) {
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
    buffer_free(&all);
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
