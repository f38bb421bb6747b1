/* Seeded random operations under both policies, against a plain array: touch counts, the hottest,
 * tallies, reported changes and walks. */
#include "tests/unit/store/fixture.h"

enum { KEYS = 6000, ROUNDS = 150, STEPS_PER_ROUND = 2000 };

struct record {
    bool is_present, must_be_walked;
    unsigned generation; /* as it was last set or reported */
    uint64_t touches;
};

static struct record records[KEYS];
static struct cache_policy policy;
static uint64_t randomness, now_ms, finished_walks;
static unsigned walk_from;

static uint64_t below(uint64_t bound) {
    return random_below(&randomness, bound);
}

static void remove_entry(struct entry *entry) {
    records[number_of(entry)] = (struct record){0};
    cache_remove(cache, entry);
}

static void note_generation(void *unused, const struct entry *entry) {
    (void)unused;
    struct record *record = &records[number_of(entry)];
    record->generation = cache_generation(cache, entry);
    record->must_be_walked &= walk_from == 0;
}

static void take_changes(void) {
    while (cache_take_changes(cache, 50, note_generation, NULL)) continue;
}

static void note_walked(void *unused, const struct entry *entry) {
    (void)unused;
    REQUIRE(records[number_of(entry)].is_present && cache_generation(cache, entry) >= walk_from);
    records[number_of(entry)].must_be_walked = false;
}

static void start_walk(void) {
    take_changes();
    walk_from = below(2) ? 0 : (unsigned)below(GENERATIONS);
    cache_start_walk(cache, walk_from);
    for (struct record *record = records; record < records + KEYS; record++)
        record->must_be_walked = record->is_present && record->generation >= walk_from;
}

static void walk_on(void) {
    if (cache_walk(cache, below(80), note_walked, NULL)) return;
    take_changes();
    for (size_t number = 0; number < KEYS; number++) REQUIRE(!records[number].must_be_walked);
    finished_walks++;
    start_walk();
}

static void evict_for(struct entry *sheltered) {
    cache_shelter(cache, sheltered);
    while (cache_count(cache) > policy.max_entries) {
        struct entry *victim = cache_victim(cache);
        REQUIRE(victim != sheltered);
        remove_entry(victim);
    }
    cache_end_shelter(cache);
}

/* The sizes drift, which leaves holes for compaction. */
static void write_key(uint64_t number, int round) {
    struct slice value = {filler, (size_t)(round / 10 % 3) * 700 + below(2) * 8};
    uint64_t expires_wall_ms = below(4) ? EXPIRES_NEVER : 1;
    struct record *record = &records[number];
    record->is_present = true;
    if (below(10)) {
        cache_put(cache, numbered(number), value, expires_wall_ms);
        record->touches++;
    } else {
        record->touches = below(round % 7 ? 20 : (uint64_t)1 << (21 + round % 4));
        cache_load(cache, numbered(number), value, expires_wall_ms,
                   (struct standing){(unsigned)below(GENERATIONS), record->touches,
                                     below(2) ? HOT_END : COLD_END});
        note_generation(NULL, cache_find(cache, numbered(number)));
    }
    evict_for(cache_find(cache, numbered(number)));
}

static void let_time_pass(void) {
    cache_tick(cache, now_ms += below(20));
    pool_tidy(pool);
    struct due_entries aged;
    cache_find_aged(cache, &aged);
    for (size_t i = 0; i < aged.count; i++) {
        REQUIRE(cache_generation(cache, aged.entries[i]) == 0);
        remove_entry(aged.entries[i]);
    }
}

static void step(int round) {
    uint64_t number = below(1 + below(KEYS)), roll = below(100);
    struct entry *entry = cache_find(cache, numbered(number));
    REQUIRE((entry != NULL) == records[number].is_present);
    if (roll < 4) {
        walk_on();
    } else if (roll < 6) {
        let_time_pass();
    } else if (roll < 30 || !entry) {
        write_key(number, round);
    } else if (roll < 35) {
        remove_entry(entry);
    } else if (roll < 38) {
        cache_set_generation(cache, entry, (unsigned)below(GENERATIONS));
        note_generation(NULL, entry);
    } else {
        cache_touch(cache, entry);
        records[number].touches++;
    }
}

