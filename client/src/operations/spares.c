#include "client/src/operations/spares.h"

#include <malloc.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>

/* Only ever tried, so it is harmless if a child of fork finds it held. */
static atomic_flag is_locked = ATOMIC_FLAG_INIT;

static void *spares[MAX_SPARE_BYTES / LEAST_SPARE_BYTES];
static size_t spare_count;
static atomic_size_t spare_bytes;

static bool try_lock(void) {
    return !atomic_flag_test_and_set_explicit(&is_locked, memory_order_acquire);
}

static void unlock(void) {
    atomic_flag_clear_explicit(&is_locked, memory_order_release);
}

static void *take_latest(void) {
    if (!try_lock()) return NULL;
    void *spare = spare_count ? spares[--spare_count] : NULL;
    spare_bytes -= malloc_usable_size(spare);
    unlock();
    return spare;
}

/* A spare that does not fit is freed, so the stock follows the sizes in use. */
void *spares_take(size_t size) {
    if (size < LEAST_SPARE_BYTES) return malloc(size);
    void *spare = take_latest();
    size_t room = malloc_usable_size(spare);
    if (size <= room && room <= size + size / 4) return spare;
    free(spare);
    return malloc(size);
}

static bool has_room_for(size_t size) {
    return spare_bytes + size <= MAX_SPARE_BYTES;
}

/* Near hits keep the stock full, and their threads must not fight over its lock. */
static bool keep(void *memory) {
    size_t size = malloc_usable_size(memory);
    if (size < LEAST_SPARE_BYTES || !has_room_for(size) || !try_lock()) return false;
    bool is_kept = has_room_for(size);
    if (is_kept) {
        spares[spare_count++] = memory;
        spare_bytes += size;
    }
    unlock();
    return is_kept;
}

void spares_give(void *memory) {
    if (memory && !keep(memory)) free(memory);
}

void spares_free(void) {
    for (void *spare; (spare = take_latest());) free(spare);
}
