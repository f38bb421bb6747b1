/* Seeded random operations on caches that share a pool, against plain arrays. */
#include "tests/unit/store/fixture.h"

enum { CACHES = 2, KEYS = 24000, PHASES = 6, STEPS_PER_PHASE = 50000, NOISE_BYTES = 256 * 1024 };

struct record {
    bool is_present, was_scanned, must_be_scanned;
    struct slice value;
    uint64_t expires_wall_ms, touches, last_use;
};

struct model {
    struct cache *cache;
    uint64_t cursor;
    struct record records[KEYS];
};

static struct model models[CACHES];
static char noise[NOISE_BYTES];
static uint64_t randomness, now_wall_ms, use_count, finished_scans;

static uint64_t below(uint64_t bound) {
    return random_below(&randomness, bound);
}

/* Its number, padded to a length on either side of each change of layout. */
static struct cache_key key_of(uint64_t number) {
    static const size_t rare_lengths[] = {126, 127, 128, 16383, 16384, MAX_KEY_BYTES};
    static char text[MAX_KEY_BYTES];
    memcpy(text, &number, sizeof number);
    size_t length = number % 499 ? 8 + number % 3 * 4 : rare_lengths[number % 6];
    return cache_key(cache, (struct slice){text, length});
}

/* Each phase favours another size, which leaves holes for compaction. */
static struct slice random_value(int phase) {
    static const size_t usual_lengths[] = {0, 500, 24};
    size_t length = usual_lengths[phase % 3] + below(4) * 6;
    if (below(100) == 0) length = below(2) ? below(20000) : below(NOISE_BYTES / 2);
    return (struct slice){noise + below(NOISE_BYTES / 2), length};
}

static uint64_t random_expiry(void) {
    return below(2) ? EXPIRES_NEVER : now_wall_ms + below(below(8) ? 100000 : 100);
}

static void use(struct record *record) {
    record->touches++;
    record->last_use = ++use_count;
}

static void remove_entry(struct model *model, struct entry *entry) {
    model->records[number_of(entry)] =
        (struct record){.was_scanned = model->records[number_of(entry)].was_scanned};
    cache_remove(model->cache, entry);
}

static struct entry *find_checked(struct model *model, uint64_t number) {
    const struct record *record = &model->records[number];
    struct cache_key key = key_of(number);
    cache_prefetch(model->cache, &key, 1);
    struct entry *entry = cache_find(model->cache, key);
    REQUIRE((entry != NULL) == record->is_present);
    if (!entry) return NULL;
    REQUIRE(slice_equals(entry_key(entry), key.text));
    REQUIRE(slice_equals(entry_value(entry), record->value));
    REQUIRE(entry_expires_wall_ms(entry) == record->expires_wall_ms);
    REQUIRE(cache_touches(model->cache, entry) == record->touches);
    return entry;
}

static void put(struct model *model, uint64_t number, const struct entry *old, struct slice value) {
    struct record *record = &model->records[number];
    struct cache_key key = key_of(number);
    record->is_present = true;
    record->value = value;
    record->expires_wall_ms = random_expiry();
    use(record);

    uint64_t expected_bytes = cache_used_bytes(model->cache) - (old ? entry_cost(old) : 0) +
                              entry_cost_of(key.text.length, value.length, record->expires_wall_ms);
    cache_put(model->cache, key, value, record->expires_wall_ms);
    REQUIRE(cache_used_bytes(model->cache) == expected_bytes);
}

static void note_scanned(void *context, const struct entry *entry) {
    struct record *record = &((struct model *)context)->records[number_of(entry)];
    REQUIRE(record->is_present && !record->was_scanned);
    record->was_scanned = true;
}

static void scan_on(struct model *model) {
    model->cursor = cache_scan(model->cache, model->cursor, below(60), note_scanned, model);
    if (model->cursor) return;
    finished_scans++;
    for (struct record *record = model->records; record < model->records + KEYS; record++) {
        REQUIRE(record->was_scanned || !record->must_be_scanned);
        record->was_scanned = false;
        record->must_be_scanned = record->is_present;
    }
}

