#include "server/ops/command_stats.h"

#include <inttypes.h>
#include <stdlib.h>

#include "server/ops/execution.h"
#include "server/ops/multi.h"
#include "server/ops/table.h"

/* A transaction's SELECT is counted by the node that queued it. */
enum marker { MARKER_MULTI, MARKER_EXEC, MARKER_WATCH, MARKER_SELECT, MARKER_COUNT };

static const char *const shown_markers[] = {"multi", "exec", "watch"};

void command_stats_init(struct command_stats *stats) {
    *stats = (struct command_stats){.rows = op_at(0)};
    while (op_at(stats->row_count)) stats->row_count++;
    stats->counts = must_allocate_zeroed(stats->row_count + MARKER_COUNT, sizeof *stats->counts);
}

void command_stats_free(struct command_stats *stats) {
    free(stats->counts);
}

void command_stats_reset(struct command_stats *stats) {
    memset(stats->counts, 0, (stats->row_count + MARKER_COUNT) * sizeof *stats->counts);
}

static enum marker marker_of(const struct op *op) {
    if (op == &exec_marker) return MARKER_EXEC;
    if (op == &watch_marker) return MARKER_WATCH;
    return op == &select_marker ? MARKER_SELECT : MARKER_MULTI;
}

struct command_count *command_stats_of(const struct command_stats *stats, const struct op *op) {
    size_t row = ((uintptr_t)op - (uintptr_t)stats->rows) / sizeof *op;
    return &stats->counts[LIKELY(row < stats->row_count) ? row : stats->row_count + marker_of(op)];
}

void command_stats_write(const struct command_stats *stats, struct buffer *text) {
    for (size_t i = 0; i < stats->row_count; i++)
        command_count_write(&stats->counts[i], stats->rows[i].name.bytes, NULL, text);
    for (size_t i = 0; i < COUNT_OF(shown_markers); i++)
        command_count_write(&stats->counts[stats->row_count + i], shown_markers[i], NULL, text);
}

void command_count_write(const struct command_count *count, const char *name,
                         const char *subcommand, struct buffer *text) {
    if (count->calls == 0 && count->rejected == 0) return;
    double us_per_call = count->calls ? (double)count->spent_ns / 1000 / (double)count->calls : 0;
    buffer_printf(text,
                  "cmdstat_%s%s%s:calls=%" PRIu64 ",usec=%" PRIu64 ",usec_per_call=%.2f,"
                  "rejected_calls=%" PRIu64 ",failed_calls=%" PRIu64 "\r\n",
                  name, subcommand ? "|" : "", subcommand ? subcommand : "", count->calls,
                  count->spent_ns / 1000, us_per_call, count->rejected, count->failed);
}
