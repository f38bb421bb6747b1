/* Allocation for the programs, which cannot go on without memory: these abort with a message.
 * The client library must never end its host, so it calls malloc and checks. */
#pragma once

#include <stddef.h>

_Noreturn void out_of_memory(size_t wanted_bytes);

void *must_allocate(size_t bytes);
void *must_allocate_zeroed(size_t count, size_t bytes_each);
