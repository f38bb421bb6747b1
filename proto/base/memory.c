#include "proto/base/memory.h"

#include <stdio.h>
#include <stdlib.h>

void out_of_memory(size_t wanted_bytes) {
    fprintf(stderr, "zcache: the system refused %zu more bytes of memory\n", wanted_bytes);
    abort();
}

void *must_allocate(size_t bytes) {
    void *memory = malloc(bytes ? bytes : 1);
    if (!memory) out_of_memory(bytes);
    return memory;
}

void *must_allocate_zeroed(size_t count, size_t bytes_each) {
    void *memory = calloc(count ? count : 1, bytes_each);
    if (!memory) out_of_memory(count * bytes_each);
    return memory;
}
