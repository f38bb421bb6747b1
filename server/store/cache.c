#include "server/store/cache.h"

#include "proto/base/memory.h"
#include "server/store/pool.h"

static void start_empty(struct cache *cache, struct pool *pool, uint64_t hash_seed) {
    *cache = (struct cache){.pool = pool, .order.slabs = &pool->slabs};
    list_init(&cache->in_oversized);
    table_init(&cache->table, &pool->slabs, hash_seed, 0);
    pool_enrol(pool, cache);
    cache_set_policy(cache, &(struct cache_policy){0});
}

struct cache *cache_open(struct pool *pool, uint64_t hash_seed) {
    struct cache *cache = must_allocate(sizeof *cache);
    start_empty(cache, pool, hash_seed);
    return cache;
}

/* The entries, and the id that they carry, pass to a cache that is then closed. */
void cache_clear(struct cache *cache) {
    struct cache *heir = must_allocate(sizeof *heir);
    list_remove(&cache->in_oversized);
    *heir = *cache;
    list_init(&heir->in_oversized);
    cache->pool->caches[cache->id] = heir;
    cache_close(heir);

    struct cache_policy policy = cache->policy;
    struct touches touches = {.version = cache->touches.version + 1,
                              .most_asked = cache->touches.most_asked};
    start_empty(cache, cache->pool, cache->table.seed);
    cache_set_policy(cache, &policy);
    cache->touches = touches;
}

void cache_set_policy(struct cache *cache, const struct cache_policy *policy) {
    struct cache_policy former = cache->policy, *adopted = &cache->policy;
    *adopted = policy->is_generational ? *policy : (struct cache_policy){0};
    if (adopted->promote_after == 0) adopted->promote_after = DEFAULT_PROMOTE_AFTER;
    adopted->promote_after = MIN(adopted->promote_after, MAX_PROMOTE_AFTER);
    if (former.reports_changes && !adopted->reports_changes) changes_close(&cache->changes);
    if (former.is_generational != adopted->is_generational ||
        former.max_entries != adopted->max_entries || former.max_bytes != adopted->max_bytes)
        generations_adopt_policy(cache);
}

bool cache_tick(struct cache *cache, uint64_t now_ms) {
    ghost_trim(&cache->generations.ghost, cache->table.count);
    bool has_more = ages_tick(cache, now_ms);
    return touches_survey(cache) || has_more;
}

uint64_t cache_count(const struct cache *cache) {
    return cache->table.count;
}

uint64_t cache_expiring_count(const struct cache *cache) {
    return cache->expiring_count;
}

uint64_t cache_used_bytes(const struct cache *cache) {
    return cache->used_bytes + cache->surcharge_bytes;
}

void cache_set_surcharge(struct cache *cache, uint64_t bytes) {
    cache->pool->surcharge_bytes += bytes - cache->surcharge_bytes;
    cache->surcharge_bytes = bytes;
}

void cache_reserve(struct cache *cache, uint64_t expected_count) {
    if (cache->table.count) return;
    table_destroy(&cache->table);
    table_init(&cache->table, &cache->pool->slabs, cache->table.seed, expected_count);
}

struct cache_key cache_key(const struct cache *cache, struct slice text) {
    return (struct cache_key){text, hash_key(text, cache->table.seed)};
}

/* A key whose entry is still to be found, and the bucket of its chain that is being fetched. */
struct probe {
    const struct bucket *bucket;
    uint64_t hash;
};

