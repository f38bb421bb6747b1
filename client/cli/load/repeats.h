/* Counts the keys that came before, by their 64-bit hashes, in up to 16 MiB. Zero it to start. */
#pragma once

#include <stdint.h>

#include "proto/base/slice.h"

struct repeats {
    uint64_t count;
    bool is_lower_bound; /* there were more keys than it can remember */

    uint64_t *hashes;
    size_t slots, remembered;
};

void repeats_note(struct repeats *repeats, struct slice key);
void repeats_free(struct repeats *repeats);
