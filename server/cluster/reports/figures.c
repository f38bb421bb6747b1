#include "server/cluster/reports/figures.h"

#include <inttypes.h>

#include "proto/base/decimal.h"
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
    char digits[MAX_DECIMAL_BYTES];
    const struct tunable_name *name;
    for (size_t i = 0; (name = tunable_name_at(i)); i++)
        info_put_text(text, name->name, decimal_spell(digits, holding.of[name->tunable]));
}

static void write_memory(const struct partition *node, struct buffer *text) {
    info_put_size(text, "maxmemory", figures_memory_limit(node));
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

static void write_caches(const struct partition *node, struct buffer *text) {
    const struct dataset *dataset = node->dataset;
    write_cache(text, "0", dataset_cache_by_id(dataset, DEFAULT_KEYSPACE));
    for (size_t i = 0; i < dataset_cache_count(dataset); i++) {
        struct cache_view cache = dataset_cache_at(dataset, i);
        if (cache.id != DEFAULT_KEYSPACE) write_cache(text, cache.name, cache);
    }
}

static struct tracker_stats tracking_of(const struct partition *node) {
    const struct tracker *tracker = node->audience.tracker;
    return tracker ? tracker_stats(tracker) : (struct tracker_stats){0};
}

static void write_clients(const struct partition *node, struct buffer *text) {
    size_t sleeper_count = 0;
    const struct list *sleepers = &node->serving.sleepers.calls;
    for (const struct list *at = sleepers->next; at != sleepers; at = at->next) sleeper_count++;
    info_put_number(text, "blocked_clients", sleeper_count);
    info_put_number(text, "tracking_clients", tracking_of(node).clients);
    info_put_number(text, "pubsub_clients", node->audience.topics.subscriber_count);
}

static void write_counts(const struct partition *node, struct buffer *text) {
    struct tracker_stats tracked = tracking_of(node);
    struct dataset_stats data = dataset_stats(node->dataset), before = node->monitor.at_reset;
    info_put_number(text, "expired_keys", data.expiries - before.expiries);
    info_put_number(text, "evicted_keys", data.evictions - before.evictions);
    info_put_number(text, "keyspace_hits", data.hits - before.hits);
    info_put_number(text, "keyspace_misses", data.misses - before.misses);
    info_put_number(text, "tracking_total_keys", tracked.keys);
    info_put_number(text, "tracking_total_items", tracked.items);
    info_put_number(text, "tracking_total_prefixes", tracked.prefixes);
    info_put_number(text, "pubsub_channels", node->audience.topics.counts[TOPIC_CHANNEL]);
    info_put_number(text, "pubsub_patterns", node->audience.topics.counts[TOPIC_PATTERN]);
}

static void write_commands(const struct partition *node, struct buffer *text) {
    command_stats_write(&node->monitor.commands, text);
}

static const struct figures_section {
    const char *title;
    void (*write)(const struct partition *node, struct buffer *text);
    bool needs_leader;
} sections[] = {
    {"Settings", write_settings, false}, {"Memory", write_memory, false},
    {"Keyspace", write_caches, false},   {"Clients", write_clients, true},
    {"Stats", write_counts, true},       {"Commandstats", write_commands, true},
};

void partition_write_figures(const struct partition *node, const char *title, struct buffer *text) {
    for (size_t i = 0; i < COUNT_OF(sections); i++)
        if (strcmp(sections[i].title, title) == 0 &&
            (node->role == ROLE_LEADER || !sections[i].needs_leader))
            sections[i].write(node, text);
}

static void write_figures(const struct monitor *monitor, struct buffer *text) {
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        info_put_title(text, sections[i].title);
        sections[i].write(CONTAINER_OF(monitor, struct partition, monitor), text);
    }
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
