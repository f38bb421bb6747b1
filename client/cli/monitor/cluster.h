/* Showing the reply to ZC.STATUS. */
#pragma once

#include "proto/json/json.h"

/* The leader, the epoch and ZooKeeper; and with no leader, what the cluster waits for. */
void print_status_summary(struct buffer *out, const struct json_value *status);
