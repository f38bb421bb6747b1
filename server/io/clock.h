/* The machine's clocks and randomness, as the logic below the host takes them. */
#pragma once

#include "server/cluster/partition.h"

struct instant clock_now(void);
uint64_t clock_boot_us(void);

/* Fit for secrets. */
void random_fill(void *bytes, size_t count);
