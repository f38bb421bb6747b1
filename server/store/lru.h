/* Entries in order of use: a doubly linked list of handles. */
#pragma once

#include "server/store/entry.h"

struct lru {
    uint32_t newest, oldest;
};

/* The two links that hold an entry's handle. */
static inline uint32_t *lru_link_from_newer(struct lru *lru, const struct slabs *slabs,
                                            const struct entry *entry) {
    return entry->newer ? &entry_at(slabs, entry->newer)->older : &lru->newest;
}

static inline uint32_t *lru_link_from_older(struct lru *lru, const struct slabs *slabs,
                                            const struct entry *entry) {
    return entry->older ? &entry_at(slabs, entry->older)->newer : &lru->oldest;
}

/* Points the neighbours that an entry names at it. */
static inline void lru_link(struct lru *lru, const struct slabs *slabs, const struct entry *entry,
                            uint32_t handle) {
    *lru_link_from_newer(lru, slabs, entry) = handle;
    *lru_link_from_older(lru, slabs, entry) = handle;
}

static inline void lru_push(struct lru *lru, const struct slabs *slabs, struct entry *entry,
                            uint32_t handle) {
    entry->newer = NO_HANDLE;
    entry->older = lru->newest;
    lru_link(lru, slabs, entry, handle);
}

/* Returns the entry's handle. */
static inline uint32_t lru_remove(struct lru *lru, const struct slabs *slabs,
                                  const struct entry *entry) {
    uint32_t *from_newer = lru_link_from_newer(lru, slabs, entry);
    uint32_t handle = *from_newer;
    *from_newer = entry->older;
    *lru_link_from_older(lru, slabs, entry) = entry->newer;
    return handle;
}

static inline void lru_prefetch_neighbours(const struct slabs *slabs, const struct entry *entry) {
    prefetch(entry_at(slabs, entry->newer));
    prefetch(entry_at(slabs, entry->older));
}
