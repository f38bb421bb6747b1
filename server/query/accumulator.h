/* One aggregate of one group. Nulls do not count. Integers add up exactly, so a sum overflows only
 * if its end result does; reals add up with their rounding errors carried along. */
#pragma once

#include "server/query/filter.h"
#include "server/query/tuples.h"

/* An arena aligns only to 8 bytes. */
typedef __int128 __attribute__((aligned(8))) wide_integer;

/* Starts zeroed. */
struct accumulator {
    uint64_t count;
    union {
        struct total {
            wide_integer integers;
            double reals, lost;
            bool has_real;
        } total;
        struct kept_tuple extreme;
    };
};

void accumulate(struct accumulator *accumulator, enum aggregate aggregate,
                const struct value *value, struct progress *progress);

/* For a term that is not DISTINCT, of a constant or an indexed field. */
void accumulate_chunk(struct accumulator *accumulator, const struct term *term,
                      const struct chunk_view *view, const struct mask *rows,
                      struct progress *progress);

/* An overflow fails the query. */
struct value accumulator_result(const struct accumulator *accumulator, enum aggregate aggregate,
                                struct progress *progress);
