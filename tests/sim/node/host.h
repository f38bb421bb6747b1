/* One node's machine: it stands in for server/io around the real partition and front. */
#pragma once

#include "tests/sim/network/network.h"
#include "tests/sim/node/memory_folder.h"
#include "tests/sim/zookeeper/zk_link.h"

#define CLUSTER_NAME "simulated"

struct host {
    struct process process;
    uint64_t clock_start_us, clock_rate_ppm;
    unsigned pauses;    /* it runs while there are none */
    unsigned shutdowns; /* it is started again when there are none */
    struct memory_folder folder;
    bool has_open_files;    /* a process that died may have left them so */
    uint64_t chores_due_us; /* 0 while there are none */

    /* NULL while the node is down. */
    struct partition *partition;
    struct front *front;
    struct list ports;
    uint64_t started_us;
    bool stop_signalled, exiting;
    struct zk_link zookeeper;
};

void host_init(struct world *world, struct host *host, unsigned machine);

/* Each of these does nothing where it does not apply. */
void host_end(struct world *world, struct host *host, enum ending ending);
void host_signal_stop(struct world *world, struct host *host);

/* After `pauses` or `shutdowns` has gone down. */
void host_wake(struct world *world, struct host *host);

uint64_t host_boot_us(const struct world *world, const struct host *host);
