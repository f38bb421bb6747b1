/* The nodes that a client has heard of, and what each last said about itself. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proto/base/bounds.h"

/* An address from a Route may lead somewhere else from here, so it earns less trust. */
enum node_source { SOURCE_CONFIGURED = 1, SOURCE_DISCOVERED = 2, SOURCE_ROUTE = 4 };

enum node_standing { STANDING_LEADERLESS, STANDING_FOLLOWS, STANDING_LEADS };

struct known_node {
    char address[MAX_ADDRESS_BYTES + 1];
    unsigned sources, link_count; /* the slot is free while both are 0 */
    enum node_standing standing;
    uint64_t cluster_id, epoch, index;
    uint64_t heard_us; /* on any link */
};

struct known_nodes {
    struct known_node nodes[3 * MAX_NODES];
};

/* Forgets what `source` has said so far. */
void known_nodes_forget(struct known_nodes *known, enum node_source source);

/* Leaves out an address that is empty, too long or not printable, or that finds no room. */
void known_nodes_add(struct known_nodes *known, enum node_source source, const char *address);

bool known_node_is_trusted(const struct known_node *node);

/* True if `node` is in a later epoch than `other`, or closer to the same epoch's leader. */
bool known_node_outranks(const struct known_node *node, const struct known_node *other);
