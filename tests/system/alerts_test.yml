# For `promtool test rules`. Each case lists all that fires after half an hour.
rule_files: [../../docs/alerts.yml]
evaluation_interval: 1m

tests:
  - name: a healthy, full cluster that has had one failover
    interval: 1m
    input_series:
      - {series: 'up{job="zcache",instance="a"}', values: 1x30}
      - {series: 'up{job="other",instance="x"}', values: 0x30}
      - {series: 'zcache_ready{job="zcache",instance="a"}', values: 1x30}
      - {series: 'zcache_role{job="zcache",instance="a",role="leader"}', values: 1x30}
      - {series: 'zcache_nodes_in_sync{job="zcache",instance="a"}', values: 3x27 2x2}
      - {series: 'zcache_cluster_size{job="zcache",instance="a"}', values: 3x30}
      - {series: 'zcache_zookeeper_connected{job="zcache",instance="a"}', values: 1x30}
      - {series: 'zcache_failovers_total{job="zcache",instance="a"}', values: 0x27 1x2}
      - {series: 'zcache_request_timeouts_total{job="zcache",instance="a"}', values: 0x27 9x2}
      - {series: 'zcache_replication_lag_seconds{job="zcache",follower="b"}', values: 0.001x30}
      - {series: 'zcache_request_duration_seconds_bucket{job="zcache",le="0.01"}', values: 0+999x30}
      - {series: 'zcache_request_duration_seconds_bucket{job="zcache",le="+Inf"}', values: 0+1000x30}
      - {series: 'zcache_cache_hits_total{job="zcache",cache="c"}', values: 0+9000x30}
      - {series: 'zcache_cache_misses_total{job="zcache",cache="c"}', values: 0+1000x30}
      - {series: 'zcache_cache_evictions_total{job="zcache",cache="c"}', values: 0+1000x30}
      - {series: 'zcache_connections{job="zcache",instance="a"}', values: 50x30}
      - {series: 'zcache_max_connections{job="zcache",instance="a"}', values: 100x30}
      - {series: 'zcache_save_failures_total{job="zcache",instance="a"}', values: 0x30}
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []

  - name: everything is wrong
    interval: 1m
    input_series:
      - {series: 'up{job="zcache",instance="a"}', values: 1x30}
      - {series: 'up{job="zcache",instance="b"}', values: 0x30}
      - {series: 'zcache_ready{job="zcache",instance="a"}', values: 0x30}
      - {series: 'zcache_role{job="zcache",instance="a",role="leader"}', values: 1x30}
      - {series: 'zcache_nodes_in_sync{job="zcache",instance="a"}', values: 2x30}
      - {series: 'zcache_cluster_size{job="zcache",instance="a"}', values: 3x30}
      - {series: 'zcache_zookeeper_connected{job="zcache",instance="a"}', values: 0x30}
      - {series: 'zcache_failovers_total{job="zcache",instance="a"}', values: 0+1x30}
      - {series: 'zcache_request_timeouts_total{job="zcache",instance="a"}', values: 0+9x30}
      - {series: 'zcache_replication_lag_seconds{job="zcache",follower="b"}', values: 0.5x30}
      - {series: 'zcache_request_duration_seconds_bucket{job="zcache",le="0.1"}', values: 0+900x30}
      - {series: 'zcache_request_duration_seconds_bucket{job="zcache",le="+Inf"}', values: 0+1000x30}
      - {series: 'zcache_cache_hits_total{job="zcache",cache="c"}', values: 0+1000x30}
      - {series: 'zcache_cache_misses_total{job="zcache",cache="c"}', values: 0+9000x30}
      - {series: 'zcache_cache_evictions_total{job="zcache",cache="c"}', values: 0+1000x30}
      - {series: 'zcache_connections{job="zcache",instance="a"}', values: 95x30}
      - {series: 'zcache_max_connections{job="zcache",instance="a"}', values: 100x30}
      - {series: 'zcache_save_failures_total{job="zcache",instance="a"}', values: 0x10 1x19}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="ZcacheUnavailable"}', value: 1}
          - {labels: '{alertname="ZcacheNodeDown"}', value: 1}
          - {labels: '{alertname="ZcacheTooFewCopies"}', value: 1}
          - {labels: '{alertname="ZcacheZooKeeperLost"}', value: 1}
          - {labels: '{alertname="ZcacheFrequentFailovers"}', value: 1}
          - {labels: '{alertname="ZcacheFollowerLags"}', value: 1}
          - {labels: '{alertname="ZcacheRequestsTimeOut"}', value: 1}
          - {labels: '{alertname="ZcacheSlowRequests"}', value: 1}
          - {labels: '{alertname="ZcacheCacheTooSmall"}', value: 1}
          - {labels: '{alertname="ZcacheConnectionsNearLimit"}', value: 1}
          - {labels: '{alertname="ZcacheSavesFail"}', value: 1}

  - name: every node is down, so there is no metric of ours
    interval: 1m
    input_series:
      - {series: 'up{job="zcache-eu",instance="a"}', values: 0x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="ZcacheUnavailable"}', value: 1}
          - {labels: '{alertname="ZcacheNodeDown"}', value: 1}
