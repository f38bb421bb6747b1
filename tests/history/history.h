/* Decides whether what clients saw is linearizable: whether each operation can be given one instant
 * between its start and its end so that, in that order, a plain map gives every recorded result.
 *
 * Keys are judged one by one, and start absent. Keys and values are numbers. The check is exact for
 * any history, and fastest when written values are unique and far apart, and increments are equal.
 * Where data may rightly vanish, as in a reset, record a delete that may have been applied. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum history_kind {
    HISTORY_GET,             /* `succeeded` if the key was there, holding `result` */
    HISTORY_SET,             /* stores `value` */
    HISTORY_SET_IF_ABSENT,   /* `succeeded` if it stored `value` */
    HISTORY_COMPARE_AND_SET, /* `succeeded` if the key held `expected`, and now holds `value` */
    HISTORY_DELETE,          /* `succeeded` if the key was there */
    HISTORY_INCREMENT,       /* adds `value`, to 0 if the key is absent, giving `result` */
};

enum history_outcome {
    HISTORY_ANSWERED,
    HISTORY_NOT_APPLIED,   /* it must never show */
    HISTORY_MAYBE_APPLIED, /* it may show once, at any time after its start, even after its end */
};

struct history_operation {
    uint64_t start_us, end_us; /* on one clock; equal times count as overlapping */
    uint32_t client;           /* only for the report */
    uint32_t key;
    enum history_kind kind;
    enum history_outcome outcome;
    int64_t value, expected;
    bool succeeded;
    int64_t result;
};

enum history_verdict {
    HISTORY_LINEARIZABLE,
    HISTORY_VIOLATED,
    HISTORY_UNDECIDED, /* so much overlaps on one key that the search gave up */
};

/* Takes operations in any order. Unless they are linearizable, explains why to `report`, which may
 * be NULL. */
enum history_verdict history_check(const struct history_operation *operations, size_t count,
                                   FILE *report);

/* One operation as one line: `1200 1350 client 3 key 7 compare-and-set 5 6 -> yes`. */
void history_print(const struct history_operation *operation, FILE *output);
bool history_parse(const char *line, struct history_operation *operation);
