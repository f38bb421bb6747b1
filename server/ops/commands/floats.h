/* Fractions as INCRBYFLOAT and HINCRBYFLOAT read and write them. They are long doubles, so that
 * sums such as 0.1 + 0.2 come out as in Valkey. */
#pragma once

#include "server/ops/execution.h"

/* The largest has 4,933 digits before its point. */
enum { MAX_FLOAT_BYTES = 5120 };

struct float_text {
    char bytes[MAX_FLOAT_BYTES];
};

/* False for spaces, NaN, and what is too large or too small to hold. Infinity is a number. */
bool float_parse(struct slice text, long double *number);

/* The same, and writes the error. */
bool parse_float(struct execution *run, struct slice word, long double *number);

/* Spells the sum in `room`, with no exponent, to 17 places, and without trailing zeros. False if it
 * has written the error for a sum that is not finite. */
bool add_floats(struct execution *run, long double left, long double right, struct float_text *room,
                struct slice *sum);
