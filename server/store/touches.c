#include "server/store/touches.h"

#include "server/store/array.h"

static size_t take_index(struct spilled_touches *spilled) {
    if (spilled->vacancy) {
        size_t index = spilled->vacancy - 1;
        spilled->vacancy = spilled->counts[index];
        return index;
    }
    spilled->counts = array_make_room(spilled->counts, spilled->length, sizeof(uint64_t));
    return spilled->length++;
}

void touches_set(struct spilled_touches *spilled, struct entry *entry, uint64_t touches) {
    if (entry->touches_spilled) {
        spilled->counts[entry->touches] = spilled->vacancy;
        spilled->vacancy = (uint64_t)entry->touches + 1;
    }
    entry->touches_spilled = touches > MAX_HEADER_TOUCHES;
    uint64_t bits = entry->touches_spilled ? take_index(spilled) : touches;
    if (entry->touches_spilled) spilled->counts[bits] = touches;
    entry->touches = bits & MAX_HEADER_TOUCHES;
}
