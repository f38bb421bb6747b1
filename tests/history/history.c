#include "tests/history/history.h"

#include <inttypes.h>
#include <stdlib.h>

#include "proto/base/buffer.h"
#include "tests/history/search.h"

enum { EARLIER_LINES = 12 };

static int by_key_then_start(const void *one, const void *other) {
    const struct history_operation *left = one, *right = other;
    if (left->key != right->key) return left->key < right->key ? -1 : 1;
    return (left->start_us > right->start_us) - (left->start_us < right->start_us);
}

static void print_states(const struct dead_end *dead_end, FILE *report) {
    fputs("The key could hold:", report);
    for (size_t index = 0; index < dead_end->state_count; index++) {
        struct state state = dead_end->states[index];
        if (state.kind == STATE_NUMBER)
            fprintf(report, " %" PRId64, state.number);
        else
            fputs(state.kind == STATE_ABSENT ? " nil" : " (a value that nobody read)", report);
    }
    fputs(dead_end->state_count == COUNT_OF(dead_end->states) ? " ...\n" : "\n", report);
}

/* Tells whether `operation` may be where the culprit's strange value came from. */
static bool is_source(const struct history_operation *operation,
                      const struct history_operation *culprit) {
    int64_t found = culprit->kind == HISTORY_COMPARE_AND_SET ? culprit->expected
                    : culprit->kind == HISTORY_INCREMENT     ? culprit->result - culprit->value
                                                             : culprit->result;
    if (operation->kind == HISTORY_GET || operation->kind == HISTORY_DELETE || !found) return false;
    return found == (operation->kind == HISTORY_INCREMENT ? operation->result : operation->value);
}

static void explain(const struct history_operation *operations, size_t count,
                    const struct dead_end *dead_end, FILE *report) {
    const struct history_operation *culprit = dead_end->operation;
    fprintf(report, "Key %" PRIu32 " is not linearizable: no order explains the marked answer.\n",
            culprit->key);
    print_states(dead_end, report);
    for (const struct history_operation *each = operations; each < operations + count; each++) {
        if (each->start_us > culprit->end_us) break;
        bool near = culprit - each <= EARLIER_LINES || each->end_us >= culprit->start_us;
        if (!near && each->outcome != HISTORY_MAYBE_APPLIED && !is_source(each, culprit)) continue;
        fputs(each == culprit ? "=> " : "   ", report);
        history_print(each, report);
    }
}

static enum history_verdict check_key(const struct history_operation *operations, size_t count,
                                      FILE *report) {
    struct dead_end dead_end;
    enum history_verdict verdict = search_order(operations, count, &dead_end);
    if (report && verdict == HISTORY_VIOLATED) explain(operations, count, &dead_end, report);
    if (report && verdict == HISTORY_UNDECIDED) {
        fputs("Undecided; use more keys. Too many writes overlap, or are in doubt, at:\n", report);
        history_print(dead_end.operation, report);
    }
    return verdict;
}

enum history_verdict history_check(const struct history_operation *operations, size_t count,
                                   FILE *report) {
    if (count == 0) return HISTORY_LINEARIZABLE;
    struct history_operation *sorted = must_allocate(count * sizeof *sorted);
    memcpy(sorted, operations, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, by_key_then_start);

    enum history_verdict verdict = HISTORY_LINEARIZABLE;
    for (size_t first = 0, end = 0; first < count && verdict != HISTORY_VIOLATED; first = end) {
        while (end < count && sorted[end].key == sorted[first].key) end++;
        enum history_verdict for_key = check_key(sorted + first, end - first, report);
        if (for_key != HISTORY_LINEARIZABLE) verdict = for_key;
    }
    free(sorted);
    return verdict;
}
