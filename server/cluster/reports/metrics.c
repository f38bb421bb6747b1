/* The partition's metrics. All are this node's own, so a scrape never waits for another node. */
#include "server/cluster/node.h"
#include "server/ops/monitoring/cache_metrics.h"

static void expose_role(struct exposition *page, const struct partition *node) {
    static const char *const roles[] = {"leader", "follower", "syncing"};
    size_t own = node->role == ROLE_LEADER ? 0 : node_is_member(node) ? 1 : 2;
    expose_family(page, "zcache_role", "1 for this node's role. A follower is in sync.");
    for (size_t i = 0; i < COUNT_OF(roles); i++)
        expose_count(page, LABELS({"role", roles[i]}), i == own);
}

static void expose_cluster(struct exposition *page, const struct partition *node) {
    expose(page, "zcache_epoch", "The highest epoch that this node has seen.", node->epoch);
    expose(page, "zcache_nodes_in_sync", "Nodes that hold every write, the leader included.",
           node->view.member_count);
    expose(page, "zcache_cluster_size", "Nodes that the cluster should have, by --cluster-size.",
           node->config.standalone ? 1 : node->config.cluster_size);
    expose(page, "zcache_failovers_total", "New epochs that this node has seen.", node->failovers);
    expose(page, "zcache_log_committed_index", "The last record known to be committed.",
           node->committed_index);
    if (!node->config.standalone)
        expose(page, "zcache_zookeeper_connected", "1 while this node is connected to ZooKeeper.",
               node->registrar.connected);
}

static void expose_lags(struct exposition *page, const struct partition *node) {
    struct lag lag;
    expose_family(page, "zcache_replication_lag_records",
                  "On the leader: records that a follower has not acknowledged.");
    EACH_REPLICA (replica, node)
        if (replica_lag(node, replica, &lag))
            expose_count(page, LABELS({"follower", replica->identity.id}), lag.records);
    expose_family(page, "zcache_replication_lag_bytes", "The size of those records.");
    EACH_REPLICA (replica, node)
        if (replica_lag(node, replica, &lag))
            expose_count(page, LABELS({"follower", replica->identity.id}), lag.bytes);
    expose_family(page, "zcache_replication_lag_seconds", "The age of the oldest of them.");
    EACH_REPLICA (replica, node)
        if (replica_lag(node, replica, &lag))
            expose_seconds(page, LABELS({"follower", replica->identity.id}), lag.age_us);
}

static void expose_calls(struct exposition *page, const struct calls *calls) {
    expose_histogram(page, "zcache_request_duration_seconds",
                     "How long this node's clients waited for each command.");
    latencies_expose(&calls->own_latencies, page);
    expose_histogram(page, "zcache_forwarded_duration_seconds",
                     "How long this node, as the leader, took for each command from a follower.");
    latencies_expose(&calls->guest_latencies, page);
    expose_family(page, "zcache_request_timeouts_total",
                  "Batches from this node's clients that no leader answered in time.");
    expose_count(page, LABELS({"outcome", "not_applied"}), calls->not_applied_count);
    expose_count(page, LABELS({"outcome", "maybe_applied"}), calls->maybe_applied_count);
}

static void expose_saves(struct exposition *page, const struct disk *disk) {
    struct save_counts counts = disk_save_counts(disk);
    expose(page, "zcache_saves_total", "Snapshots that this node has saved.", counts.done);
    expose(page, "zcache_save_failures_total", "Saves that failed.", counts.failed);
}

void partition_write_metrics(const struct partition *node, struct buffer *text) {
    struct exposition page = {.text = text};
    expose_role(&page, node);
    expose_cluster(&page, node);
    expose_lags(&page, node);
    expose_calls(&page, &node->calls);
    command_stats_expose(&node->monitor.commands, &page);
    expose(&page, "zcache_slow_commands_total", "Commands that this node put in its slow log.",
           node->monitor.slow_log.next_id);
    expose(&page, "zcache_memory_bytes", "Memory that all caches take in this node's copy.",
           dataset_stats(node->dataset).used_bytes);
    expose(&page, "zcache_max_memory_bytes", "The limit on that memory.",
           figures_memory_limit(node));
    expose_caches(&page, node->dataset);
    if (node->restart.disk) expose_saves(&page, node->restart.disk);
}
