#include "server/data/snapshot.h"

#include "tests/unit/ops/leader.h"

/* Returns whether more follow. */
static bool copy_slice(struct leader *leader, struct snapshot_cursor *cursor,
                       struct dataset *copy) {
    bool more = snapshot_next(leader->context.dataset, cursor, &leader->effects);
    ck_assert_uint_lt(columns_size(&leader->effects), MIB);
    ship_effects(leader, copy);
    return more;
}

static void write_at_random(struct leader *leader, uint64_t *random) {
    const char *formats[] = {"SET k%d new", "SET k%d new PX 20", "DEL k%d", "PEXPIRE k%d 30",
                             "PERSIST k%d", "INCR n%d",          "GET k%d"};
    const char *caches[] = {"0", "0", "5", "5", "2", "9"};
    leader->cache = slice_of(caches[random_below(random, COUNT_OF(caches))]);
    if (random_below(random, 12000) == 0) run(leader, "FLUSHDB");
    run(leader, formats[random_below(random, COUNT_OF(formats))], (int)random_below(random, 30000));
}

/* Caches 2 and 9 are first used during the copy, which may be before or after the cursor passes. */
START_TEST(a_copy_taken_under_writes_equals_its_source) {
    struct leader *leader = leader_open(
        2 * MIB, (struct cache_settings){.max_entries = 28000, .default_ttl_ms = 60000});
    fill(leader, "k", 25000, "");
    leader->cache = SLICE("5");
    fill(leader, "k", 25000, "");
    columns_clear(&leader->effects);

    struct dataset *copy = dataset_open();
    struct snapshot_cursor cursor = {0};
    uint64_t random = _i;
    for (int slices = 1; copy_slice(leader, &cursor, copy); slices++) {
        if (slices <= _i) continue;
        for (int i = 0; i < 3000; i++) write_at_random(leader, &random);
        leader->context.now_wall_ms += 10;
        ops_reclaim(&leader->context);
        dataset_tidy(leader->context.dataset);
        dataset_tidy(copy);
        ship_effects(leader, copy);
    }
    assert_same_data(leader->context.dataset, copy);
    dataset_close(copy);
    leader_close(leader);
}
END_TEST

START_TEST(a_cache_cleared_and_refilled_during_its_copy_ends_equal) {
    struct leader *leader = leader_open_unbounded();
    fill(leader, "old", 30000, "");
    columns_clear(&leader->effects);
    struct dataset *copy = dataset_open();
    struct snapshot_cursor cursor = {0};
    ck_assert(copy_slice(leader, &cursor, copy));

    EXPECT(leader, "FLUSHALL", "+OK");
    fill(leader, "new", 100 * _i, "");
    ship_effects(leader, copy);
    while (copy_slice(leader, &cursor, copy)) continue;
    assert_same_data(leader->context.dataset, copy);
    dataset_close(copy);
    leader_close(leader);
}
END_TEST

START_TEST(a_cache_that_takes_the_slot_of_one_being_copied_ends_equal) {
    struct leader *leader = leader_open_unbounded();
    EXPECT(leader, "ZC.CACHE CREATE old TTL-RULE params.n PARAM n=5", ":1");
    leader->cache = SLICE("old");
    fill(leader, "old", 30000, "");
    uint64_t old_id = keyspace_by_name(leader->context.dataset, SLICE("old"))->id;
    columns_clear(&leader->effects);
    struct dataset *copy = dataset_open();
    struct snapshot_cursor cursor = {0};
    ck_assert(copy_slice(leader, &cursor, copy));
    assert_same_definitions(leader->context.dataset, copy);

    EXPECT(leader, "ZC.CACHE DROP old", "+OK");
    EXPECT(leader, "ZC.CACHE CREATE new", ":1");
    leader->cache = SLICE("new");
    fill(leader, "new", 1000, "");
    ship_effects(leader, copy);
    while (copy_slice(leader, &cursor, copy)) continue;
    assert_same_data(leader->context.dataset, copy);
    ck_assert_uint_eq(slot_of(keyspace_by_name(copy, SLICE("new"))->id), slot_of(old_id));
    ck_assert_ptr_null(dataset_cache_by_id(copy, old_id).cache);
    dataset_close(copy);
    leader_close(leader);
}
END_TEST

START_TEST(large_values_are_copied_a_few_at_a_time_into_a_discarded_dataset) {
    struct leader *leader = leader_open_unbounded();
    struct dataset *copy = follower_of(leader);
    EXPECT(leader, "SET stale v", "+OK");
    ship_effects(leader, copy);
    dataset_discard(copy);
    ck_assert_uint_eq(dataset_stats(copy).used_bytes, 0);

    EXPECT(leader, "DEL stale", ":1");
    struct slice value = filler(100 * KIB);
    for (char key = 0; key < 100; key++)
        run_words(leader, WORDS(SLICE("SET"), (struct slice){&key, 1}, value));
    columns_clear(&leader->effects);
    struct snapshot_cursor cursor = {0};
    while (copy_slice(leader, &cursor, copy)) continue;
    assert_same_data(leader->context.dataset, copy);
    free((void *)value.bytes);
    dataset_close(copy);
    leader_close(leader);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_copy_taken_under_writes_equals_its_source, 0, 6);
    tcase_add_loop_test(tests, a_cache_cleared_and_refilled_during_its_copy_ends_equal, 0, 2);
    tcase_add_test(tests, a_cache_that_takes_the_slot_of_one_being_copied_ends_equal);
    tcase_add_test(tests, large_values_are_copied_a_few_at_a_time_into_a_discarded_dataset);
}