/* No step waits for one key's miss: each pass asks for what the next pass will read. */
static void prefetch_batch(const struct cache *cache, const struct cache_key *keys, size_t count) {
    const struct table *table = &cache->table;
    const struct slabs *slabs = table->slabs;
    struct probe probes[PREFETCH_BATCH];
    for (size_t i = 0; i < count; i++) {
        probes[i] = (struct probe){table_bucket(table, keys[i].hash), keys[i].hash};
        prefetch(probes[i].bucket);
    }
    const struct entry *entries[PREFETCH_BATCH];
    size_t found = 0;
    for (size_t left = 0; count > 0; count = left, left = 0) {
        for (size_t i = 0; i < count; i++) {
            struct probe probe = probes[i];
            unsigned lanes = bucket_match(probe.bucket, tag_of(probe.hash));
            if (LIKELY(lanes)) {
                entries[found] = entry_at(slabs, probe.bucket->handles[__builtin_ctz(lanes)]);
                entry_prefetch(entries[found++]);
                if (UNLIKELY(lanes &= lanes - 1)) /* the first may be another key's */
                    entry_prefetch(entry_at(slabs, probe.bucket->handles[__builtin_ctz(lanes)]));
            } else if (probe.bucket->overflow != NO_HANDLE) {
                probes[left] = (struct probe){slabs_at(slabs, probe.bucket->overflow), probe.hash};
                prefetch(probes[left++].bucket);
            } else {
                ghost_prefetch(&cache->generations.ghost, probe.hash);
            }
        }
    }
    bool is_lru = !cache->policy.is_generational;
    for (size_t i = 0; i < found; i++) {
        if (is_lru) lru_prefetch_neighbours(slabs, entries[i]);
        if (UNLIKELY(entries[i]->is_hash)) entry_prefetch_pairs(entries[i]);
    }
}

void cache_prefetch(const struct cache *cache, const struct cache_key *keys, size_t count) {
    for (size_t i = 0; i < count; i += PREFETCH_BATCH) {
        size_t batch_count = MIN(count - i, PREFETCH_BATCH);
        prefetch_batch(cache, &keys[i], batch_count);
        if (UNLIKELY(cache->roster)) roster_prefetch(cache->roster, &keys[i], batch_count);
    }
}

struct entry *cache_find(const struct cache *cache, struct cache_key key) {
    const uint32_t *handle = table_find(&cache->table, key);
    return handle ? entry_at(cache->table.slabs, *handle) : NULL;
}

static inline void add_touch(struct cache *cache, struct entry *entry) {
    struct touches *touches = &cache->touches;
    touches->version++;
    if (entry->is_listed)
        touches->list[entry->touches].count++;
    else if (LIKELY(touches_above_base(touches, entry) + 1 < touches->admission))
        entry->touches++;
    else
        touches_set(cache, entry, touches_get(touches, entry) + 1);
}

void cache_touch(struct cache *cache, struct entry *entry) {
    add_touch(cache, entry);
    if (cache->policy.is_generational)
        generations_count_hit(cache, entry);
    else
        order_refresh(&cache->order, entry);
}

/* `sign` is +1 for an entry that comes, and -1 for one that goes. */
static void account(struct cache *cache, const struct entry *entry, int sign) {
    uint64_t cost = entry_cost(entry);
    cache->used_bytes += (uint64_t)sign * cost;
    cache->pool->entry_bytes += (uint64_t)sign * cost;
    cache->expiring_count += (uint64_t)sign * entry->has_expiry;
    order_count(&cache->order, entry->rank, cost, sign);
}

static uint32_t create(struct pool *pool, const struct content *content) {
    return entry_create(&pool->slabs, &pool->blobs, content->key, content->value,
                        content->expires_wall_ms);
}

/* The new entry has no touches. */
static inline struct entry *insert(struct cache *cache, const struct content *content,
                                   enum rank rank, enum cache_end end) {
    uint32_t handle = create(cache->pool, content);
    struct entry *entry = entry_at(&cache->pool->slabs, handle);
    entry->cache_id = cache->id % CACHE_IDS;
    entry->touches = cache->touches.base & STAMP_MASK;
    entry->rank = rank % RANKS;
    entry->is_hash = content->is_hash;
    order_link(&cache->order, entry, handle, end);
    account(cache, entry, +1);
    table_insert(&cache->table, content->key.hash, handle);
    if (content->expires_wall_ms != EXPIRES_NEVER)
        table_note_expiry(&cache->table, content->key.hash, content->expires_wall_ms);
    return entry;
}

void cache_relocate(struct cache *cache, uint32_t former_handle, uint32_t handle) {
    const struct entry *entry = entry_at(&cache->pool->slabs, handle);
    if (entry->is_listed) cache->touches.list[entry->touches].handle = handle;
    if (UNLIKELY(cache->roster)) roster_relocate(cache->roster, former_handle, handle);
    order_relocate(&cache->order, former_handle, handle);
}

