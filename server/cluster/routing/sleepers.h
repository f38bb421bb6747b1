/* The calls whose first command sleeps on the leader until something happens. */
#pragma once

#include "server/cluster/call.h"

struct partition;

struct sleepers {
    struct list calls;
    uint64_t due_boot_us; /* nobody's time comes before this */
};

void sleepers_init(struct sleepers *sleepers);
void sleepers_add(struct partition *node, struct call *call);

/* Postpones those that were woken, or whose time has come. */
void sleepers_turn(struct partition *node);

/* When that is next worth doing. */
uint64_t sleepers_due_boot_us(const struct partition *node);
