/* Room for large keys and values. A blob moves only to change its capacity.
 *
 * Blobs of one capacity lie side by side in a region of address space. A freed blob stays warm
 * (resident), so that the next of its capacity takes no page faults, until it is cooled. A cold
 * blob costs no memory, so a few live ones pin nothing. */
#pragma once

#include <stdint.h>

#include "proto/base/list.h"

enum { MIN_BLOB_BYTES = 16 * 1024, BLOB_CLASSES = 176 };

struct blob {
    char *bytes;
    uint64_t key_hash; /* if it holds a key, which is too long to hash again at every move */
    struct region *region;
    size_t warm_bytes;
    struct list in_class; /* while it is free */
    struct list by_age;   /* while it is warm */
};

struct blobs {
    struct list free[BLOB_CLASSES]; /* the warm before the cold */
    struct list warm;               /* oldest first */
    size_t warm_bytes;
    size_t fresh_bytes; /* grows by what is taken from the system; the pool resets it */
};

void blobs_init(struct blobs *blobs);
/* Free every blob first. */
void blobs_destroy(struct blobs *blobs);

size_t blob_capacity_for(size_t length);

struct blob *blobs_allocate(struct blobs *blobs, size_t length);
void blobs_free(struct blobs *blobs, struct blob *blob);

/* Returns the blob that takes its place, with the bytes that fit both lengths. */
struct blob *blobs_resize(struct blobs *blobs, struct blob *blob, size_t old_length, size_t length);

/* Gives back the oldest warm blob, or a huge page of it, and returns how many bytes that was.
 * There must be one. */
size_t blobs_cool(struct blobs *blobs);
