/* The leader's log as ZC.EVENTS sees it. A node that runs alone keeps a log only while it has
 * subscribers, and for a while after. */
#pragma once

#include "server/ops/history.h"

struct partition;

struct log_history {
    struct history shared;
    bool is_watched;
    uint64_t asked_boot_us;
    uint64_t announced_index, announced_boot_us;
};

void history_init(struct log_history *history);

/* Call it with no record open. Wakes subscribers, and frees the records through `unneeded_index`
 * that are beyond the backlog. Returns when it needs another turn. */
uint64_t history_turn(struct partition *node, uint64_t unneeded_index);