static bool expire_slice(struct model *model) {
    struct due_entries due;
    bool has_more = cache_find_due(model->cache, now_wall_ms, &due);
    for (size_t i = 0; i < due.count; i++) {
        REQUIRE(model->records[number_of(due.entries[i])].expires_wall_ms <= now_wall_ms);
        remove_entry(model, due.entries[i]);
    }
    return has_more;
}

static void change_entry(struct model *model, struct entry *entry) {
    struct record *record = &model->records[number_of(entry)];
    if (below(20) == 0) {
        record->touches = ((uint64_t)1 << below(40)) - 1;
        cache_set_touches(model->cache, entry, record->touches);
    } else if (below(2)) {
        use(record);
        cache_touch(model->cache, entry);
    } else {
        record->expires_wall_ms = random_expiry();
        cache_set_expiry(model->cache, entry, record->expires_wall_ms);
    }
}

/* Even phases fill the caches, and odd ones drain them. */
static void step(struct model *model, int phase) {
    uint64_t number = below(KEYS), roll = below(100);
    struct entry *entry = find_checked(model, number);
    if (roll < (phase % 2 ? 5 : 80))
        put(model, number, entry, random_value(phase / 2));
    else if (roll < 82 && entry)
        remove_entry(model, entry);
    else if (roll < 82 && phase % 2 && below(4) == 0 && cache_count(model->cache))
        remove_entry(model, cache_victim(model->cache));
    else if (roll >= 82 && roll < 96 && entry)
        change_entry(model, entry);
    else if (roll == 96)
        expire_slice(model);
    else if (roll == 97)
        pool_tidy(pool);
    else if (roll > 97)
        scan_on(model);
}

static void check_whole(struct model *model) {
    while (expire_slice(model)) continue;
    uint64_t count = 0, expiring_count = 0, bytes = 0;
    for (uint64_t number = 0; number < KEYS; number++) {
        const struct entry *entry = find_checked(model, number);
        if (!entry) continue;
        REQUIRE(entry_expires_wall_ms(entry) > now_wall_ms);
        count++;
        expiring_count += entry_expires_wall_ms(entry) != EXPIRES_NEVER;
        bytes += entry_cost(entry);
    }
    ck_assert_uint_eq(cache_count(model->cache), count);
    ck_assert_uint_eq(cache_expiring_count(model->cache), expiring_count);
    ck_assert_uint_eq(cache_used_bytes(model->cache), bytes);
}

static void evict_all_in_order(struct model *model) {
    uint64_t last_use = 0;
    for (struct entry *victim; (victim = cache_victim(model->cache));) {
        REQUIRE(model->records[number_of(victim)].last_use > last_use);
        last_use = model->records[number_of(victim)].last_use;
        remove_entry(model, victim);
    }
    ck_assert_uint_eq(cache_count(model->cache), 0);
}

START_TEST(caches_in_one_pool_behave_like_their_models) {
    randomness = _i;
    memset(models, 0, sizeof models);
    for (size_t i = 0; i < NOISE_BYTES; i++) noise[i] = (char)below(256);
    for (int i = 0; i < CACHES; i++) models[i].cache = cache_open(pool, SEED);

    for (int phase = 0; phase < PHASES; phase++) {
        for (int i = 0; i < CACHES * STEPS_PER_PHASE; i++, now_wall_ms += below(2))
            step(&models[below(CACHES)], phase);
        for (int i = 0; i < CACHES; i++) check_whole(&models[i]);
        ck_assert_uint_eq(pool_used_bytes(pool),
                          cache_used_bytes(models[0].cache) + cache_used_bytes(models[1].cache));
        if (phase != 2) continue;
        cache_clear(models[0].cache);
        cache_reserve(models[0].cache, below(2 * KEYS));
        memset(models[0].records, 0, sizeof models[0].records);
        evict_all_in_order(&models[1]);
    }
    ck_assert_uint_gt(finished_scans, PHASES);
    for (int i = 0; i < CACHES; i++) {
        evict_all_in_order(&models[i]);
        cache_close(models[i].cache);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, open_store, close_store);
    tcase_add_loop_test(tests, caches_in_one_pool_behave_like_their_models, 0, 3);
}