static void check_records(void) {
    struct tally tallies[GENERATIONS] = {0};
    take_changes();
    for (uint64_t number = 0; number < KEYS; number++) {
        const struct entry *entry = cache_find(cache, numbered(number));
        if (!entry) continue;
        REQUIRE(cache_touches(cache, entry) == records[number].touches);
        REQUIRE(cache_generation(cache, entry) == records[number].generation);
        tallies[records[number].generation].entries++;
        tallies[records[number].generation].bytes += entry_cost(entry);
    }
    for (unsigned generation = 0; generation < GENERATIONS; generation++) {
        REQUIRE(cache_generation_tally(cache, generation).entries == tallies[generation].entries);
        REQUIRE(cache_generation_tally(cache, generation).bytes == tallies[generation].bytes);
    }
}

/* Then it may remove them, so that the next search must look further. */
static void check_hottest(size_t wanted, int round) {
    static struct hot_entry hottest[CACHE_MAX_HOTTEST];
    size_t count = wanted;
    while (!cache_hottest(cache, hottest, &count))
        for (int i = 0; i < 20; i++) step(round);
    bool is_listed[KEYS] = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t number = number_of(hottest[i].entry);
        REQUIRE(!is_listed[number] && hottest[i].touches == records[number].touches);
        REQUIRE(hottest[i].touches > 0 && (i == 0 || hottest[i].touches <= hottest[i - 1].touches));
        is_listed[number] = true;
    }
    uint64_t bound = count == wanted ? hottest[count - 1].touches : 0;
    for (size_t number = 0; number < KEYS; number++)
        REQUIRE(is_listed[number] || records[number].touches <= bound);
    if (below(3)) return;
    for (size_t i = 0; i < count; i++) remove_entry((struct entry *)hottest[i].entry);
}

static void change_policy(void) {
    policy = (struct cache_policy){.is_generational = below(4) > 0,
                                   .reports_changes = true,
                                   .promote_after = (unsigned)below(4),
                                   .gen0_age_ms = below(2) * below(5000),
                                   .max_entries = KEYS / 4 + below(KEYS)};
    cache_set_policy(cache, &policy);
    for (uint64_t cursor = 0; (cursor = cache_scan(cache, cursor, KEYS, note_generation, NULL));)
        continue;
    if (walk_from > 0) start_walk();
}

START_TEST(a_cache_behaves_like_its_model_under_either_policy) {
    randomness = (uint64_t)_i;
    memset(records, 0, sizeof records);
    change_policy();
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < STEPS_PER_ROUND; i++) step(round);
        check_records();
        check_hottest(1 + below(round < ROUNDS * 4 / 5 ? 150 : CACHE_MAX_HOTTEST), round);
        if (below(8) == 0) change_policy();
        if (below(4) == 0) {
            for (uint64_t i = below(3); i < 3; i++) cache_reset_touches(cache);
            for (size_t number = 0; number < KEYS; number++) records[number].touches = 0;
        }
        if (round == ROUNDS / 2) {
            cache_clear(cache);
            memset(records, 0, sizeof records);
        }
    }
    ck_assert_uint_gt(finished_walks, 10);
}
END_TEST

START_TEST(an_old_count_never_comes_back_however_many_resets_follow) {
    enum { BUSY = 600 };
    for (uint64_t number = 0; number < KEYS; number++) put_numbered(number, 1, EXPIRES_NEVER);
    for (int period = 0; period < 60; period++) {
        for (uint64_t number = 0; number < BUSY; number++)
            cache_set_touches(cache, cache_find(cache, numbered(number)), below(5000000));
        uint64_t version = cache_touches_version(cache);
        cache_reset_touches(cache);
        REQUIRE(cache_touches_version(cache) != version);
        if (_i) cache_tick(cache, 0);
        for (uint64_t number = 0; number < KEYS; number++)
            REQUIRE(cache_touches(cache, cache_find(cache, numbered(number))) == 0);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, open_store, close_store);
    tcase_add_loop_test(tests, a_cache_behaves_like_its_model_under_either_policy, 0, 4);
    tcase_add_loop_test(tests, an_old_count_never_comes_back_however_many_resets_follow, 0, 2);
}