/* Puts a new entry in the place of the one whose handle the table keeps at `place`, with its order
 * and touches. Returns the old handle, to be freed. */
static uint32_t replace(struct cache *cache, uint32_t *place, uint32_t handle) {
    const struct slabs *slabs = &cache->pool->slabs;
    uint32_t old_handle = *place;
    const struct entry *old = entry_at(slabs, old_handle);
    struct entry *entry = entry_at(slabs, handle), header = *old;
    header.short_key_length = entry->short_key_length;
    header.short_value_length = entry->short_value_length;
    header.has_expiry = entry->has_expiry;
    header.is_known_json = entry->is_known_json;
    *entry = header;
    cache_relocate(cache, old_handle, handle);
    *place = handle;
    account(cache, old, -1);
    account(cache, entry, +1);
    return old_handle;
}

static inline void overwrite(struct cache *cache, uint32_t *place, const struct content *content) {
    struct pool *pool = cache->pool;
    struct entry *entry = entry_at(&pool->slabs, *place);
    if (content->expires_wall_ms < entry_expires_wall_ms(entry))
        table_note_expiry(&cache->table, content->key.hash, content->expires_wall_ms);
    entry->is_hash = content->is_hash;
    if (!entry_overwrite(entry, content->value, content->expires_wall_ms))
        entry_destroy(&pool->slabs, &pool->blobs, replace(cache, place, create(pool, content)));
}

__attribute__((always_inline)) static inline void put(struct cache *cache, struct content content) {
    uint32_t *place = table_find(&cache->table, content.key);
    if (place) {
        cache_touch(cache, entry_at(&cache->pool->slabs, *place));
        overwrite(cache, place, &content);
    } else {
        bool has_nursery = cache->policy.is_generational || cache->order.oldest_in_nursery;
        struct entry *entry = insert(cache, &content, has_nursery ? NURSERY : TRIAL, HOT_END);
        add_touch(cache, entry);
        if (cache->policy.is_generational) generations_welcome(cache, entry, content.key.hash);
    }
    if (pool_has_grown(cache->pool)) pool_offset_growth(cache->pool);
}

static void load(struct cache *cache, struct content content, struct standing standing) {
    enum rank rank = generations_rank(cache->policy.is_generational ? standing.generation : 0);
    uint32_t *place = table_find(&cache->table, content.key);
    if (place) {
        struct entry *entry = entry_at(&cache->pool->slabs, *place);
        entry->hits = 0;
        order_move(&cache->order, entry, rank, standing.end);
        cache_set_touches(cache, entry, standing.touches);
        overwrite(cache, place, &content);
    } else {
        struct entry *entry = insert(cache, &content, rank, standing.end);
        cache_set_touches(cache, entry, standing.touches);
        /* It may be back from a delete that was undone, and then a walk must not miss it. */
        if (cache->order.marks_stragglers || cache->order.has_stragglers)
            entry->is_straggler = cache->order.has_stragglers = true;
    }
    if (pool_has_grown(cache->pool)) pool_offset_growth(cache->pool);
}

void cache_put(struct cache *cache, struct cache_key key, struct slice value,
               uint64_t expires_wall_ms) {
    put(cache, (struct content){key, value, expires_wall_ms, false});
}

void cache_put_over(struct cache *cache, struct entry *old, struct cache_key key,
                    struct slice value, uint64_t expires_wall_ms) {
    bool needs_only_bytes = !old->is_hash && expires_wall_ms >= entry_expires_wall_ms(old);
    if (needs_only_bytes && entry_overwrite(old, value, expires_wall_ms))
        cache_touch(cache, old);
    else
        cache_put(cache, key, value, expires_wall_ms);
}

void cache_load(struct cache *cache, struct cache_key key, struct slice value,
                uint64_t expires_wall_ms, struct standing standing) {
    load(cache, (struct content){key, value, expires_wall_ms, false}, standing);
}

void cache_write(struct cache *cache, struct content content, const struct standing *standing) {
    if (standing)
        load(cache, content, *standing);
    else
        put(cache, content);
}

