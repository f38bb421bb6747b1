/* The memory of freed results, kept for the next ones. When a batch's large results are freed
 * together, glibc gives their pages to the kernel, and the next batch spends most of its time on
 * faulting them in again.
 *
 * A result may outlive its client, so the process has one stock. No call waits for another thread.
 */
#pragma once

#include "proto/base/common.h"

#define LEAST_SPARE_BYTES KIB
#define MAX_SPARE_BYTES (4 * MIB) /* in all */

/* Like malloc and free, with which they can be mixed. */
void *spares_take(size_t size);
void spares_give(void *memory);

void spares_free(void);
