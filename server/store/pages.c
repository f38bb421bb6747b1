#include "server/store/pages.h"

#include <stdalign.h>
#include <string.h>

#include "server/store/array.h"
#include "server/store/mapping.h"

enum {
    FRAMES_PER_CHUNK = HUGE_PAGE_BYTES / PAGE_BYTES,
    /* A huge page is resident from its first byte. In a pool small enough for that to show, a
     * chunk becomes one only once it is full. */
    SMALL_PAGE_CHUNKS = 16 * MIB / HUGE_PAGE_BYTES,
};

struct chunk {
    char *bytes;
    uint32_t page_in_frame[FRAMES_PER_CHUNK];
};

void ring_push_back(struct pages *pages, uint32_t *ring, uint32_t number) {
    struct page *page = &pages->directory[number];
    if (*ring == NO_PAGE) {
        *ring = page->next = page->previous = number;
        return;
    }
    struct page *first = &pages->directory[*ring];
    page->next = *ring;
    page->previous = first->previous;
    pages->directory[first->previous].next = number;
    first->previous = number;
}

void ring_push_front(struct pages *pages, uint32_t *ring, uint32_t number) {
    ring_push_back(pages, ring, number);
    *ring = number;
}

void ring_remove(struct pages *pages, uint32_t *ring, uint32_t number) {
    const struct page *page = &pages->directory[number];
    pages->directory[page->previous].next = page->next;
    pages->directory[page->next].previous = page->previous;
    if (*ring == number) *ring = page->next == number ? NO_PAGE : page->next;
}

static uint32_t take_number(struct pages *pages) {
    uint32_t number = pages->vacant_ring;
    if (number != NO_PAGE) {
        ring_remove(pages, &pages->vacant_ring, number);
        return number;
    }
    if (pages->number_count >> PAGE_NUMBER_BITS) out_of_memory(PAGE_BYTES);
    pages->directory = array_make_room(pages->directory, pages->number_count, sizeof(struct page));
    return pages->number_count++;
}

void pages_init(struct pages *pages) {
    static const alignas(64) char zeros[PAGE_BYTES];
    *pages = (struct pages){0};
    take_number(pages);
    pages->directory[NO_PAGE] = (struct page){.bytes = (char *)zeros};
}

void pages_destroy(struct pages *pages) {
    for (uint32_t i = 0; i < howmany(pages->frame_count, FRAMES_PER_CHUNK); i++)
        mapping_close(pages->chunks[i].bytes, HUGE_PAGE_BYTES);
    free(pages->chunks);
    free(pages->directory);
}

static void open_chunk(struct pages *pages, uint32_t index) {
    bool may_be_huge = !pages->forgoes_huge_pages;
    if (may_be_huge && index > 0 && index <= SMALL_PAGE_CHUNKS)
        mapping_allow_huge_pages(pages->chunks[index - 1].bytes, HUGE_PAGE_BYTES);
    pages->chunks = array_make_room(pages->chunks, index, sizeof(struct chunk));
    pages->chunks[index].bytes =
        mapping_open(HUGE_PAGE_BYTES, may_be_huge && index >= SMALL_PAGE_CHUNKS);
}

static uint32_t *page_in_frame(const struct pages *pages, uint32_t frame) {
    return &pages->chunks[frame / FRAMES_PER_CHUNK].page_in_frame[frame % FRAMES_PER_CHUNK];
}

static uint32_t take_fresh(struct pages *pages) {
    uint32_t frame = pages->frame_count++;
    uint32_t chunk = frame / FRAMES_PER_CHUNK;
    size_t offset = (size_t)(frame % FRAMES_PER_CHUNK) * PAGE_BYTES;
    if (offset == 0) open_chunk(pages, chunk);

    uint32_t number = *page_in_frame(pages, frame) = take_number(pages);
    pages->directory[number] =
        (struct page){.bytes = pages->chunks[chunk].bytes + offset, .frame = frame};
    return number;
}

static uint32_t take_spare(struct pages *pages, uint32_t number) {
    ring_remove(pages, &pages->spare_ring, number);
    pages->directory[number].is_spare = false;
    pages->spare_count--;
    return number;
}

uint32_t pages_take(struct pages *pages) {
    pages->taken_bytes += PAGE_BYTES;
    return pages->spare_count ? take_spare(pages, pages->spare_ring) : take_fresh(pages);
}

void pages_give(struct pages *pages, uint32_t number) {
    ring_push_front(pages, &pages->spare_ring, number);
    pages->directory[number].is_spare = true;
    pages->spare_count++;
}

void pages_retire_spare(struct pages *pages) {
    uint32_t top_frame = --pages->frame_count;
    uint32_t top_number = *page_in_frame(pages, top_frame);
    struct page *top = &pages->directory[top_number];
    char *top_bytes = top->bytes;

    uint32_t spare_number = take_spare(pages, top->is_spare ? top_number : pages->spare_ring);
    if (spare_number != top_number) {
        const struct page *spare = &pages->directory[spare_number];
        top->bytes = memcpy(spare->bytes, top_bytes, PAGE_BYTES);
        top->frame = spare->frame;
        *page_in_frame(pages, top->frame) = top_number;
    }
    ring_push_front(pages, &pages->vacant_ring, spare_number);
    if (top_frame % FRAMES_PER_CHUNK == 0) mapping_close(top_bytes, HUGE_PAGE_BYTES);
}
