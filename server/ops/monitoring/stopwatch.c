#include "server/ops/monitoring/stopwatch.h"

#include "server/ops/monitoring/monitor.h"
#include "server/ops/transactions/multi.h"

/* With a lower threshold, laps would be too coarse for the slow log: each command gets its own. */
enum { LEAST_LAPPED_THRESHOLD_US = 250 };

static uint64_t read_clock(const struct execution *run) {
    return run->turn.clock_us ? run->turn.clock_us() : 0;
}

/* A negative setting becomes a time that nothing reaches. */
static uint64_t threshold_us(const struct execution *run) {
    return (uint64_t)run->turn.dataset->tunables.of[TUNABLE_SLOW_US];
}

void stopwatch_start(struct stopwatch *watch, const struct execution *run,
                     const struct request *first, struct slice caller) {
    const struct task *task = *run->task;
    bool times_each = threshold_us(run) < LEAST_LAPPED_THRESHOLD_US;
    /* A command that is resumed has a lap to itself, with the time of its earlier turns. */
    *watch = (struct stopwatch){.first = first,
                                .began_us = read_clock(run) - (task ? task->spent_us : 0),
                                .began_weight = stopwatch_weight(run),
                                .lap_work = times_each || task ? 0 : LAP_WORK,
                                .error_count = run->reply->error_count,
                                .caller = caller};
}

static void charge(const struct execution *run, const struct request *first,
                   const struct request *end, uint64_t each_ns) {
    while (first < end) {
        const struct op *op = first->op;
        size_t calls = 0;
        for (; first < end && first->op == op; first++) calls++;
        struct command_count *count = command_stats_of(&run->turn.monitor->commands, op);
        count->calls += calls;
        count->spent_ns += calls * each_ns;
    }
}

static void log_if_slow(const struct stopwatch *watch, const struct execution *run,
                        const struct request *request, uint64_t spent_us) {
    if (LIKELY(spent_us < threshold_us(run))) return;
    struct slow_log *log = &run->turn.monitor->slow_log;
    slow_log_add(log,
                 &(struct slow_command){request, watch->caller, run->turn.now_wall_ms, spent_us});
    slow_log_trim(log, (size_t)run->turn.dataset->tunables.of[TUNABLE_SLOW_ENTRIES]);
}

static void charge_lap(const struct stopwatch *watch, const struct execution *run,
                       const struct request *end, uint64_t spent_us) {
    size_t count = (size_t)(end - watch->first);
    if (count == 0) return;
    if (count > 1 && !end[-1].op->runs_scripts &&
        stopwatch_weight(run) - watch->began_weight < 2 * LAP_WORK) {
        charge(run, watch->first, end, spent_us * 1000 / count);
        return;
    }
    charge(run, watch->first, end - 1, 0);
    charge(run, end - 1, end, spent_us * 1000);
    log_if_slow(watch, run, end - 1, spent_us);
}

void stopwatch_end_lap(struct stopwatch *watch, const struct execution *run,
                       const struct request *last, bool was_refused) {
    if (run->unfinished || !run->turn.monitor) return;
    uint64_t now_us = run->turn.monitor->lap_end_us = read_clock(run);
    bool was_skipped = run->multi.is_open && run->multi.is_aborted && !multi_begins(last);
    charge_lap(watch, run, was_refused || was_skipped ? last : last + 1, now_us - watch->began_us);
    if (last->op && run->reply->error_count != watch->error_count) {
        struct command_count *count = command_stats_of(&run->turn.monitor->commands, last->op);
        if (was_refused)
            count->rejected++;
        else
            count->failed++;
    }
    watch->first = last + 1;
    watch->began_us = now_us;
    watch->began_weight = stopwatch_weight(run);
    watch->error_count = run->reply->error_count;
}

void stopwatch_stop(struct stopwatch *watch, const struct execution *run,
                    const struct request *end) {
    if (!run->turn.monitor || (watch->first == end && !run->unfinished)) return;
    run->turn.monitor->lap_end_us = read_clock(run);
    uint64_t spent_us = run->turn.monitor->lap_end_us - watch->began_us;
    if (LIKELY(!run->unfinished)) {
        charge_lap(watch, run, end, spent_us);
        return;
    }
    charge(run, watch->first, end, 0);
    if (*run->task) (*run->task)->spent_us = spent_us;
}
