#include "client/src/near/copies.h"

#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    BYTES_PER_BUCKET = 256,
    MAX_BUCKETS = 1 << 24,
    OVERHEAD_BYTES = 24, /* malloc's, and a share of the buckets */
    LARGEST_SHARE = 8,   /* of the bytes: for one copy, and for those that wait to be freed */
};

bool copies_init(struct copy_table *table, size_t max_bytes, size_t max_entries, uint64_t seed) {
    table->max_bytes = max_bytes;
    table->max_entries = max_entries ? max_entries : SIZE_MAX;
    table->seed = seed;
    list_init(&table->copies);
    list_init(&table->removed);
    list_init(&table->cooling);
    table->hand = &table->copies;

    size_t count = 1, wanted = MIN(max_bytes / BYTES_PER_BUCKET, table->max_entries);
    while (count < wanted && count < MAX_BUCKETS) count *= 2;
    table->bucket_mask = count - 1;
    table->buckets = calloc(count, sizeof *table->buckets);
    return table->buckets;
}

void copies_free(struct copy_table *table) {
    copies_remove_all(table);
    copies_reclaim(table);
    free((void *)table->buckets);
}

uint32_t copies_hash(const struct copy_table *table, struct slice key) {
    return (uint32_t)XXH3_64bits_withSeed(key.bytes, key.length, table->seed);
}

static struct near_copy *_Atomic *bucket_of(const struct copy_table *table, uint64_t hash) {
    return &table->buckets[hash & table->bucket_mask];
}

static bool has_key(const struct near_copy *copy, struct slice key, uint32_t hash) {
    return (uint32_t)copy->tag == hash && slice_equals(copy_key(copy), key);
}

/* The default cache's name is usually empty, which saves a call. */
static bool is_in_cache(const struct near_copy *copy, const char *cache) {
    return *cache ? strcmp(copy_cache(copy), cache) == 0 : !*copy_cache(copy);
}

struct near_copy *copies_find(const struct copy_table *table, const char *cache, struct slice key,
                              uint32_t hash) {
    struct near_copy *copy = *bucket_of(table, hash);
    while (copy && !(has_key(copy, key, hash) && is_in_cache(copy, cache))) copy = copy->next;
    return copy;
}

struct near_copy *copies_find_tag(const struct copy_table *table, uint64_t tag) {
    struct near_copy *copy = *bucket_of(table, tag);
    while (copy && copy->tag != tag) copy = copy->next;
    return copy;
}

static size_t size_for(const char *cache, size_t key_length, size_t value_length) {
    return sizeof(struct near_copy) + key_length + value_length + strlen(cache) + 2;
}

static size_t cost_of(const struct near_copy *copy) {
    return size_for(copy_cache(copy), copy->key_length, copy->value_length) + OVERHEAD_BYTES;
}

/* Its `next` stays, for a reader that is passing through. */
void copies_remove(struct copy_table *table, struct near_copy *copy) {
    struct near_copy *_Atomic *place = bucket_of(table, copy->tag);
    while (*place != copy) place = &(*place)->next;
    *place = copy->next;

    if (table->hand == &copy->in_table) table->hand = table->hand->next;
    list_remove(&copy->in_table);
    list_append(&table->removed, &copy->in_table);
    table->entries--;
    table->bytes -= cost_of(copy);
    table->removed_bytes += cost_of(copy);
}

size_t copies_remove_key(struct copy_table *table, struct slice key) {
    uint32_t hash = copies_hash(table, key);
    size_t count = 0;
    for (struct near_copy *copy = *bucket_of(table, hash); copy; copy = copy->next) {
        if (!has_key(copy, key, hash)) continue;
        copies_remove(table, copy);
        count++;
    }
    return count;
}

void copies_remove_all(struct copy_table *table) {
    LIST_EACH (copy, &table->copies, struct near_copy, in_table) copies_remove(table, copy);
}

void copies_reclaim(struct copy_table *table) {
    while (table->removed_bytes && seats_were_left(table->seats, &table->seating)) {
        LIST_EACH (copy, &table->cooling, struct near_copy, in_table) {
            table->removed_bytes -= cost_of(copy);
            free(copy);
        }
        list_init(&table->cooling);
        if (list_is_empty(&table->removed)) return;
        list_append(&table->removed, &table->cooling); /* the list gets a new head */
        list_remove(&table->removed);
        seats_note(table->seats, &table->seating);
    }
}

/* Readers may mark copies as fast as the hand clears them, so it spares a limited number. */
static void evict_one(struct copy_table *table) {
    for (uint64_t spared = 0;; spared++) {
        if (table->hand == &table->copies) table->hand = table->copies.next;
        struct near_copy *copy = CONTAINER_OF(table->hand, struct near_copy, in_table);
        if (!copy->visited || spared == table->entries) {
            copies_remove(table, copy);
            table->evictions++;
            return;
        }
        atomic_store_explicit(&copy->visited, false, memory_order_relaxed);
        table->hand = table->hand->next;
    }
}

static bool make_room(struct copy_table *table, size_t cost) {
    size_t share = table->max_bytes / LARGEST_SHARE;
    if (table->removed_bytes > share) copies_reclaim(table);
    if (cost > share || table->removed_bytes > share) return false;
    while (table->entries == table->max_entries || table->bytes > table->max_bytes - cost)
        evict_one(table);
    return true;
}

void copies_add(struct copy_table *table, const char *cache, struct slice key, struct slice value,
                uint64_t until_us, uint64_t expires_us) {
    size_t size = size_for(cache, key.length, value.length);
    struct near_copy *copy = make_room(table, size + OVERHEAD_BYTES) ? malloc(size) : NULL;
    if (!copy) return;
    uint64_t tag = (uint64_t)copies_hash(table, slice_of(cache)) << 32 | copies_hash(table, key);
    *copy = (struct near_copy){.next = *bucket_of(table, tag),
                               .tag = tag,
                               .until_us = until_us,
                               .expires_us = expires_us,
                               .key_length = (uint32_t)key.length,
                               .value_length = (uint32_t)value.length};
    if (key.length) memcpy(copy->bytes, key.bytes, key.length);
    char *end = mempcpy(copy->bytes + key.length, value.bytes, value.length);
    *end = '\0';
    memcpy(end + 1, cache, strlen(cache) + 1);

    list_append(&table->copies, &copy->in_table);
    table->entries++;
    table->bytes += cost_of(copy);
    *bucket_of(table, tag) = copy;
}
