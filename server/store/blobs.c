#include "server/store/blobs.h"

#include <stdlib.h>
#include <string.h>

#include "proto/base/memory.h"
#include "server/store/mapping.h"

enum { UNIT_BYTES = 4096, CLASSES_PER_DOUBLING = 16, SHARED_REGION_BYTES = 8 * MIB };

struct blob_class {
    size_t index, capacity;
};

struct region {
    struct blob_class size;
    size_t blob_count, cold_count;
    struct blob blobs[];
};

/* Whole units, rounded up to five binary digits. */
static struct blob_class class_for(size_t length) {
    size_t digits = (length - 1) / UNIT_BYTES, shift = 0;
    for (; digits >= 2 * CLASSES_PER_DOUBLING; shift++) digits /= 2;
    return (struct blob_class){shift * CLASSES_PER_DOUBLING + digits,
                               ((digits + 1) << shift) * UNIT_BYTES};
}

size_t blob_capacity_for(size_t length) {
    return class_for(length).capacity;
}

void blobs_init(struct blobs *blobs) {
    *blobs = (struct blobs){0};
    for (size_t i = 0; i < BLOB_CLASSES; i++) list_init(&blobs->free[i]);
    list_init(&blobs->warm);
}

void blobs_destroy(struct blobs *blobs) {
    while (blobs->warm_bytes) blobs_cool(blobs);
}

/* Blobs that shared a huge page could not be cooled one by one. */
static void open_region(struct blobs *blobs, struct blob_class size) {
    bool is_huge = size.capacity >= HUGE_PAGE_BYTES;
    size_t count = is_huge ? 1 : SHARED_REGION_BYTES / size.capacity;
    char *bytes = mapping_open(count * size.capacity, is_huge);
    struct region *region = must_allocate(sizeof *region + count * sizeof(struct blob));
    *region = (struct region){.size = size, .blob_count = count, .cold_count = count};
    for (size_t i = 0; i < count; i++) {
        region->blobs[i] = (struct blob){.bytes = bytes + i * size.capacity, .region = region};
        list_append(&blobs->free[size.index], &region->blobs[i].in_class);
    }
}

static void close_region(struct region *region) {
    for (size_t i = 0; i < region->blob_count; i++) list_remove(&region->blobs[i].in_class);
    mapping_close(region->blobs[0].bytes, region->blob_count * region->size.capacity);
    free(region);
}

struct blob *blobs_allocate(struct blobs *blobs, size_t length) {
    struct blob_class size = class_for(length);
    struct list *free_blobs = &blobs->free[size.index];
    if (list_is_empty(free_blobs)) open_region(blobs, size);
    struct blob *blob = CONTAINER_OF(free_blobs->next, struct blob, in_class);
    list_remove(&blob->in_class);

    if (blob->warm_bytes)
        list_remove(&blob->by_age);
    else
        blob->region->cold_count--;
    blobs->warm_bytes -= blob->warm_bytes;

    size_t cold_bytes = size.capacity - blob->warm_bytes;
    if (cold_bytes) mapping_populate(blob->bytes + blob->warm_bytes, cold_bytes);
    blobs->fresh_bytes += cold_bytes;
    return blob;
}

void blobs_free(struct blobs *blobs, struct blob *blob) {
    struct blob_class size = blob->region->size;
    blob->warm_bytes = size.capacity;
    blobs->warm_bytes += size.capacity;
    list_append(blobs->free[size.index].next, &blob->in_class); /* before the first */
    list_append(&blobs->warm, &blob->by_age);
}

/* A huge blob has its region to itself, so its pages can move with no copying. */
static bool remap(struct blobs *blobs, struct blob *blob, struct blob_class size) {
    size_t old_capacity = blob->region->size.capacity;
    if (MIN(old_capacity, size.capacity) < HUGE_PAGE_BYTES) return false;
    char *bytes = mapping_resize(blob->bytes, old_capacity, size.capacity);
    if (!bytes) return false;
    blob->bytes = bytes;
    blob->region->size = size;
    blobs->fresh_bytes += size.capacity - MIN(old_capacity, size.capacity);
    return true;
}

struct blob *blobs_resize(struct blobs *blobs, struct blob *blob, size_t old_length,
                          size_t length) {
    struct blob_class size = class_for(length);
    if (size.index == blob->region->size.index || remap(blobs, blob, size)) return blob;
    struct blob *successor = blobs_allocate(blobs, length);
    memcpy(successor->bytes, blob->bytes, MIN(old_length, length));
    blobs_free(blobs, blob);
    return successor;
}

size_t blobs_cool(struct blobs *blobs) {
    struct blob *blob = CONTAINER_OF(blobs->warm.next, struct blob, by_age);
    size_t kept = (blob->warm_bytes - 1) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
    size_t released = blob->warm_bytes - kept;
    mapping_release(blob->bytes + kept, released);
    blob->warm_bytes = kept;
    blobs->warm_bytes -= released;
    if (kept) return released;

    struct region *region = blob->region;
    list_remove(&blob->by_age);
    list_remove(&blob->in_class);
    list_append(&blobs->free[region->size.index], &blob->in_class);
    if (++region->cold_count == region->blob_count) close_region(region);
    return released;
}
