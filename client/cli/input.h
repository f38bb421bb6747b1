/* Reading what the user supplies in a file or on standard input. */
#pragma once

#include "proto/base/buffer.h"

/* Appends all that `descriptor` gives. Returns 0, EFBIG if that is more than `limit` bytes, or the
 * errno of the failed read. */
int input_read_all(int descriptor, size_t limit, struct buffer *out);
