#include "server/front/names.h"

#include <stdlib.h>

/* True if the name is at `*place`, false if it belongs there. */
static bool find_place(const struct names *names, struct slice name, size_t *place) {
    size_t low = 0, high = names_count(names);
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (slice_compare(names_at(names, middle), name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *place = low;
    return low < names_count(names) && slice_equals(names_at(names, low), name);
}

void names_add(struct names *names, struct slice name) {
    size_t place;
    if (find_place(names, name, &place)) return;
    size_t following = names_count(names) - place;
    struct slice *item = (struct slice *)buffer_extend(&names->items, sizeof *item) - following;
    memmove(item + 1, item, following * sizeof *item);
    char *copy = must_allocate(name.length + 1);
    *item = (struct slice){memcpy(copy, name.bytes, name.length), name.length};
}

void names_free(struct names *names) {
    for (size_t i = 0; i < names_count(names); i++) free((char *)names_at(names, i).bytes);
    buffer_free(&names->items);
    *names = (struct names){0};
}
