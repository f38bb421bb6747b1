/* Slots of up to a page, known by 32-bit handles. Each page is cut into slots of one size class.
 *
 * A page that empties goes back at once. When the holes of a class add up to a page, its user can
 * empty one by moving slots: see slabs_pick_evacuees. */
#pragma once

#include "server/store/pages.h"
#include "server/store/shelf.h"

enum {
    NO_HANDLE = 0,
    SLOT_INDEX_BITS = 32 - PAGE_NUMBER_BITS,
    MAX_SLOTS_PER_PAGE = 1 << SLOT_INDEX_BITS,
    WORD_BYTES = 8,
    CACHE_LINE_BYTES = 64,
    /* One cache line each, and apart from entries, so that a slot's page tells what it holds. */
    BUCKET_CLASS = 0,
    SLAB_CLASSES = 112,
};

struct size_class {
    uint8_t index;
    uint32_t slot_bytes;
};

struct slab_class {
    uint32_t open_ring; /* its pages that have a free slot */
    /* Its free slots, as whole pages and a remainder. */
    uint32_t excess_pages, excess_slots;
    uint32_t slots_per_page;
};

struct slabs {
    struct pages pages;
    uint32_t excess_pages; /* what moving slots could free */
    struct slab_class classes[SLAB_CLASSES];
    struct shelf numbers; /* by page, for each slot: see roster.h */
};

/* The smallest class that holds `bytes`, which is at most a page. */
struct size_class size_class_for(size_t bytes);

uint32_t slabs_allocate(struct slabs *slabs, struct size_class size);
void slabs_free(struct slabs *slabs, uint32_t handle);

static inline struct page *slabs_page_of(const struct slabs *slabs, uint32_t handle) {
    return &slabs->pages.directory[handle >> SLOT_INDEX_BITS];
}

static inline void *slabs_at(const struct slabs *slabs, uint32_t handle) {
    const struct page *page = slabs_page_of(slabs, handle);
    return page->bytes + (size_t)(handle % MAX_SLOTS_PER_PAGE) * page->slot_words * WORD_BYTES;
}

struct evacuees {
    bool are_buckets;
    size_t count;
    uint32_t handles[MAX_SLOTS_PER_PAGE];
};

/* Lists the used slots of a page that the others have room for. There must be an excess page. Copy
 * each with slabs_copy, mend what refers to it, and free it. */
void slabs_pick_evacuees(struct slabs *slabs, struct evacuees *evacuees);
uint32_t slabs_copy(struct slabs *slabs, uint32_t handle);
