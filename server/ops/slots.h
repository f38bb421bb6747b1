/* Finds items by handle in one step. A handle is a serial number above a slot: slots are reused and
 * serial numbers are not, so an old handle finds nothing. A zeroed table is empty. */
#pragma once

#include <stdint.h>

#include "proto/base/buffer.h"

enum { HANDLE_SLOT_BITS = 20, MAX_SLOTS = 1 << HANDLE_SLOT_BITS };

struct slots {
    struct buffer places, vacancies;
    uint64_t last_serial;
};

/* The handle is never 0. There must be fewer than MAX_SLOTS items. */
uint64_t slots_add(struct slots *slots, void *item);
void slots_remove(struct slots *slots, uint64_t handle);

/* In place of those two, for a table that mirrors another's. Returns the slot's old item. */
void *slots_mirror(struct slots *slots, uint64_t handle, void *item);

/* These return NULL if there is none. */
void *slots_find(const struct slots *slots, uint64_t handle);
void *slots_next(const struct slots *slots, size_t *position);

void slots_free(struct slots *slots);
