/* Where a thread sleeps until the driver, which nobody drives meanwhile, has input or is due. */
#pragma once

#include "client/src/io/driver.h"

struct sentry {
    int poller, timer;
    uint64_t due_us; /* the timer's; 0 once it has gone off */
    struct pollfd watched[DRIVER_MAX_INTERESTS];
    size_t watched_count;
};

/* False means no descriptors. Close it in either case. */
bool sentry_open(struct sentry *sentry);
void sentry_close(struct sentry *sentry);

/* For the thread that drives: as it stops, and as it starts. So its own replies wake nobody. */
void sentry_post(struct sentry *sentry, const struct driver *driver);
void sentry_recall(struct sentry *sentry);

void sentry_wake_at(struct sentry *sentry, uint64_t due_us);

/* Each cause wakes it once. True if that was the timer: then zero `due_us`. */
bool sentry_sleep(const struct sentry *sentry);
