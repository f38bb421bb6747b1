/* Pages of 64 KiB, for slabs and tables. All are one size, so any free page serves any need.
 *
 * A page is known by its number, and its bytes lie in a frame. Frames are stacked in chunks of one
 * huge page. To give memory back, the top frame's page is copied to a spare frame, so a chunk is
 * never pinned. Only pages_retire_spare moves bytes; pages_take may move the directory. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "proto/base/common.h"

enum {
    PAGE_BYTES = 64 * 1024,
    PAGE_NUMBER_BITS = 21,
    NO_PAGE = 0, /* reads as zeros */
};

struct page {
    char *bytes;
    uint32_t next, previous; /* in a ring */
    uint32_t frame;
    bool is_spare;

    /* These belong to slabs. */
    uint8_t class_index;
    uint16_t slot_words;
    uint16_t used_slots;
    uint16_t carved_slots; /* those above have never been used, and are on no list */
    uint16_t free_slot;    /* heads a list that is threaded through the slots */
};

struct pages {
    struct page *directory;
    uint32_t number_count;
    uint32_t vacant_ring; /* numbers with no frame */
    uint32_t spare_ring;  /* pages with a frame and no user */
    uint32_t spare_count;
    struct chunk *chunks;
    uint32_t frame_count;
    bool forgoes_huge_pages;
    size_t taken_bytes; /* since the pool last reset it */
};

void pages_init(struct pages *pages);
void pages_destroy(struct pages *pages);

/* The page's bytes are arbitrary. */
uint32_t pages_take(struct pages *pages);
void pages_give(struct pages *pages, uint32_t number);

/* Gives up one frame. There must be a spare page. */
void pages_retire_spare(struct pages *pages);

/* A ring is a circular list, held as the number of its first page. A page is in at most one. */
void ring_push_front(struct pages *pages, uint32_t *ring, uint32_t number);
void ring_push_back(struct pages *pages, uint32_t *ring, uint32_t number);
void ring_remove(struct pages *pages, uint32_t *ring, uint32_t number);
