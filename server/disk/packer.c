#include "server/disk/packer.h"

#include <stdio.h>
#include <stdlib.h>

#include "server/data/effect.h"

#define SLICE_BYTES (384 * KIB)

enum { STEP_ENTRIES = 32, MAX_STEPS = 256 };

struct chain {
    Disk__Contents__Cache listing;
    char name[MAX_NAME_BYTES + 1];
    bool begun;
};

static size_t chain_count(const struct packer *packer) {
    return packer->chains.length / sizeof(struct chain);
}

static struct chain *chain_at(const struct packer *packer, size_t index) {
    return (struct chain *)packer->chains.bytes + index;
}

static uint64_t end_offset(const struct packer *packer) {
    return packer->output.offset + packer->output.bytes.length;
}

void packer_start(struct packer *packer, struct dataset *dataset, const Disk__Head *head) {
    *packer = (struct packer){.dataset = dataset};
    block_append(&packer->output, &head->base, SLICE(""));
    for (size_t i = 0; i < dataset_cache_count(dataset); i++) {
        struct cache_view view = dataset_cache_at(dataset, i);
        if (view.entries == 0 || view.settings.save == SAVE_NONE) continue;
        struct chain *chain = buffer_extend(&packer->chains, sizeof *chain);
        *chain = (struct chain){.listing = DISK__CONTENTS__CACHE__INIT};
        chain->listing.id = view.id;
        snprintf(chain->name, sizeof chain->name, "%s", view.name);
    }
}

static void end_slice(struct packer *packer) {
    if (columns_size(&packer->slice) == 0) return;
    Disk__Contents__Cache *listing = &chain_at(packer, packer->finished_chains)->listing;
    Disk__Slice message = DISK__SLICE__INIT;
    message.colder_offset = listing->hottest_offset;
    SHAPE_SET(&message, &packer->slice);
    listing->hottest_offset = end_offset(packer);
    block_append(&packer->output, &message.base, buffer_slice(&packer->slice.bytes));
    packer->slice.numbers.length = packer->slice.bytes.length = 0;
}

static void pack_entry(void *context, const struct entry *entry) {
    struct packer *packer = context;
    Disk__Contents__Cache *listing = &chain_at(packer, packer->finished_chains)->listing;
    struct effect load = effect_of_entry(listing->id, packer->walked, entry, COLD_END);
    effect_write(&load, &packer->slice);
    listing->entries++;
    packer->entries++;
    if (columns_size(&packer->slice) >= SLICE_BYTES) end_slice(packer);
}

/* False at the cache's end, or if it was dropped. */
static bool walk_on(struct packer *packer, struct chain *chain) {
    struct cache_view view = dataset_cache_by_id(packer->dataset, chain->listing.id);
    if (!view.cache || view.settings.save == SAVE_NONE) return false;
    if (!chain->begun) cache_start_walk(view.cache, view.settings.save);
    chain->begun = true;
    packer->walked = view.cache;
    /* One entry at a time, for any of them may be large enough to end the slice. */
    uint64_t start_offset = end_offset(packer);
    for (size_t i = 0; i < STEP_ENTRIES && end_offset(packer) == start_offset; i++)
        if (!cache_walk(view.cache, 1, pack_entry, packer)) return false;
    return true;
}

static void stop_walk(const struct packer *packer) {
    if (packer->finished_chains == chain_count(packer)) return;
    uint64_t id = chain_at(packer, packer->finished_chains)->listing.id;
    struct cache *cache = dataset_cache_by_id(packer->dataset, id).cache;
    if (cache) cache_stop_walk(cache);
}

static void pack_contents(struct packer *packer) {
    Disk__Contents__Cache *listings[MAX_CACHES];
    Disk__Contents message = DISK__CONTENTS__INIT;
    message.caches = listings;
    message.n_caches = chain_count(packer);
    for (size_t i = 0; i < message.n_caches; i++) {
        listings[i] = &chain_at(packer, i)->listing;
        listings[i]->name = chain_at(packer, i)->name;
    }
    packer->contents_offset = end_offset(packer);
    block_append(&packer->output, &message.base, SLICE(""));
}

void packer_pack_more(struct packer *packer) {
    uint64_t start_offset = end_offset(packer);
    for (size_t step = 0; step < MAX_STEPS && end_offset(packer) == start_offset; step++) {
        if (packer->finished_chains == chain_count(packer)) {
            pack_contents(packer);
        } else if (!walk_on(packer, chain_at(packer, packer->finished_chains))) {
            end_slice(packer);
            stop_walk(packer);
            packer->finished_chains++;
        }
    }
}

void packer_stop(struct packer *packer) {
    stop_walk(packer);
    buffer_free(&packer->output.bytes);
    buffer_free(&packer->chains);
    columns_free(&packer->slice);
    *packer = (struct packer){0};
}
