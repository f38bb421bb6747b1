/* The latest commands that took long, for SLOWLOG. */
#pragma once

#include "proto/base/list.h"
#include "proto/json/json.h"
#include "server/ops/request.h"

struct slow_log {
    struct list newest_first;
    size_t count;
    uint64_t next_id;
};

struct slow_command {
    const struct request *request;
    struct slice caller; /* as in op_context */
    uint64_t wall_ms, spent_us;
};

void slow_log_init(struct slow_log *log);

/* Copies the command, with long and many words cut short. */
void slow_log_add(struct slow_log *log, const struct slow_command *command);

/* Drops the oldest, down to `kept_count`. */
void slow_log_trim(struct slow_log *log, size_t kept_count);

/* Writes an array of the newest entries. */
void slow_log_describe(const struct slow_log *log, size_t most_count, struct json_writer *json);
