/* How often each command has run, and for how long. */
#pragma once

#include <stdint.h>

#include "server/ops/monitoring/exposition.h"

struct command_count {
    uint64_t calls, spent_ns;
    uint64_t rejected; /* refused before it ran, and so no call */
    uint64_t failed;   /* among the calls */
};

struct command_stats {
    const struct op *rows; /* of the operation table */
    size_t row_count;
    struct command_count *counts; /* one for each row, and then for the markers of multi.h */
};

struct op;

void command_stats_init(struct command_stats *stats);
void command_stats_free(struct command_stats *stats);
void command_stats_reset(struct command_stats *stats);
struct command_count *command_stats_of(const struct command_stats *stats, const struct op *op);
uint64_t command_stats_calls(const struct command_stats *stats);

/* The metrics of the commands that were used. */
void command_stats_expose(const struct command_stats *stats, struct exposition *page);

/* Lines of INFO commandstats, for the commands that were used. */
void command_stats_write(const struct command_stats *stats, struct buffer *text);
void command_count_write(const struct command_count *count, const char *name, struct buffer *text);
