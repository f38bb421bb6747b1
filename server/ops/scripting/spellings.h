/* Lua holds 1.10 and 18446744073709551615 as doubles, which are written back otherwise. This gives
 * a rewritten JSON document its old text for each such number that has the same place and value. */
#pragma once

#include "proto/base/buffer.h"

/* Starts zeroed, and serves any number of documents. */
struct spellings {
    struct json_scanner *scanner;
    struct buffer numbers, text;
};

/* `original` may be any bytes. The result is `rewritten`, or lasts until the next call. */
struct slice spellings_restore(struct spellings *spellings, struct slice original,
                               struct slice rewritten);
void spellings_free(struct spellings *spellings);
