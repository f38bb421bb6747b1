/* Hosts the engine on real sockets. It has no thread and no lock: whoever calls it does the I/O,
 * and only one thread may at a time. */
#pragma once

#include <poll.h>

#include "client/src/engine/engine.h"
#include "proto/tls/credentials.h"

struct driver;

enum { DRIVER_MAX_INTERESTS = 4 * MAX_NODES + 1 }; /* more than the router has links */

/* The options have been checked, and all is copied. `tls` may be NULL. NULL means no resources. */
struct driver *driver_open(const zc_options *options, struct tls_credentials *tls,
                           const char *const *addresses, size_t address_count, uint64_t slack_us);
void driver_close(struct driver *driver);

/* What leads to the same cluster. It borrows from the driver. Any thread may ask. */
struct destination {
    zc_options options;
    struct tls_credentials *tls;
};
struct destination driver_destination(const struct driver *driver);

/* NULL if there is none. */
struct near_cache *driver_near(const struct driver *driver);

/* Call it first, after a pause. It notices a connection that has closed meanwhile, before a write
 * is sent into it and put in doubt. */
void driver_resume(struct driver *driver, uint64_t now_us);

void driver_submit(struct driver *driver, struct client_job *job);

/* Sends what is due. Call it until it returns NULL. */
struct client_job *driver_next_finished(struct driver *driver);

/* Waits for input, but so briefly that nobody need interrupt it for a new job's deadline. */
void driver_wait(struct driver *driver);

/* Takes the input that has come, without waiting. */
void driver_poll(struct driver *driver);

bool driver_has_jobs(const struct driver *driver);

/* What it waits for: a time, which may be UINT64_MAX, and descriptors, whose count it returns. */
uint64_t driver_next_turn_us(const struct driver *driver);
size_t driver_interests(const struct driver *driver, struct pollfd *interests);
