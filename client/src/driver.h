/* Hosts the engine on real sockets. It has no thread and no lock: whoever calls it does the I/O,
 * and only one thread may at a time. */
#pragma once

#include "client/src/engine.h"

struct driver;

/* The options have been checked, and all is copied. NULL means no resources. */
struct driver *driver_open(const zc_options *options, const char *const *addresses,
                           size_t address_count, uint64_t slack_us);
void driver_close(struct driver *driver);

/* Options that lead to the same cluster, and borrow from the driver. Any thread may ask. */
zc_options driver_destination(const struct driver *driver);

/* Call it first, after a pause. It notices a connection that has closed meanwhile, before a write
 * is sent into it and put in doubt. */
void driver_resume(struct driver *driver, uint64_t now_us);

void driver_submit(struct driver *driver, struct client_job *job);

/* Sends what is due. Call it until it returns NULL. */
struct client_job *driver_next_finished(struct driver *driver);

/* Waits for input, but so briefly that nobody need interrupt it for a new job's deadline. */
void driver_wait(struct driver *driver);

/* True while there is work to do, even if there is no job. */
bool driver_is_busy(const struct driver *driver);
