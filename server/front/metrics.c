/* What a node says of its process and its clients. */
#include "server/front/connection.h"
#include "server/ops/monitoring/exposition.h"

static void expose_process(struct exposition *page, const struct front *front, struct instant now) {
    const struct front_config *config = &front->config;
    expose_family(page, "zcache_node_info", "Always 1. The labels describe the node.");
    expose_count(page,
                 LABELS({"cluster_name", config->cluster},
                        {"node", config->node_id ? config->node_id : ""},
                        {"version", ZCACHE_VERSION}),
                 1);
    expose_family(page, "zcache_uptime_seconds", "How long this process has run.");
    expose_seconds(page, NULL, now.boot_us - front->stats.started_boot_us);
    if (!config->usage) return;
    struct process_usage usage = config->usage();
    expose_family(page, "process_cpu_seconds_total", "CPU time, of the user and the system.");
    expose_seconds(page, NULL, usage.user_us + usage.system_us);
    expose(page, "process_resident_memory_bytes", "Resident memory.", usage.resident_bytes);
}

static void expose_clients(struct exposition *page, const struct front *front) {
    const struct front_stats *stats = &front->stats;
    expose(page, "zcache_connections", "Open RESP and native connections.",
           stats->open_connections);
    expose(page, "zcache_max_connections", "The limit on them.", front->config.max_clients);
    expose(page, "zcache_connections_accepted_total", "Connections that were opened.",
           stats->accepted_connections);
    expose(page, "zcache_connections_rejected_total", "Connections that came beyond the limit.",
           stats->rejected_connections);
    expose(page, "zcache_client_buffer_bytes", "What those connections hold in buffers.",
           front->budget.bytes);
    expose(page, "zcache_max_client_buffer_bytes", "The limit on that.", front->budget.max_bytes);
}

void front_write_metrics(const struct front *front, struct instant now, struct buffer *text) {
    struct exposition page = {.text = text};
    expose_process(&page, front, now);
    expose_clients(&page, front);
}

void front_describe(const struct front *front, struct json_writer *json) {
    json_begin_object(json);
    json_text(json_key(json, "id"), front->config.node_id);
    json_text(json_key(json, "cluster"), front->config.cluster);
    json_text(json_key(json, "version"), ZCACHE_VERSION);
    json_text(json_key(json, "zookeeper"), partition_zookeeper_state(front->partition));
    json_unsigned(json_key(json, "clients"), front->stats.open_connections);
    json_end_object(json);
}
