#include "server/ops/monitoring/command_stats.h"

#include <inttypes.h>
#include <stdlib.h>

#include "server/ops/execution.h"
#include "server/ops/table.h"
#include "server/ops/transactions/multi.h"

/* A transaction's SELECT is counted by the node that queued it. */
enum marker { MARKER_MULTI, MARKER_EXEC, MARKER_WATCH, MARKER_SELECT, MARKER_COUNT };

static const char *const shown_markers[] = {"multi", "exec", "watch"};

void command_stats_init(struct command_stats *stats) {
    *stats = (struct command_stats){.rows = op_at(0), .row_count = op_count()};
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

static size_t shown_count(const struct command_stats *stats) {
    return stats->row_count + COUNT_OF(shown_markers);
}

static const char *name_at(const struct command_stats *stats, size_t i) {
    return i < stats->row_count ? stats->rows[i].name.bytes : shown_markers[i - stats->row_count];
}

static bool was_used(const struct command_count *count) {
    return count->calls || count->rejected;
}

uint64_t command_stats_calls(const struct command_stats *stats) {
    uint64_t calls = 0;
    for (size_t i = 0; i < shown_count(stats); i++) calls += stats->counts[i].calls;
    return calls;
}

void command_stats_expose(const struct command_stats *stats, struct exposition *page) {
    const struct command_count *counts = stats->counts;
    expose_family(page, "zcache_commands_total", "Commands that this node ran while it led.");
    for (size_t i = 0; i < shown_count(stats); i++)
        if (was_used(&counts[i]))
            expose_count(page, LABELS({"command", name_at(stats, i)}), counts[i].calls);
    expose_family(page, "zcache_command_seconds_total", "The time that it worked on them.");
    for (size_t i = 0; i < shown_count(stats); i++)
        if (was_used(&counts[i]))
            expose_seconds(page, LABELS({"command", name_at(stats, i)}), counts[i].spent_ns / 1000);
    expose_family(page, "zcache_command_errors_total", "Commands that it answered with an error.");
    for (size_t i = 0; i < shown_count(stats); i++)
        if (was_used(&counts[i]))
            expose_count(page, LABELS({"command", name_at(stats, i)}),
                         counts[i].rejected + counts[i].failed);
}

void command_stats_write(const struct command_stats *stats, struct buffer *text) {
    for (size_t i = 0; i < shown_count(stats); i++)
        command_count_write(&stats->counts[i], name_at(stats, i), text);
}

void command_count_write(const struct command_count *count, const char *name, struct buffer *text) {
    if (!was_used(count)) return;
    double us_per_call = count->calls ? (double)count->spent_ns / 1000 / (double)count->calls : 0;
    buffer_printf(text,
                  "cmdstat_%s:calls=%" PRIu64 ",usec=%" PRIu64 ",usec_per_call=%.2f,"
                  "rejected_calls=%" PRIu64 ",failed_calls=%" PRIu64 "\r\n",
                  name, count->calls, count->spent_ns / 1000, us_per_call, count->rejected,
                  count->failed);
}
