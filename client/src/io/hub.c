#include "client/src/io/hub.h"

#include <stdlib.h>
#include <time.h>

#include "client/src/io/sentry.h"
#include "client/src/io/system.h"

/* The worker looks after scouts this often, so that it does not compete with callers. */
enum { CHORE_EVERY_US = 10000 };

struct hub {
    struct driver *driver; /* belongs to the thread that drives */
    size_t max_queued_bytes;
    struct process_mark mark;

    pthread_mutex_t lock; /* guards all below */
    size_t owners;
    bool driving;
    bool has_chores;       /* the driver was left busy */
    struct list incoming;  /* not yet given to the driver */
    struct list waiters;   /* blocking calls whose threads sleep */
    struct list callbacks; /* finished asynchronous calls */
    size_t running;        /* asynchronous calls that have not finished */
    size_t queued_bytes;

    pthread_t worker;
    bool has_worker, worker_sleeps, stopping;
    pthread_cond_t work, drained;

    pthread_t guard;
    bool has_guard;
    struct sentry sentry; /* its descriptors belong to the thread that drives */
};

static void *stand_guard(void *argument);

static bool start_guard(struct hub *hub) {
    bool is_open = sentry_open(&hub->sentry);
    hub->has_guard = is_open && system_start_thread(&hub->guard, stand_guard, hub);
    if (!hub->has_guard) sentry_close(&hub->sentry);
    return hub->has_guard;
}

struct hub *hub_open(struct driver *driver, size_t max_queued_bytes) {
    struct hub *hub = malloc(sizeof *hub);
    if (!hub) {
        driver_close(driver);
        return NULL;
    }
    *hub = (struct hub){.driver = driver,
                        .max_queued_bytes = max_queued_bytes,
                        .mark = system_mark_process(),
                        .owners = 1,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .work = PTHREAD_COND_INITIALIZER,
                        .drained = PTHREAD_COND_INITIALIZER};
    list_init(&hub->incoming);
    list_init(&hub->waiters);
    list_init(&hub->callbacks);
    if (!driver_near(driver) || start_guard(hub)) return hub;
    hub_release(hub);
    return NULL;
}

void hub_retain(struct hub *hub) {
    pthread_mutex_lock(&hub->lock);
    hub->owners++;
    pthread_mutex_unlock(&hub->lock);
}

void hub_release(struct hub *hub) {
    pthread_mutex_lock(&hub->lock);
    bool last = hub->stopping = --hub->owners == 0;
    pthread_cond_signal(&hub->work);
    if (last && hub->has_guard) sentry_wake_at(&hub->sentry, 1);
    pthread_mutex_unlock(&hub->lock);
    if (!last) return;

    if (hub->has_worker) pthread_join(hub->worker, NULL);
    if (hub->has_guard) {
        pthread_join(hub->guard, NULL);
        sentry_close(&hub->sentry);
    }
    driver_close(hub->driver);
    system_unmark_process(&hub->mark);
    pthread_cond_destroy(&hub->work);
    pthread_cond_destroy(&hub->drained);
    pthread_mutex_destroy(&hub->lock);
    free(hub);
}

struct destination hub_destination(const struct hub *hub) {
    return driver_destination(hub->driver);
}

bool hub_is_inherited(const struct hub *hub) {
    return !system_is_marked_process(&hub->mark);
}

static void move_all(struct list *from, struct list *to) {
    LIST_EACH (submission, from, struct submission, in_queue) {
        list_remove(&submission->in_queue);
        list_append(to, &submission->in_queue);
    }
}

/* Leaves in `finished` the blocking calls whose threads must be woken. */
static void hand_out(struct hub *hub, struct list *finished, const struct submission *own) {
    LIST_EACH (submission, finished, struct submission, in_queue) {
        submission->finished = true;
        if (submission->account) {
            list_remove(&submission->in_queue);
            list_append(&hub->callbacks, &submission->in_queue);
            hub->running--;
            pthread_cond_signal(&hub->work);
        } else if (submission == own) {
            list_remove(&submission->in_queue);
        } else {
            list_remove(&submission->in_waiters);
        }
    }
}

static void *work(void *argument);

static bool start_worker(struct hub *hub) {
    if (!hub->has_worker) hub->has_worker = system_start_thread(&hub->worker, work, hub);
    return hub->has_worker;
}

/* Returns the waiter that drives next, if there is one. */
static struct submission *pass_role(struct hub *hub) {
    struct submission *next = LIST_FRONT(&hub->waiters, struct submission, in_waiters);
    if (next) {
        list_remove(&next->in_waiters);
        return next;
    }
    hub->driving = false;
    if (hub->has_guard && !hub->stopping) sentry_post(&hub->sentry, hub->driver);
    hub->has_chores = !hub->has_guard && driver_next_turn_us(hub->driver) != UINT64_MAX;
    if (hub->running || (hub->has_chores && start_worker(hub) && hub->worker_sleeps))
        pthread_cond_signal(&hub->work);
    return NULL;
}

/* Drives until `own` has finished. With NULL, until the worker has callbacks to run or no call to
 * wait for. The role has been given up when it returns. */
