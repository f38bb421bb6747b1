#include "server/front/local/info.h"

#include <limits.h>

#include "server/front/local/consulting.h"
#include "server/front/local/local.h"
#include "server/ops/monitoring/info_lines.h"

struct report {
    const struct front *front;
    struct process_usage usage;
    uint64_t uptime_s;
    struct buffer text;
};

static void put_text(struct report *report, const char *name, const char *text) {
    info_put_text(&report->text, name, slice_of(text));
}

static void put_number(struct report *report, const char *name, uint64_t number) {
    info_put_number(&report->text, name, number);
}

static void put_size(struct report *report, const char *name, uint64_t bytes) {
    put_number(report, name, bytes);
    buffer_printf(&report->text, "%s_human:%.2fM\r\n", name, (double)bytes / MIB);
}

static void report_server(struct report *report) {
    put_text(report, "redis_version", REDIS_VERSION);
    put_text(report, "zcache_version", ZCACHE_VERSION);
    put_text(report, "redis_mode", "standalone");
    put_number(report, "arch_bits", sizeof(void *) * CHAR_BIT);
    put_number(report, "process_id", (uint64_t)report->front->config.process_id);
    put_number(report, "tcp_port", report->front->config.port);
    put_number(report, "uptime_in_seconds", report->uptime_s);
    put_number(report, "uptime_in_days", report->uptime_s / (24 * 60 * 60));
}

static void report_clients(struct report *report) {
    put_number(report, "connected_clients", report->front->stats.open_connections);
    put_number(report, "maxclients", report->front->config.max_clients);
}

static void report_memory(struct report *report) {
    put_size(report, "used_memory",
             dataset_stats(partition_dataset(report->front->partition)).used_bytes);
    put_size(report, "used_memory_rss", report->usage.resident_bytes);
    put_text(report, "maxmemory_policy", EVICTION_POLICY);
}

static void report_persistence(struct report *report) {
    put_number(report, "loading", 0);
    put_number(report, "aof_enabled", 0);
}

static void report_stats(struct report *report) {
    const struct front_stats *stats = &report->front->stats;
    put_number(report, "total_connections_received",
               stats->accepted_connections - stats->accepted_at_reset);
    put_number(report, "total_commands_processed", stats->commands);
    put_number(report, "rejected_connections", stats->rejected_connections);
}

/* Every node takes writes, and some clients send them only to a "master". */
static void report_replication(struct report *report) {
    put_text(report, "role", "master");
    put_number(report, "connected_slaves", 0);
    put_number(report, "master_repl_offset",
               partition_route(report->front->partition).position.index);
}

static void report_cpu(struct report *report) {
    buffer_printf(&report->text, "used_cpu_sys:%.6f\r\nused_cpu_user:%.6f\r\n",
                  (double)report->usage.system_us / 1e6, (double)report->usage.user_us / 1e6);
}

static void report_commands(struct report *report) {
    for (size_t i = 0; local_at(i); i++)
        if (!(local_at(i)->flags & LEADER_COUNTS))
            command_count_write(&report->front->local_counts[i], local_at(i)->name,
                                local_at(i)->subcommand, &report->text);
}

static void report_cluster(struct report *report) {
    put_number(report, "cluster_enabled", 0);
}

static void report_zcache(struct report *report) {
    const struct front_config *config = &report->front->config;
    struct route route = partition_route(report->front->partition);
    put_text(report, "zcache_cluster", config->cluster);
    put_text(report, "zcache_node_id", config->node_id ? config->node_id : "");
    put_number(report, "zcache_leads", route.leads);
    put_text(report, "zcache_leader_address", route.leader_address);
    put_number(report, "zcache_epoch", route.epoch);
    put_number(report, "zcache_nodes_in_sync", route.member_count);
    put_number(report, "zcache_log_index", route.position.index);
    put_number(report, "zcache_max_entries",
               dataset_default_settings(partition_dataset(report->front->partition)).max_entries);
}

/* Each has this node's lines, and then the leader's. */
static const struct section {
    const char *title;
    void (*write)(struct report *report); /* or NULL */
    bool is_extra;                        /* not among the default ones */
} all_sections[] = {
    {"Server", .write = report_server},
    {"Clients", .write = report_clients},
    {"Memory", .write = report_memory},
    {"Persistence", .write = report_persistence},
    {"Stats", .write = report_stats},
    {"Replication", .write = report_replication},
    {"CPU", .write = report_cpu},
    {"Commandstats", .write = report_commands, .is_extra = true},
    {"Cluster", .write = report_cluster},
    {"Zcache", .write = report_zcache},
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

static void reply_report(struct context *context, struct slice figures) {
    const struct front *front = context->connection->front;
    struct report report = {.front = front,
                            .uptime_s =
                                (context->now.boot_us - front->stats.started_boot_us) / 1000000};
    if (front->config.usage) report.usage = front->config.usage();
    for (size_t i = 0; i < COUNT_OF(all_sections); i++) {
        const struct section *section = &all_sections[i];
        if (!is_wanted(section, context->args, context->arg_count)) continue;
        buffer_printf(&report.text, "%s# %s\r\n", report.text.length ? "\r\n" : "", section->title);
        if (section->write) section->write(&report);
        buffer_append(&report.text, figures_section(figures, section->title));
    }
    reply_text(context->reply, buffer_slice(&report.text));
    buffer_free(&report.text);
}

void local_info(struct context *context) {
    with_figures(context, reply_report);
}

void info_reset(struct front *front) {
    front->stats.accepted_at_reset = front->stats.accepted_connections;
    front->stats.rejected_connections = front->stats.commands = 0;
    memset(front->local_counts, 0, local_row_count() * sizeof *front->local_counts);
}
