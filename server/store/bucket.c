#include "server/store/bucket.h"

static struct bucket *push_overflow(struct slabs *slabs, struct bucket *home) {
    uint32_t handle = slabs_allocate(slabs, (struct size_class){BUCKET_CLASS, sizeof *home});
    struct bucket *first = slabs_at(slabs, handle);
    *first = (struct bucket){.overflow = home->overflow};
    home->overflow = handle;
    return first;
}

static void pop_overflow(struct slabs *slabs, struct bucket *home) {
    uint32_t handle = home->overflow;
    const struct bucket *first = slabs_at(slabs, handle);
    home->overflow = first->overflow;
    slabs_free(slabs, handle);
}

/* The only bucket of a chain that may have room. */
static struct bucket *open_bucket(const struct slabs *slabs, struct bucket *home) {
    return home->overflow == NO_HANDLE ? home : slabs_at(slabs, home->overflow);
}

void chain_add(struct slabs *slabs, struct bucket *home, uint8_t tag, uint32_t handle) {
    struct bucket *bucket = open_bucket(slabs, home);
    if (!bucket_match(bucket, EMPTY_TAG)) bucket = push_overflow(slabs, home);
    int lane = __builtin_ctz(bucket_match(bucket, EMPTY_TAG));
    bucket->tags[lane] = tag;
    bucket->handles[lane] = handle;
}

void chain_remove(struct slabs *slabs, struct bucket *home, const struct chain_walk *walk) {
    struct bucket *donor = open_bucket(slabs, home);
    unsigned used_lanes = bucket_used_lanes(donor);
    unsigned lane = donor == walk->bucket ? walk->lane : (unsigned)__builtin_ctz(used_lanes);
    walk->bucket->tags[walk->lane] = donor->tags[lane];
    *chain_handle(walk) = donor->handles[lane];
    donor->tags[lane] = EMPTY_TAG;
    if (donor != home && used_lanes == 1U << lane) pop_overflow(slabs, home);
}

void chain_clear(struct slabs *slabs, struct bucket *home) {
    while (home->overflow != NO_HANDLE) pop_overflow(slabs, home);
    memset(home->tags, EMPTY_TAG, sizeof home->tags);
}

void chain_prefetch_entries(const struct slabs *slabs, struct bucket *home) {
    for (struct chain_walk walk = chain_walk_all(home); chain_next(slabs, &walk);)
        entry_prefetch(chain_entry(slabs, &walk));
}
