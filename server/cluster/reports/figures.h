/* The figures and limits that hold for the whole cluster, as its leader knows them. */
#pragma once

#include "server/ops/monitoring/monitor.h"

struct partition;

void figures_init(struct monitor *monitor);
void figures_free(struct monitor *monitor);

/* What holds now: the flags' value, unless CONFIG SET has given another. */
uint64_t figures_memory_limit(const struct partition *node);
uint64_t figures_script_timeout_us(const struct partition *node);
