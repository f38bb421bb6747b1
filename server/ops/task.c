/* The progress of a command that takes more than one turn, or that sleeps. */
#include <stdlib.h>

#include "server/ops/execution.h"
#include "server/ops/scripting/selection.h"
#include "server/query/query.h"

/* Dropping a keyspace has released all of its reservations. */
static void release_reservation(struct dataset *dataset, struct task *task) {
    struct keyspace *keyspace = keyspace_by_id(dataset, task->keyspace);
    if (keyspace) {
        keyspace->reserved_bytes -= task->reserved_bytes;
        dataset->reserved_bytes -= task->reserved_bytes;
    }
    task->reserved_bytes = 0;
}

/* A command starts again if its cache was dropped, even if another has taken the name. */
void execution_resume(struct execution *run) {
    run->unfinished = false;
    list_remove(&(*run->task)->in_waiters);
    if (run->keyspace && run->keyspace->id == (*run->task)->keyspace)
        release_reservation(run->turn.dataset, *run->task);
    else
        ops_abandon(run->turn.dataset, run->task);
}

struct task *execution_task(struct execution *run) {
    if (!*run->task) {
        *run->task = must_allocate_zeroed(1, sizeof **run->task);
        list_init(&(*run->task)->in_waiters);
    }
    (*run->task)->keyspace = run->keyspace->id;
    return *run->task;
}

struct task *execution_postpone(struct execution *run) {
    run->unfinished = true;
    return execution_task(run);
}

struct task *execution_sleep(struct execution *run, struct list *queue, uint64_t until_wall_ms) {
    struct task *task = execution_postpone(run);
    list_append(queue, &task->in_waiters);
    task->sleeps_until_wall_ms = until_wall_ms;
    return task;
}

uint64_t ops_sleeps_until_wall_ms(const struct task *task) {
    return task && !list_is_empty(&task->in_waiters) ? task->sleeps_until_wall_ms : 0;
}

uint64_t ops_progress(const struct task *task) {
    return task && task->query ? query_deleted_count(task->query) : 0;
}

bool ops_has_taken_effect(const struct task *task) {
    return task && (task->has_taken_effect || ops_progress(task) > 0);
}

void ops_abandon(struct dataset *dataset, struct task **task) {
    if (!*task) return;
    release_reservation(dataset, *task);
    list_remove(&(*task)->in_waiters);
    columns_free(&(*task)->listing.results.columns);
    buffer_free(&(*task)->lifetimes);
    buffer_free(&(*task)->described);
    buffer_free(&(*task)->next_name);
    query_close((*task)->query);
    selection_close((*task)->selection);
    columns_free(&(*task)->selected_keys);
    free(*task);
    *task = NULL;
}
