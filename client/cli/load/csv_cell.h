/* A CSV cell as a JSON value. A number keeps all its digits, since it is never converted. */
#pragma once

#include "proto/base/buffer.h"

struct csv_dialect {
    char delimiter;
    char decimal_mark; /* 0 unless the user has named it */
};

void csv_append_text(struct buffer *out, struct slice cell);

/* Appends a number or text. Returns false, and appends nothing, if the cell may be a number but the
 * dialect does not settle which. */
bool csv_append_value(struct buffer *out, struct slice cell, struct csv_dialect dialect);
