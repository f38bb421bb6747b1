/* Who leads next: the lowest member takes over, and members clear the queue of nodes that are in
 * the way (E1 to E3, D1, D2, D4). */
#pragma once

#include "server/cluster/roles/survey.h"

struct succession {
    /* The lowest znode, and since when it has stood there in this epoch while nobody served. */
    int32_t lowest_sequence;
    uint64_t epoch, lowest_since_boot_us;
    struct survey lowest;

    char cause[NOTE_BYTES]; /* of the takeover or reset that is under way */
};

void succession_advance(struct partition *node);
