# Example alerts for Prometheus. They expect one job for each cluster, named zcache or zcache-*,
# that scrapes every node. docs/monitoring.md explains the metrics.
groups:
  - name: zcache
    rules:
      - alert: ZcacheUnavailable
        expr: >
          max by (job) (up{job=~"zcache(-.*)?"}) unless on (job) zcache_ready == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "No node of {{ $labels.job }} is ready. `zcache status` says what it waits for."

      - alert: ZcacheNodeDown
        expr: up{job=~"zcache(-.*)?"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: ZcacheTooFewCopies
        expr: >
          zcache_nodes_in_sync < zcache_cluster_size
          and on (job, instance) zcache_role{role="leader"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} has only {{ $value }} in sync."

      - alert: ZcacheZooKeeperLost
        expr: zcache_zookeeper_connected == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has lost ZooKeeper, which a failover needs."

      - alert: ZcacheFrequentFailovers
        expr: max by (job) (increase(zcache_failovers_total[15m])) > 4
        labels: {severity: warning}
        annotations:
          summary: "The leader of {{ $labels.job }} keeps changing."

      - alert: ZcacheFollowerLags
        expr: zcache_replication_lag_seconds > 0.1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.follower }} is behind, and writes may wait for it."

      - alert: ZcacheRequestsTimeOut
        expr: sum by (job, instance) (rate(zcache_request_timeouts_total[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Clients of {{ $labels.instance }} get no answer from a leader."

      - alert: ZcacheSlowRequests
        expr: >
          histogram_quantile(0.99,
            sum by (job, le) (rate(zcache_request_duration_seconds_bucket[5m]))) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of the commands to {{ $labels.job }} take more than 50 ms."

      # A full cache is normal. One that evicts and still misses most reads is too small.
      - alert: ZcacheCacheTooSmall
        expr: >
          sum by (job, cache) (rate(zcache_cache_misses_total[10m]))
            > sum by (job, cache) (rate(zcache_cache_hits_total[10m]))
          and sum by (job, cache) (rate(zcache_cache_evictions_total[10m])) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The cache {{ $labels.cache }} evicts, and misses most reads."

      - alert: ZcacheConnectionsNearLimit
        expr: zcache_connections > 0.9 * zcache_max_connections
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} will soon refuse clients."

      - alert: ZcacheSavesFail
        expr: increase(zcache_save_failures_total[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} could not save. Its log says why."
