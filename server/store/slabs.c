#include "server/store/slabs.h"

#include <string.h>

enum {
    MIN_SLOT_WORDS = PAGE_BYTES / MAX_SLOTS_PER_PAGE / WORD_BYTES,
    PAGE_WORDS = PAGE_BYTES / WORD_BYTES,
    MAX_EXACT_WORDS = 32,
    CLASSES_PER_DOUBLING = 16,
    NO_SLOT = UINT16_MAX,
    EVACUATION_CANDIDATES = 16,
};

/* Small sizes have a class for each word. Larger ones go by how many fit a page, to five binary
 * digits, so that no page has a useless tail. */
struct size_class size_class_for(size_t bytes) {
    uint32_t words = MAX((uint32_t)howmany(bytes, WORD_BYTES), MIN_SLOT_WORDS);
    if (LIKELY(words <= MAX_EXACT_WORDS))
        return (struct size_class){(uint8_t)words, words * WORD_BYTES};

    uint32_t digits = PAGE_WORDS / words, shift = 0;
    for (; digits >= 2 * CLASSES_PER_DOUBLING; shift++) digits /= 2;
    return (struct size_class){(uint8_t)(MAX_EXACT_WORDS + shift * CLASSES_PER_DOUBLING + digits),
                               PAGE_WORDS / (digits << shift) * WORD_BYTES};
}

static void add_excess_pages(struct slabs *slabs, struct slab_class *slab, int change) {
    slab->excess_pages += (uint32_t)change;
    slabs->excess_pages += (uint32_t)change;
}

static void add_page(struct slabs *slabs, struct size_class size) {
    struct slab_class *slab = &slabs->classes[size.index];
    uint32_t number = pages_take(&slabs->pages);
    struct page *page = &slabs->pages.directory[number];
    page->class_index = size.index;
    page->slot_words = (uint16_t)(size.slot_bytes / WORD_BYTES);
    page->used_slots = page->carved_slots = 0;
    page->free_slot = NO_SLOT;
    slab->slots_per_page = PAGE_BYTES / size.slot_bytes;
    ring_push_front(&slabs->pages, &slab->open_ring, number);
    add_excess_pages(slabs, slab, +1);
}

static uint32_t handle_of(uint32_t page_number, uint32_t slot) {
    return page_number << SLOT_INDEX_BITS | slot;
}

static uint16_t next_free_slot(const struct slabs *slabs, uint32_t page_number, uint16_t slot) {
    uint16_t next;
    memcpy(&next, slabs_at(slabs, handle_of(page_number, slot)), sizeof next);
    return next;
}

uint32_t slabs_allocate(struct slabs *slabs, struct size_class size) {
    struct slab_class *slab = &slabs->classes[size.index];
    if (UNLIKELY(slab->open_ring == NO_PAGE)) add_page(slabs, size);
    uint32_t number = slab->open_ring;
    struct page *page = &slabs->pages.directory[number];

    uint16_t slot = page->free_slot;
    if (slot == NO_SLOT)
        slot = page->carved_slots++;
    else
        page->free_slot = next_free_slot(slabs, number, slot);

    if (++page->used_slots == slab->slots_per_page)
        ring_remove(&slabs->pages, &slab->open_ring, number);
    if (slab->excess_slots == 0) {
        slab->excess_slots = slab->slots_per_page;
        add_excess_pages(slabs, slab, -1);
    }
    slab->excess_slots--;
    return handle_of(number, slot);
}

void slabs_free(struct slabs *slabs, uint32_t handle) {
    uint32_t number = handle >> SLOT_INDEX_BITS;
    struct page *page = slabs_page_of(slabs, handle);
    struct slab_class *slab = &slabs->classes[page->class_index];
    memcpy(slabs_at(slabs, handle), &page->free_slot, sizeof page->free_slot);
    page->free_slot = handle % MAX_SLOTS_PER_PAGE;

    if (++slab->excess_slots == slab->slots_per_page) {
        slab->excess_slots = 0;
        add_excess_pages(slabs, slab, +1);
    }
    if (page->used_slots-- == slab->slots_per_page)
        ring_push_front(&slabs->pages, &slab->open_ring, number);
    if (page->used_slots == 0) {
        ring_remove(&slabs->pages, &slab->open_ring, number);
        pages_give(&slabs->pages, number);
        shelf_remove(&slabs->numbers, number);
        add_excess_pages(slabs, slab, -1);
    }
}

static struct slab_class *most_wasteful_class(struct slabs *slabs) {
    struct slab_class *worst = slabs->classes;
    for (struct slab_class *slab = worst; slab < slabs->classes + SLAB_CLASSES; slab++)
        if (slab->excess_pages > worst->excess_pages) worst = slab;
    return worst;
}

/* Slots are taken from the front of a ring, so sparse pages gather at its back. */
static uint32_t sparse_page(const struct page *directory, uint32_t ring) {
    uint32_t sparsest = ring, number = ring;
    for (int i = 0; i < EVACUATION_CANDIDATES; i++) {
        number = directory[number].previous;
        if (directory[number].used_slots < directory[sparsest].used_slots) sparsest = number;
    }
    return sparsest;
}

void slabs_pick_evacuees(struct slabs *slabs, struct evacuees *evacuees) {
    struct slab_class *slab = most_wasteful_class(slabs);
    uint32_t number = sparse_page(slabs->pages.directory, slab->open_ring);
    const struct page *page = &slabs->pages.directory[number];

    /* At the back, the page gets none of the copies. */
    ring_remove(&slabs->pages, &slab->open_ring, number);
    ring_push_back(&slabs->pages, &slab->open_ring, number);

    bool is_free[MAX_SLOTS_PER_PAGE] = {0};
    for (uint16_t slot = page->free_slot; slot != NO_SLOT;
         slot = next_free_slot(slabs, number, slot))
        is_free[slot] = true;

    evacuees->are_buckets = page->class_index == BUCKET_CLASS;
    evacuees->count = 0;
    for (uint32_t slot = 0; slot < page->carved_slots; slot++)
        if (!is_free[slot]) evacuees->handles[evacuees->count++] = handle_of(number, slot);
}

uint32_t slabs_copy(struct slabs *slabs, uint32_t handle) {
    const struct page *page = slabs_page_of(slabs, handle);
    struct size_class size = {page->class_index, (uint32_t)page->slot_words * WORD_BYTES};
    uint32_t copy = slabs_allocate(slabs, size);
    memcpy(slabs_at(slabs, copy), slabs_at(slabs, handle), size.slot_bytes);
    return copy;
}
