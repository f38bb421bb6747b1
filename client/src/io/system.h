/* What the library asks of the system besides sockets. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* CLOCK_BOOTTIME, so that a near cache's copies age while the machine is suspended. */
uint64_t system_now_us(void);

/* Never behind that clock, and at most 100 us ahead. In quick succession it costs less. */
uint64_t system_now_or_later_us(void);

/* For a timed wait, whose clock falls behind those whenever the machine is suspended. */
struct timespec system_monotonic_after(uint64_t wait_us);

/* Fills at most 256 bytes, well enough for a secret. */
bool system_random(void *bytes, size_t length);

/* Tells the process that made it from a forked child, usually with no system call. */
struct process_mark {
    pid_t process;
    char *page; /* the kernel wipes a child's copy; NULL if it cannot */
};

struct process_mark system_mark_process(void);
bool system_is_marked_process(const struct process_mark *mark);
void system_unmark_process(struct process_mark *mark);

/* The new thread blocks every signal. */
bool system_start_thread(pthread_t *thread, void *(*run)(void *), void *argument);

/* Wipes the text first. NULL is fine. */
void system_free_secret(char *secret);
