/* ZC.STATS: the leader's figures as one JSON object, for the console and `zcache top`.
 * docs/monitoring.md has the fields. */
#pragma once

#include "proto/base/buffer.h"

struct partition;

void stats_write(const struct partition *node, struct slice caches_json, struct buffer *text);