void cache_set_expiry(struct cache *cache, struct entry *entry, uint64_t expires_wall_ms) {
    struct pool *pool = cache->pool;
    uint64_t hash = entry_hash(entry, cache->table.seed);
    table_note_expiry(&cache->table, hash, expires_wall_ms);
    if (entry_overwrite_expiry(entry, expires_wall_ms)) return;

    uint32_t handle = entry_copy_with_expiry(&pool->slabs, entry, expires_wall_ms);
    slabs_free(&pool->slabs, replace(cache, table_locate(&cache->table, hash, entry), handle));
    if (pool_has_grown(pool)) pool_offset_growth(pool);
}

struct entry *cache_resize_value(struct cache *cache, struct entry *entry, size_t length) {
    struct pool *pool = cache->pool;
    if (entry_can_resize(entry, length)) {
        account(cache, entry, -1);
        entry_resize(&pool->blobs, entry, length);
        account(cache, entry, +1);
        return entry;
    }
    uint64_t hash = entry_hash(entry, cache->table.seed);
    uint32_t handle = entry_copy_resized(&pool->slabs, &pool->blobs, entry, hash, length);
    uint32_t *place = table_locate(&cache->table, hash, entry);
    entry_destroy(&pool->slabs, &pool->blobs, replace(cache, place, handle));
    return entry_at(&pool->slabs, handle);
}

bool entry_can_give_value(const struct entry *entry) {
    return entry_value(entry).length >= MIN_BLOB_BYTES;
}

void cache_take_value(struct cache *cache, struct content content, struct cache *giver,
                      struct cache_key giver_key) {
    content.value = SLICE("");
    cache_write(cache, content, NULL);
    struct entry *entry = cache_resize_value(cache, cache_find(cache, content.key), MIN_BLOB_BYTES);
    struct entry *source = cache_find(giver, giver_key);
    account(cache, entry, -1);
    account(giver, source, -1);
    entry_swap_values(entry, source);
    account(cache, entry, +1);
    account(giver, source, +1);
    if (pool_has_grown(cache->pool)) pool_offset_growth(cache->pool);
}

void cache_remove(struct cache *cache, struct entry *entry) {
    struct pool *pool = cache->pool;
    table_remove(&cache->table, entry);
    if (UNLIKELY(table_is_oversized(&cache->table)) && list_is_empty(&cache->in_oversized))
        list_append(&pool->oversized, &cache->in_oversized);
    account(cache, entry, -1);
    if (UNLIKELY(entry->is_listed)) touches_unlist(cache, entry);
    /* A valued entry that expires is likely to be put back, and should not start from nothing. */
    if (entry->has_expiry && cache_generation(cache, entry) > 0)
        ghost_add_faintly(&cache->generations.ghost, entry_hash(entry, cache->table.seed));
    entry_destroy(&pool->slabs, &pool->blobs, order_unlink(&cache->order, entry));
}

/* What is still in MIDDLE or OLD has not been used since the cache ceased to be generational. */
static struct entry *least_recently_used(const struct order *order) {
    const struct lru *queues = order->queues;
    enum queue queue = queues[MIDDLE].oldest ? MIDDLE : queues[OLD].oldest ? OLD : YOUNG;
    return order_entry(order, queues[queue].oldest);
}

/* Over a run of evictions, each victim's bytes are fetched two calls ahead, and its bucket one. */
struct entry *cache_victim(struct cache *cache) {
    const struct slabs *slabs = &cache->pool->slabs;
    struct entry *victim = cache->policy.is_generational ? generations_victim(cache)
                                                         : least_recently_used(&cache->order);
    if (victim && victim->newer && !cache->order.scouts[queue_of(victim->rank)].lead) {
        const struct entry *next = entry_at(slabs, victim->newer);
        entry_prefetch(entry_at(slabs, next->newer));
        cache_prefetch_eviction(cache, next);
    }
    return victim;
}

void cache_shelter(struct cache *cache, struct entry *entry) {
    order_shelter(&cache->order, entry);
}

void cache_end_shelter(struct cache *cache) {
    order_end_shelter(&cache->order);
}
