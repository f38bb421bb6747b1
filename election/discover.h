/* Asks ZooKeeper where a cluster's nodes are, for clients. It creates nothing, and never
 * prints, aborts or raises SIGPIPE. Any number of threads may call it at once. */
#pragma once

#include "election/election.h"

struct discovery {
    size_t address_count;
    /* HOST:PORT as advertised, none twice: the leader first if there is one. */
    char addresses[MAX_NODES][MAX_ADDRESS_BYTES + 1];
    char cause[CAUSE_BYTES]; /* for a person, when nothing was found */
};

/* Blocks for at most `timeout_ms`, name lookups included, and returns whether it found a node.
 * `servers` is HOST[:PORT][,...][/chroot]; zookeeper.h has the checks for it and the next two. */
bool discover_nodes(const char *servers, const char *cluster, const char *auth, uint32_t timeout_ms,
                    struct discovery *found);
