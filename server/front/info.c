#include "server/front/info.h"

#include <inttypes.h>
#include <limits.h>

#include "server/front/local.h"

struct report {
    const struct front *front;
    struct dataset_stats data;
    uint64_t uptime_s;
    struct buffer text;
};

static void put_text(struct report *report, const char *name, const char *text) {
    buffer_printf(&report->text, "%s:%s\r\n", name, text);
}

static void put_number(struct report *report, const char *name, uint64_t number) {
    buffer_printf(&report->text, "%s:%" PRIu64 "\r\n", name, number);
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
    put_number(report, "blocked_clients", 0);
}

static void report_memory(struct report *report) {
    put_size(report, "used_memory", report->data.used_bytes);
    put_size(report, "maxmemory", report->front->config.max_memory);
    put_text(report, "maxmemory_policy", EVICTION_POLICY);
}

static void report_persistence(struct report *report) {
    put_number(report, "loading", 0);
    put_number(report, "aof_enabled", 0);
}

static void report_stats(struct report *report) {
    const struct front_stats *stats = &report->front->stats;
    put_number(report, "total_connections_received", stats->accepted_connections);
    put_number(report, "total_commands_processed", stats->commands);
    put_number(report, "rejected_connections", stats->rejected_connections);
    put_number(report, "expired_keys", report->data.expiries);
    put_number(report, "evicted_keys", report->data.evictions);
    put_number(report, "keyspace_hits", report->data.hits);
    put_number(report, "keyspace_misses", report->data.misses);
}

/* Every node takes writes, and some clients send them only to a "master". */
static void report_replication(struct report *report) {
    put_text(report, "role", "master");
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

/* Tools need avg_ttl to parse the line. As in Redis, 0 means that there is no estimate. */
static void report_cache(struct report *report, const char *label, struct cache_view cache) {
    if (cache.entries == 0) return;
    buffer_append(&report->text, slice_of(cache.is_numbered ? "db" : "cache_"));
    /* Clients split the line at its first colon. */
    for (; *label; label++)
        buffer_append(&report->text, (struct slice){*label == ':' ? "_" : label, 1});
    buffer_printf(&report->text, ":keys=%" PRIu64 ",expires=%" PRIu64 ",avg_ttl=0\r\n",
                  cache.entries, cache.expiring_entries);
}

static void report_keyspace(struct report *report) {
    const struct dataset *dataset = partition_dataset(report->front->partition);
    report_cache(report, "0", dataset_cache_by_id(dataset, DEFAULT_KEYSPACE));
    for (size_t i = 0; i < dataset_cache_count(dataset); i++) {
        struct cache_view cache = dataset_cache_at(dataset, i);
        if (cache.id != DEFAULT_KEYSPACE) report_cache(report, cache.name, cache);
    }
}

static const struct section {
    const char *title;
    void (*write)(struct report *report);
} all_sections[] = {
    {"Server", report_server},     {"Clients", report_clients},
    {"Memory", report_memory},     {"Persistence", report_persistence},
    {"Stats", report_stats},       {"Replication", report_replication},
    {"Cluster", report_cluster},   {"Zcache", report_zcache},
    {"Keyspace", report_keyspace},
};

static bool is_wanted(const char *title, const struct slice *names, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (slice_is_word(names[i], title) || slice_is_word(names[i], "all") ||
            slice_is_word(names[i], "default") || slice_is_word(names[i], "everything"))
            return true;
    return count == 0;
}

void info_report(const struct front *front, const struct slice *sections, size_t section_count,
                 struct instant now, struct reply *reply) {
    struct report report = {.front = front,
                            .data = dataset_stats(partition_dataset(front->partition)),
                            .uptime_s = (now.boot_us - front->stats.started_boot_us) / 1000000};
    for (size_t i = 0; i < COUNT_OF(all_sections); i++) {
        const struct section *section = &all_sections[i];
        if (!is_wanted(section->title, sections, section_count)) continue;
        buffer_printf(&report.text, "%s# %s\r\n", report.text.length ? "\r\n" : "", section->title);
        section->write(&report);
    }
    reply_text(reply, buffer_slice(&report.text));
    buffer_free(&report.text);
}
