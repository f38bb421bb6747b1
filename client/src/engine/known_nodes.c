#include "client/src/engine/known_nodes.h"

#include <string.h>

#include "proto/base/text.h"

void known_nodes_forget(struct known_nodes *known, enum node_source source) {
    for (size_t i = 0; i < COUNT_OF(known->nodes); i++)
        known->nodes[i].sources &= ~(unsigned)source;
}

void known_nodes_add(struct known_nodes *known, enum node_source source, const char *address) {
    struct known_node added = {.sources = source};
    size_t length = strlen(address);
    if (length == 0 || length > MAX_ADDRESS_BYTES) return;
    text_mask(memcpy(added.address, address, length + 1));
    if (strcmp(added.address, address) != 0) return;

    struct known_node *vacant = NULL;
    for (size_t i = 0; i < COUNT_OF(known->nodes); i++) {
        struct known_node *node = &known->nodes[i];
        if (strcmp(node->address, address) == 0) {
            node->sources |= source;
            return;
        }
        if (!vacant && !node->sources && !node->link_count) vacant = node;
    }
    if (vacant) *vacant = added;
}

bool known_node_is_trusted(const struct known_node *node) {
    return node->sources & (SOURCE_CONFIGURED | SOURCE_DISCOVERED);
}

bool known_node_outranks(const struct known_node *node, const struct known_node *other) {
    bool both_led = node->standing != STANDING_LEADERLESS && other->standing != STANDING_LEADERLESS;
    if (both_led && node->epoch != other->epoch) return node->epoch > other->epoch;
    return node->standing > other->standing;
}