static void drive(struct hub *hub, struct submission *own, uint64_t now_us) {
    sentry_recall(&hub->sentry);
    driver_resume(hub->driver, now_us);
    for (;;) {
        struct list batch;
        list_init(&batch);
        pthread_mutex_lock(&hub->lock);
        move_all(&hub->incoming, &batch);
        pthread_mutex_unlock(&hub->lock);
        LIST_EACH (submission, &batch, struct submission, in_queue)
            driver_submit(hub->driver, &submission->job);

        list_init(&batch);
        for (struct client_job *job; (job = driver_next_finished(hub->driver));)
            list_append(&batch, &CONTAINER_OF(job, struct submission, job)->in_queue);

        pthread_mutex_lock(&hub->lock);
        hand_out(hub, &batch, own);
        bool done = own ? own->finished : !hub->running || !list_is_empty(&hub->callbacks);
        struct submission *next = done ? pass_role(hub) : NULL;
        pthread_mutex_unlock(&hub->lock);

        LIST_EACH (submission, &batch, struct submission, in_queue) sem_post(&submission->wake);
        if (next) sem_post(&next->wake);
        if (done) return;
        if (driver_has_jobs(hub->driver)) driver_wait(hub->driver);
    }
}

void hub_run(struct hub *hub, struct submission *submission, uint64_t now_us) {
    pthread_mutex_lock(&hub->lock);
    list_append(&hub->incoming, &submission->in_queue);
    bool waits = hub->driving;
    hub->driving = true;
    if (waits) {
        sem_init(&submission->wake, 0, 0);
        list_append(&hub->waiters, &submission->in_waiters);
    }
    pthread_mutex_unlock(&hub->lock);

    if (waits) {
        while (sem_wait(&submission->wake) != 0) continue; /* a signal */
        sem_destroy(&submission->wake);
        if (submission->finished) return;
        now_us = system_now_us();
    }
    drive(hub, submission, now_us);
}

/* Their room in the queue is free already, so that a callback can submit the next call. */
static void run_callbacks(struct hub *hub) {
    struct list due;
    list_init(&due);
    move_all(&hub->callbacks, &due);
    LIST_EACH (submission, &due, struct submission, in_queue) hub->queued_bytes -= submission->size;

    LIST_EACH (submission, &due, struct submission, in_queue) {
        pthread_mutex_unlock(&hub->lock);
        struct client_job *job = &submission->job;
        struct hub_account *account = submission->account;
        if (submission->done) submission->done(submission->context, job->results, job->count);
        zc_results_free(job->results, job->count);
        free(submission);
        pthread_mutex_lock(&hub->lock);
        if (--account->unfinished == 0) pthread_cond_broadcast(&hub->drained);
    }
}

/* True if it is time for chores. */
static bool rest(struct hub *hub) {
    if (!hub->has_chores) {
        hub->worker_sleeps = true;
        pthread_cond_wait(&hub->work, &hub->lock);
        hub->worker_sleeps = false;
        return false;
    }
    struct timespec until = system_monotonic_after(CHORE_EVERY_US);
    return pthread_cond_clockwait(&hub->work, &hub->lock, CLOCK_MONOTONIC, &until) != 0;
}

static void *work(void *argument) {
    struct hub *hub = argument;
    bool chores_due = false;
    pthread_mutex_lock(&hub->lock);
    while (!hub->stopping) {
        if (!list_is_empty(&hub->callbacks)) {
            run_callbacks(hub);
        } else if (!hub->driving && (hub->running || chores_due)) {
            hub->driving = true;
            chores_due = false;
            pthread_mutex_unlock(&hub->lock);
            drive(hub, NULL, system_now_us());
            pthread_mutex_lock(&hub->lock);
        } else {
            chores_due = rest(hub);
        }
    }
    pthread_mutex_unlock(&hub->lock);
    return NULL;
}

static void *stand_guard(void *argument) {
    struct hub *hub = argument;
    for (;;) {
        bool was_due = sentry_sleep(&hub->sentry);
        pthread_mutex_lock(&hub->lock);
        if (was_due) hub->sentry.due_us = 0;
        bool stopping = hub->stopping, drives = !stopping && !hub->driving;
        hub->driving |= drives;
        pthread_mutex_unlock(&hub->lock);
        if (stopping) return NULL;
        if (!drives) continue;
        sentry_recall(&hub->sentry);
        driver_poll(hub->driver);
        drive(hub, NULL, system_now_us());
    }
}

static zc_status admit(struct hub *hub, const struct submission *submission) {
    if (submission->account->closing) return ZC_INVALID;
    if (hub->queued_bytes && hub->queued_bytes + submission->size > hub->max_queued_bytes)
        return ZC_BUSY;
    return start_worker(hub) ? ZC_OK : ZC_NO_RESOURCES;
}

zc_status hub_queue(struct hub *hub, struct submission *submission) {
    pthread_mutex_lock(&hub->lock);
    zc_status status = admit(hub, submission);
    if (status == ZC_OK) {
        list_append(&hub->incoming, &submission->in_queue);
        hub->queued_bytes += submission->size;
        hub->running++;
        submission->account->unfinished++;
        if (!hub->driving) pthread_cond_signal(&hub->work);
    }
    pthread_mutex_unlock(&hub->lock);
    return status;
}

bool hub_drain(struct hub *hub, struct hub_account *account, bool closing) {
    pthread_mutex_lock(&hub->lock);
    bool in_callback = hub->has_worker && pthread_equal(hub->worker, pthread_self());
    if (!in_callback) {
        account->closing |= closing;
        while (account->unfinished) pthread_cond_wait(&hub->drained, &hub->lock);
    }
    pthread_mutex_unlock(&hub->lock);
    return !in_callback;
}
