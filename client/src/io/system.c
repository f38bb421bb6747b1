#include "client/src/io/system.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

uint64_t system_now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

/* A reading stands until the cycle counter, which runs at well over 100 MHz, has moved on. A
 * counter that was reset counts as that too. */
uint64_t system_now_or_later_us(void) {
#ifdef __x86_64__
    enum { REUSE_CYCLES = 10000, REUSE_US = 100 };
    static _Thread_local struct { uint64_t cycles, until_us; } reading;
    uint64_t cycles = __builtin_ia32_rdtsc();
    if (cycles - reading.cycles >= REUSE_CYCLES) {
        reading.cycles = cycles;
        reading.until_us = system_now_us() + REUSE_US;
    }
    return reading.until_us;
#else
    return system_now_us();
#endif
}

struct timespec system_monotonic_after(uint64_t wait_us) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t until_us = (uint64_t)now.tv_nsec / 1000 + wait_us;
    return (struct timespec){now.tv_sec + (time_t)(until_us / 1000000),
                             (long)(until_us % 1000000 * 1000)};
}

bool system_random(void *bytes, size_t length) {
    return getentropy(bytes, length) == 0;
}

struct process_mark system_mark_process(void) {
    struct process_mark mark = {.process = getpid()};
    char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED) return mark;
    if (madvise(page, 1, MADV_WIPEONFORK) == 0) {
        *page = 1;
        mark.page = page;
    } else {
        munmap(page, 1);
    }
    return mark;
}

bool system_is_marked_process(const struct process_mark *mark) {
    return mark->page ? *mark->page != 0 : mark->process == getpid();
}

void system_unmark_process(struct process_mark *mark) {
    if (mark->page) munmap(mark->page, 1);
}

bool system_start_thread(pthread_t *thread, void *(*run)(void *), void *argument) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error == 0;
}

void system_free_secret(char *secret) {
    if (secret) explicit_bzero(secret, strlen(secret));
    free(secret);
}
