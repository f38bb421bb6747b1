/* What the library asks of the system besides sockets. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* CLOCK_MONOTONIC. */
uint64_t system_now_us(void);

/* Fills at most 256 bytes, well enough for a secret. */
bool system_random(void *bytes, size_t length);

/* The new thread blocks every signal. */
bool system_start_thread(pthread_t *thread, void *(*run)(void *), void *argument);
