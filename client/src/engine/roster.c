#include "client/src/engine/roster.h"

#include <string.h>

#include "proto/base/printable.h"

void roster_forget(struct roster *roster, enum node_source source) {
    for (size_t i = 0; i < COUNT_OF(roster->nodes); i++)
        roster->nodes[i].sources &= ~(unsigned)source;
}

void roster_add(struct roster *roster, enum node_source source, const char *address) {
    struct known_node added = {.sources = source};
    size_t length = strlen(address);
    if (length == 0 || length > MAX_ADDRESS_BYTES) return;
    make_printable(memcpy(added.address, address, length + 1));
    if (strcmp(added.address, address) != 0) return;

    struct known_node *vacant = NULL;
    for (size_t i = 0; i < COUNT_OF(roster->nodes); i++) {
        struct known_node *node = &roster->nodes[i];
        if (strcmp(node->address, address) == 0) {
            node->sources |= source;
            return;
        }
        if (!vacant && !node->sources && !node->link_count) vacant = node;
    }
    if (vacant) *vacant = added;
}

bool roster_is_trusted(const struct known_node *node) {
    return node->sources & (SOURCE_CONFIGURED | SOURCE_DISCOVERED);
}

bool roster_outranks(const struct known_node *node, const struct known_node *other) {
    bool both_led = node->standing != STANDING_LEADERLESS && other->standing != STANDING_LEADERLESS;
    if (both_led && node->epoch != other->epoch) return node->epoch > other->epoch;
    return node->standing > other->standing;
}
