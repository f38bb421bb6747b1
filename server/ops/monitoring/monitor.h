/* What a node has seen while it led, and what only the cluster around ops can tell. */
#pragma once

#include "server/data/dataset.h"
#include "server/ops/monitoring/command_stats.h"
#include "server/ops/monitoring/slow_log.h"

struct monitor {
    struct command_stats commands;
    struct slow_log slow_log;
    struct dataset_stats at_reset; /* INFO counts from here */
    uint64_t lap_end_us;           /* the stopwatch's latest reading, for those who need no newer */

    /* Every section of partition_write_figures under its title, and the JSON of ZC.STATS. */
    void (*write_figures)(const struct monitor *monitor, struct buffer *text);
    void (*write_stats)(const struct monitor *monitor, struct slice caches_json,
                        struct buffer *text);

    /* The most that the nodes' flags allow. */
    int64_t (*ceiling)(const struct monitor *monitor, enum tunable tunable);
};
