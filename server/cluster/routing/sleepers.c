#include "server/cluster/routing/sleepers.h"

#include "server/cluster/node.h"
#include "server/data/keyspace.h"
#include "server/ops/run.h"

void sleepers_init(struct sleepers *sleepers) {
    list_init(&sleepers->calls);
    sleepers->due_boot_us = NEVER_US;
}

/* A Redis client sets no deadline, and --request-timeout is only for finding a leader. So its
 * call's time starts again whenever half has passed. Returns when that is next. */
static uint64_t keep_alive(struct partition *node, struct call *call) {
    if (!call->passage.lent_ticket) return NEVER_US;
    if (node->now.boot_us + call->timeout_us / 2 >= call->passage.deadline_boot_us) {
        call_renew(node, call);
        if (call->passage.origin) guest_renew(call);
    }
    return call->passage.deadline_boot_us - call->timeout_us / 2;
}

static void note_due(struct partition *node, struct call *call, uint64_t until_wall_ms) {
    uint64_t left_ms = MIN(until_wall_ms - MIN(until_wall_ms, node->now.wall_ms), UINT32_MAX);
    uint64_t due_boot_us = MIN(node->now.boot_us + left_ms * MS_US, keep_alive(node, call));
    node->serving.sleepers.due_boot_us = MIN(node->serving.sleepers.due_boot_us, due_boot_us);
}

void sleepers_add(struct partition *node, struct call *call) {
    if (call->passage.is_deserted) {
        call_expire(node, call);
        return;
    }
    call->passage.is_asleep = call->passage.has_slept = true;
    list_append(&node->serving.sleepers.calls, &call->passage.in_queue);
    note_due(node, call, ops_sleeps_until_wall_ms(call->passage.task));
}

void sleepers_turn(struct partition *node) {
    struct sleepers *sleepers = &node->serving.sleepers;
    if (LIKELY(node->now.boot_us < sleepers_due_boot_us(node))) return;
    node->dataset->has_woken_waiters = false;
    sleepers->due_boot_us = NEVER_US;
    LIST_EACH (call, &sleepers->calls, struct call, passage.in_queue) {
        uint64_t until_wall_ms = ops_sleeps_until_wall_ms(call->passage.task);
        if (until_wall_ms > node->now.wall_ms) {
            note_due(node, call, until_wall_ms);
            continue;
        }
        call->passage.is_asleep = false;
        list_remove(&call->passage.in_queue);
        serving_postpone(node, call);
    }
}

uint64_t sleepers_due_boot_us(const struct partition *node) {
    if (!leader_admits(node, false)) return NEVER_US;
    return node->dataset->has_woken_waiters ? 0 : node->serving.sleepers.due_boot_us;
}
