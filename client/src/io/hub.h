/* Lets any number of threads share one driver.
 *
 * One thread at a time drives: it does the I/O for its own call and for all that are queued
 * meanwhile. When its call is done, it passes the role to a thread that is still waiting. So a lone
 * caller wakes nobody. A worker thread, started when first needed, runs the callbacks, and drives
 * when there is work and no caller. With a near cache, a guard thread drives whenever nobody else
 * is there to read an invalidation, so that no slow callback delays one. */
#pragma once

#include <semaphore.h>

#include "client/src/io/driver.h"

struct hub;

/* One handle's asynchronous calls. It starts zeroed, and is the hub's own. */
struct hub_account {
    size_t unfinished;
    bool closing;
};

struct submission {
    struct client_job job;

    /* Only for an asynchronous call, which is one allocation of `size` bytes. */
    struct hub_account *account;
    zc_callback *done;
    void *context;
    size_t size;

    /* The hub's own. */
    struct list in_queue, in_waiters;
    sem_t wake;
    bool finished;
};

/* Takes the driver, also when it returns NULL for lack of memory. */
struct hub *hub_open(struct driver *driver, size_t max_queued_bytes);

/* It starts with one owner, and the last release frees it. */
void hub_retain(struct hub *hub);
void hub_release(struct hub *hub);

/* As driver_destination. */
struct destination hub_destination(const struct hub *hub);

/* True in a forked child, which has neither the threads nor the right to use the sockets. */
bool hub_is_inherited(const struct hub *hub);

/* Returns once the job has finished. */
void hub_run(struct hub *hub, struct submission *submission, uint64_t now_us);

/* With ZC_OK the hub frees the submission, after its callback. Otherwise ZC_BUSY, ZC_NO_RESOURCES,
 * or ZC_INVALID if the account is closing. */
zc_status hub_queue(struct hub *hub, struct submission *submission);

/* Waits for the account's callbacks. False, at once, if this thread is running a callback. */
bool hub_drain(struct hub *hub, struct hub_account *account, bool closing);
