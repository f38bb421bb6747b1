#include "server/front/local/info.h"

#include <limits.h>

#include "server/front/local/consulting.h"
#include "server/front/local/local.h"
#include "server/ops/monitoring/info_lines.h"

struct info_text {
    const struct front *front;
    uint64_t uptime_s;
    struct buffer text;
};

static void put_text(struct info_text *info, const char *name, const char *text) {
    info_put_text(&info->text, name, slice_of(text));
}

static void put_number(struct info_text *info, const char *name, uint64_t number) {
    info_put_number(&info->text, name, number);
}

static struct process_usage usage_of(const struct front *front) {
    return front->config.usage ? front->config.usage() : (struct process_usage){0};
}

static void write_server(struct info_text *info) {
    put_text(info, "redis_version", REDIS_VERSION);
    put_text(info, "zcache_version", ZCACHE_VERSION);
    put_text(info, "redis_mode", "standalone");
    put_number(info, "arch_bits", sizeof(void *) * CHAR_BIT);
    put_number(info, "process_id", (uint64_t)info->front->config.process_id);
    put_number(info, "tcp_port", info->front->config.port);
    put_number(info, "uptime_in_seconds", info->uptime_s);
    put_number(info, "uptime_in_days", info->uptime_s / (24 * 60 * 60));
}

static void write_clients(struct info_text *info) {
    put_number(info, "connected_clients", info->front->stats.open_connections);
    put_number(info, "maxclients", info->front->config.max_clients);
}

static void write_memory(struct info_text *info) {
    info_put_size(&info->text, "used_memory",
                  dataset_stats(partition_dataset(info->front->partition)).used_bytes);
    info_put_size(&info->text, "used_memory_rss", usage_of(info->front).resident_bytes);
    put_text(info, "maxmemory_policy", EVICTION_POLICY);
}

static void write_persistence(struct info_text *info) {
    put_number(info, "loading", 0);
    put_number(info, "aof_enabled", 0);
}

static void write_stats(struct info_text *info) {
    const struct front_stats *stats = &info->front->stats;
    put_number(info, "total_connections_received",
               stats->accepted_connections - stats->accepted_at_reset);
    put_number(info, "total_commands_processed", stats->commands);
    put_number(info, "rejected_connections", stats->rejected_connections);
}

/* Every node takes writes, and some clients send them only to a "master". */
static void write_replication(struct info_text *info) {
    put_text(info, "role", "master");
    put_number(info, "connected_slaves", 0);
    put_number(info, "master_repl_offset", partition_route(info->front->partition).position.index);
}

static void write_cpu(struct info_text *info) {
    struct process_usage usage = usage_of(info->front);
    info_put_seconds(&info->text, "used_cpu_sys", usage.system_us);
    info_put_seconds(&info->text, "used_cpu_user", usage.user_us);
}

static void write_commands(struct info_text *info) {
    for (size_t i = 0; local_at(i); i++)
        if (!(local_at(i)->flags & LEADER_COUNTS))
            command_count_write(&info->front->local_counts[i], local_at(i)->full_name, &info->text);
}

static void write_cluster(struct info_text *info) {
    put_number(info, "cluster_enabled", 0);
}

static void write_zcache(struct info_text *info) {
    const struct front_config *config = &info->front->config;
    struct route route = partition_route(info->front->partition);
    put_text(info, "zcache_cluster", config->cluster);
    put_text(info, "zcache_node_id", config->node_id ? config->node_id : "");
    put_number(info, "zcache_leads", route.leads);
    put_text(info, "zcache_leader_address", route.leader_address);
    put_number(info, "zcache_epoch", route.epoch);
    put_number(info, "zcache_nodes_in_sync", route.member_count);
    put_number(info, "zcache_log_index", route.position.index);
    put_number(info, "zcache_max_entries",
               dataset_default_settings(partition_dataset(info->front->partition)).max_entries);
}

/* Each has this node's lines, and then the leader's. */
static const struct section {
    const char *title;
    void (*write)(struct info_text *info); /* or NULL */
    bool is_extra;                         /* not among the default ones */
} all_sections[] = {
    {"Server", .write = write_server},
    {"Clients", .write = write_clients},
    {"Memory", .write = write_memory},
    {"Persistence", .write = write_persistence},
    {"Stats", .write = write_stats},
    {"Replication", .write = write_replication},
    {"CPU", .write = write_cpu},
    {"Commandstats", .write = write_commands, .is_extra = true},
    {"Cluster", .write = write_cluster},
    {"Zcache", .write = write_zcache},
    {"Keyspace", .write = NULL},
};

static bool is_wanted(const struct section *section, const struct slice *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (slice_is_word(names[i], section->title) || slice_is_word(names[i], "all") ||
            slice_is_word(names[i], "everything") ||
            (slice_is_word(names[i], "default") && !section->is_extra))
            return true;
    return count == 0 && !section->is_extra;
}

static void reply_info(struct context *context, struct slice figures) {
    const struct front *front = context->connection->front;
    struct info_text info = {.front = front,
                             .uptime_s =
                                 (context->now.boot_us - front->stats.started_boot_us) / 1000000};
    for (size_t i = 0; i < COUNT_OF(all_sections); i++) {
        const struct section *section = &all_sections[i];
        if (!is_wanted(section, context->args, context->arg_count)) continue;
        if (info.text.length) buffer_append(&info.text, SLICE("\r\n"));
        info_put_title(&info.text, section->title);
        if (section->write) section->write(&info);
        figures_append(context, figures, section->title, &info.text);
    }
    reply_text(context->reply, buffer_slice(&info.text));
    buffer_free(&info.text);
}

void local_info(struct context *context) {
    with_figures(context, reply_info);
}

void info_reset(struct front *front) {
    front->stats.accepted_at_reset = front->stats.accepted_connections;
    front->stats.rejected_connections = front->stats.commands = 0;
    memset(front->local_counts, 0, local_row_count() * sizeof *front->local_counts);
}
