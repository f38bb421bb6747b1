#include "server/cluster/reports/stats.h"

#include "proto/json/json.h"
#include "server/cluster/node.h"

enum { SHOWN_SLOW_COMMANDS = 10 };

static void write_totals(const struct partition *node, struct json_writer *json) {
    struct dataset_stats data = dataset_stats(node->dataset);
    json_unsigned(json_key(json, "commands"), command_stats_calls(&node->monitor.commands));
    json_unsigned(json_key(json, "hits"), data.hits);
    json_unsigned(json_key(json, "misses"), data.misses);
    json_unsigned(json_key(json, "evictions"), data.evictions);
    json_unsigned(json_key(json, "expiries"), data.expiries);
    json_unsigned(json_key(json, "entries"), data.entries);
    json_unsigned(json_key(json, "used_memory"), data.used_bytes);
    json_unsigned(json_key(json, "max_memory"), figures_memory_limit(node));
}

static void write_buckets(struct json_writer *json, const struct latency *own,
                          const struct latency *guests) {
    json_begin_array(json);
    for (size_t i = 0; i < LATENCY_BUCKETS; i++)
        json_unsigned(json, own->buckets[i] + guests->buckets[i]);
    json_end_array(json);
}

static void write_latency(struct json_writer *json, const struct calls *calls) {
    const struct latencies *own = &calls->own_latencies, *guests = &calls->guest_latencies;
    json_begin_object(json);
    json_begin_array(json_key(json, "bounds_us"));
    for (size_t i = 0; i < LATENCY_BOUNDS; i++) json_unsigned(json, latency_bounds_us[i]);
    json_end_array(json);
    write_buckets(json_key(json, "reads"), &own->reads, &guests->reads);
    write_buckets(json_key(json, "writes"), &own->writes, &guests->writes);
    json_end_object(json);
}

static void write_follower(const struct partition *node, struct json_writer *json,
                           const struct replica *replica) {
    struct lag lag = {0};
    bool is_known = replica_lag(node, replica, &lag);
    json_begin_object(json);
    json_text(json_key(json, "id"), replica->identity.id);
    json_bool(json_key(json, "in_sync"), replica->member);
    status_write_figure(json, "lag_records", is_known, lag.records);
    status_write_figure(json, "lag_bytes", is_known, lag.bytes);
    status_write_figure(json, "lag_ms", is_known, lag.age_us / MS_US);
    json_end_object(json);
}

void stats_write(const struct partition *node, struct slice caches_json, struct buffer *text) {
    struct json_writer *json = json_writer_new(text);
    json_begin_object(json);
    json_text(json_key(json, "leader"), node->self.id);
    json_unsigned(json_key(json, "epoch"), node->leader.epoch);
    json_unsigned(json_key(json, "clock_ms"), (node->now.boot_us - node->started_boot_us) / MS_US);
    write_totals(node, json);
    write_latency(json_key(json, "latency"), &node->calls);
    json_begin_array(json_key(json, "followers"));
    EACH_REPLICA (replica, node) write_follower(node, json, replica);
    json_end_array(json);
    json_verbatim(json_key(json, "caches"), caches_json);
    slow_log_describe(&node->monitor.slow_log, SHOWN_SLOW_COMMANDS, json_key(json, "slow"));
    json_end_object(json);
    json_writer_free(json);
}
