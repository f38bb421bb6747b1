/* What `zcache top` shows: the cluster now, and its rates since an earlier sample. */
#pragma once

#include "client/cli/cli.h"

/* What could not be learned is NULL, or empty. */
struct sample {
    struct json_value *status, *stats;
    zc_result hot_keys;
};

/* Appends whole lines. With too many caches, it shows the busiest. */
void overview_print(struct buffer *out, const struct sample *before, const struct sample *now,
                    size_t most_caches);

void overview_write_json(struct json_writer *json, const struct sample *before,
                         const struct sample *now);
