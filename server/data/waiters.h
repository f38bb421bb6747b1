/* Commands that sleep until something happens. A queue is a plain list, kept by whoever knows when
 * that is. It must be woken before it is freed. */
#pragma once

#include "server/data/keyspace.h"

/* Each of the queue's commands runs again soon, and may go back to sleep. */
static inline void waiters_wake(struct dataset *dataset, struct list *queue) {
    dataset->has_woken_waiters |= !list_is_empty(queue);
    while (!list_is_empty(queue)) list_remove(queue->next);
}
