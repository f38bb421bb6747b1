/* Exact 64-bit touch counts in a header with no room for them. The rare count that outgrows its
 * bits spills into an array, and the bits then hold its index there. */
#pragma once

#include "server/store/entry.h"

enum { MAX_HEADER_TOUCHES = (1 << TOUCH_BITS) - 1 };

struct spilled_touches {
    uint64_t *counts; /* a vacant one holds the next `vacancy` */
    size_t length;
    uint64_t vacancy; /* a vacant index plus one, or 0 */
};

static inline uint64_t touches_get(const struct spilled_touches *spilled,
                                   const struct entry *entry) {
    return entry->touches_spilled ? spilled->counts[entry->touches] : entry->touches;
}

/* Set a count to 0 before its entry goes. */
void touches_set(struct spilled_touches *spilled, struct entry *entry, uint64_t touches);

static inline void touches_add_one(struct spilled_touches *spilled, struct entry *entry) {
    if (LIKELY(!entry->touches_spilled && entry->touches < MAX_HEADER_TOUCHES))
        entry->touches++;
    else
        touches_set(spilled, entry, touches_get(spilled, entry) + 1);
}
