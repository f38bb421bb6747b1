/* How a statement gets its rows: which fields come from indexes and which from parsing, and when
 * each part of the condition is tested. A plan is good until the version of the indexes changes. */
#pragma once

#include "server/query/index/index.h"
#include "server/query/sql/statement.h"

/* The cheapest tests come first, so that the others see fewer rows. */
enum stage { ON_CHUNKS, BEFORE_PARSING, AFTER_PARSING, STAGES };

struct plan {
    bool scans_indexes; /* or else the cache's table */
    uint64_t indexes_version;
    size_t columns[MAX_FIELDS]; /* of the indexed slots */

    /* Sets of slots. */
    uint64_t indexed, parsed;
    uint64_t parsed_last; /* only for rows that are kept: the whole document, for one */
    uint64_t per_row;     /* read by anything but the tests on chunks */
    uint64_t tested[STAGES];

    /* All of these must hold. */
    struct requirements {
        const struct condition *conditions[MAX_TESTS];
        size_t count;
    } stages[STAGES];

    struct slice needed_text; /* a parsed field must be this string; empty if there is none */

    bool ranks_first;       /* ORDER BY and LIMIT turn rows away before the rest of them is read */
    bool reads_key_first;   /* to test or to rank by */
    bool aggregates_chunks; /* no row need be looked at singly */
};

/* `indexes` may be NULL. */
void plan_make(struct plan *plan, const struct statement *statement, const struct indexes *indexes);

/* Takes the lowest from a set that is not empty. */
static inline size_t take_slot(uint64_t *slots) {
    size_t slot = (size_t)__builtin_ctzll(*slots);
    *slots &= *slots - 1;
    return slot;
}
