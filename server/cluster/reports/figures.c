#include "server/cluster/reports/figures.h"

#include <inttypes.h>

#include "server/cluster/node.h"
#include "server/cluster/reports/stats.h"
#include "server/data/keyspace.h"
#include "server/ops/commands/tuning.h"
#include "server/ops/monitoring/info_lines.h"

static uint64_t most_memory(const struct partition *node) {
    return node->role == ROLE_LEADER ? node->leader.memory_limit : node->config.max_memory;
}

static uint64_t flagged_script_timeout_us(const struct partition *node) {
    uint64_t timeout_us = node->config.script_timeout_us;
    return timeout_us ? timeout_us : UNTUNED_SCRIPT_TIMEOUT_US;
}

/* A longer script would look like a failed leader. */
static uint64_t most_script_timeout_us(const struct partition *node) {
    return MAX(flagged_script_timeout_us(node), node->config.failure_timeout_us / 4);
}

uint64_t figures_memory_limit(const struct partition *node) {
    uint64_t tuned = (uint64_t)node->dataset->tunables.of[TUNABLE_MAX_MEMORY];
    return UNLIKELY(tuned) ? MIN(tuned, most_memory(node)) : most_memory(node);
}

uint64_t figures_script_timeout_us(const struct partition *node) {
    uint64_t tuned_ms = (uint64_t)node->dataset->tunables.of[TUNABLE_SCRIPT_TIMEOUT_MS];
    return UNLIKELY(tuned_ms) ? MIN(tuned_ms * MS_US, most_script_timeout_us(node))
                              : flagged_script_timeout_us(node);
}

static void write_settings(const struct partition *node, struct buffer *text) {
    struct tunables holding = node->dataset->tunables;
    holding.of[TUNABLE_MAX_MEMORY] = (int64_t)figures_memory_limit(node);
    holding.of[TUNABLE_SCRIPT_TIMEOUT_MS] = (int64_t)(figures_script_timeout_us(node) / MS_US);
    buffer_printf(text, "# Settings\r\n");
    const struct tunable_name *name;
    for (size_t i = 0; (name = tunable_name_at(i)); i++)
        buffer_printf(text, "%s:%" PRId64 "\r\n", name->name, holding.of[name->tunable]);

    uint64_t limit = figures_memory_limit(node);
    buffer_printf(text, "# Memory\r\nmaxmemory:%" PRIu64 "\r\nmaxmemory_human:%.2fM\r\n", limit,
                  (double)limit / MIB);
}

/* Tools need avg_ttl to parse the line. As in Redis, 0 means that there is no estimate. */
static void write_cache(struct buffer *text, const char *label, struct cache_view cache) {
    if (cache.entries == 0) return;
    buffer_append(text, slice_of(cache.is_numbered ? "db" : "cache_"));
    /* Clients split the line at its first colon. */
    for (; *label; label++) buffer_append(text, (struct slice){*label == ':' ? "_" : label, 1});
    buffer_printf(text, ":keys=%" PRIu64 ",expires=%" PRIu64 ",avg_ttl=0\r\n", cache.entries,
                  cache.expiring_entries);
}

static void write_caches(const struct dataset *dataset, struct buffer *text) {
    buffer_printf(text, "# Keyspace\r\n");
    write_cache(text, "0", dataset_cache_by_id(dataset, DEFAULT_KEYSPACE));
    for (size_t i = 0; i < dataset_cache_count(dataset); i++) {
        struct cache_view cache = dataset_cache_at(dataset, i);
        if (cache.id != DEFAULT_KEYSPACE) write_cache(text, cache.name, cache);
    }
}

static void write_activity(const struct partition *node, struct buffer *text) {
    const struct tracker *tracker = node->audience.tracker;
    struct tracker_stats tracked = tracker ? tracker_stats(tracker) : (struct tracker_stats){0};
    size_t sleeper_count = 0;
    const struct list *sleepers = &node->serving.sleepers.calls;
    for (const struct list *at = sleepers->next; at != sleepers; at = at->next) sleeper_count++;
    buffer_printf(text, "# Clients\r\n");
    info_put_number(text, "blocked_clients", sleeper_count);
    info_put_number(text, "tracking_clients", tracked.clients);
    info_put_number(text, "pubsub_clients", node->audience.topics.subscriber_count);

    struct dataset_stats data = dataset_stats(node->dataset), before = node->monitor.at_reset;
    buffer_printf(text, "# Stats\r\n");
    info_put_number(text, "expired_keys", data.expiries - before.expiries);
    info_put_number(text, "evicted_keys", data.evictions - before.evictions);
    info_put_number(text, "keyspace_hits", data.hits - before.hits);
    info_put_number(text, "keyspace_misses", data.misses - before.misses);
    info_put_number(text, "tracking_total_keys", tracked.keys);
    info_put_number(text, "tracking_total_items", tracked.items);
    info_put_number(text, "tracking_total_prefixes", tracked.prefixes);
    info_put_number(text, "pubsub_channels", node->audience.topics.counts[TOPIC_CHANNEL]);
    info_put_number(text, "pubsub_patterns", node->audience.topics.counts[TOPIC_PATTERN]);

    buffer_printf(text, "# Commandstats\r\n");
    command_stats_write(&node->monitor.commands, text);
}

void partition_write_figures(const struct partition *node, struct buffer *text) {
    write_settings(node, text);
    write_caches(node->dataset, text);
    if (node->role == ROLE_LEADER) write_activity(node, text);
}

static void write_figures(const struct monitor *monitor, struct buffer *text) {
    partition_write_figures(CONTAINER_OF(monitor, struct partition, monitor), text);
}

static void write_stats(const struct monitor *monitor, struct slice caches_json,
                        struct buffer *text) {
    stats_write(CONTAINER_OF(monitor, struct partition, monitor), caches_json, text);
}

static int64_t ceiling(const struct monitor *monitor, enum tunable tunable) {
    const struct partition *node = CONTAINER_OF(monitor, struct partition, monitor);
    return (int64_t)(tunable == TUNABLE_MAX_MEMORY ? most_memory(node)
                                                   : most_script_timeout_us(node) / MS_US);
}

void figures_init(struct monitor *monitor) {
    *monitor = (struct monitor){
        .write_figures = write_figures, .write_stats = write_stats, .ceiling = ceiling};
    command_stats_init(&monitor->commands);
    slow_log_init(&monitor->slow_log);
}

void figures_free(struct monitor *monitor) {
    command_stats_free(&monitor->commands);
    slow_log_trim(&monitor->slow_log, 0);
}
