/* A lock, and a way to sleep under it until something changes or a deadline passes. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define NO_DEADLINE UINT64_MAX

struct monitor {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
};

#define MONITOR_INITIALIZER \
    { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER }

static inline uint64_t monitor_now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static inline void monitor_enter(struct monitor *monitor) {
    pthread_mutex_lock(&monitor->mutex);
}

static inline void monitor_leave(struct monitor *monitor) {
    pthread_mutex_unlock(&monitor->mutex);
}

static inline void monitor_notify(struct monitor *monitor) {
    pthread_cond_broadcast(&monitor->changed);
}

/* Returns false once the deadline, on monitor_now_ms's clock, has passed. May return early. */
static inline bool monitor_wait(struct monitor *monitor, uint64_t deadline_ms) {
    struct timespec deadline = {.tv_sec = (time_t)(deadline_ms / 1000),
                                .tv_nsec = (long)(deadline_ms % 1000) * 1000000};
    return !pthread_cond_clockwait(&monitor->changed, &monitor->mutex, CLOCK_MONOTONIC, &deadline);
}
