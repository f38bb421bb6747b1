/* A lock, and a way to sleep under it until something changes or a deadline passes. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#define NO_DEADLINE UINT64_MAX

struct lock {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
};

#define LOCK_INITIALIZER \
    { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER }

static inline uint64_t steady_now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static inline void lock_acquire(struct lock *lock) {
    pthread_mutex_lock(&lock->mutex);
}

static inline void lock_release(struct lock *lock) {
    pthread_mutex_unlock(&lock->mutex);
}

static inline void lock_notify(struct lock *lock) {
    pthread_cond_broadcast(&lock->changed);
}

/* Returns false once the deadline, on steady_now_ms's clock, has passed. May return early. */
static inline bool lock_wait(struct lock *lock, uint64_t deadline_ms) {
    struct timespec deadline = {.tv_sec = (time_t)(deadline_ms / 1000),
                                .tv_nsec = (long)(deadline_ms % 1000) * 1000000};
    return !pthread_cond_clockwait(&lock->changed, &lock->mutex, CLOCK_MONOTONIC, &deadline);
}
