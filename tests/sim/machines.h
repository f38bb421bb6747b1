/* The simulated machines, by number: first the nodes, then the clients, then the rest. */
#pragma once

#include <stdint.h>

enum {
    MOST_NODES = 5,
    FIRST_REDIS_CLIENT = MOST_NODES, /* one for each node */
    FIRST_LIBRARY_CLIENT = FIRST_REDIS_CLIENT + MOST_NODES,
    LIBRARY_CLIENTS = 2,
    FIRST_LOADER = FIRST_LIBRARY_CLIENT + LIBRARY_CLIENTS,
    LOADERS = 3,
    TRACKING_MACHINE = FIRST_LOADER + LOADERS,
    SUBSCRIBER_MACHINE,
    OPERATOR_MACHINE,
    ZOOKEEPER_MACHINE,
    MACHINE_COUNT,
};

/* A set of machines has a bit for each. */
#define MACHINE(number) (1u << (number))
#define ALL_NODES (MACHINE(FIRST_REDIS_CLIENT) - 1)
#define ALL_REDIS_CLIENTS (MACHINE(FIRST_LIBRARY_CLIENT) - MACHINE(FIRST_REDIS_CLIENT))
#define ALL_CLIENTS (MACHINE(OPERATOR_MACHINE) - MACHINE(FIRST_REDIS_CLIENT))
#define ALL_MACHINES (MACHINE(MACHINE_COUNT) - 1)

/* A node's name is also its id and its address. */
static inline const char *machine_name(unsigned machine) {
    static const char *const names[MACHINE_COUNT] = {
        "n0",      "n1",       "n2",      "n3",       "n4",       "redis0",  "redis1",
        "redis2",  "redis3",   "redis4",  "library0", "library1", "loader0", "loader1",
        "loader2", "tracking", "watcher", "operator", "zookeeper"};
    return names[machine];
}

static inline unsigned node_named(const char *name) {
    return (unsigned)(name[1] - '0');
}
