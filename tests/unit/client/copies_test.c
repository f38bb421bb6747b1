#include "client/src/near/copies.h"

#include "tests/unit/test.h"

static struct copy_table table;

static struct slice key_for(const uint64_t *number) {
    return (struct slice){(const char *)number, sizeof *number};
}

static struct near_copy *find(const char *cache, uint64_t number) {
    return copies_find(&table, cache, key_for(&number), copies_hash(&table, key_for(&number)));
}

static void add(const char *cache, uint64_t number, size_t length) {
    static const char zeros[4 * KIB];
    copies_add(&table, cache, key_for(&number), (struct slice){zeros, length}, 0, 0);
}

static void free_table(void) {
    copies_free(&table);
    memset(&table, 0, sizeof table);
}

START_TEST(copies_that_are_hit_survive_a_scan) {
    ck_assert(copies_init(&table, MIB, 100, 1));
    for (uint64_t key = 0; key < 5000; key++) {
        add("", key, 10);
        struct near_copy *hot = find("", key % 20);
        ck_assert_ptr_nonnull(hot);
        hot->visited = true;
    }
    ck_assert(table.entries == 100 && table.evictions == 4900);
}
END_TEST

START_TEST(a_seated_reader_keeps_its_copy_and_memory_stays_bounded) {
    ck_assert(copies_init(&table, 16 * KIB, 0, 1));
    add("red", 0, 100);
    struct seat *seat = seats_take_any(table.seats);
    struct near_copy *copy = find("red", 0);
    for (uint64_t key = 1; key < 1000; key++) add("", key, 100);
    ck_assert_ptr_null(find("red", 0));
    ck_assert_str_eq(copy_cache(copy), "red");
    ck_assert_uint_le(table.bytes + table.removed_bytes, 20 * KIB);
    seat_leave(seat);
    copies_reclaim(&table);
    ck_assert_uint_eq(table.removed_bytes, 0);
}
END_TEST

START_TEST(any_sequence_keeps_the_limits_and_shows_only_the_latest_values) {
    static const char *const caches[] = {"", "red"};
    enum { KEYS = 100 };
    uint64_t random = (uint64_t)_i;
    size_t lengths[2][KEYS] = {0}, max_entries = 1 + random_below(&random, 40);
    ck_assert(copies_init(&table, 16 * KIB, max_entries, random));
    for (unsigned step = 0; step < 5000; step++) {
        uint64_t key = random_below(&random, KEYS), cache = random_below(&random, 2);
        uint64_t dice = random_below(&random, 200);
        struct near_copy *copy = find(caches[cache], key);
        if (dice == 0) {
            copies_remove_all(&table);
            memset(lengths, 0, sizeof lengths);
        } else if (dice < 40) {
            copies_remove_key(&table, key_for(&key));
            lengths[0][key] = lengths[1][key] = 0;
        } else if (copy) {
            ck_assert_uint_eq(copy->value_length, lengths[cache][key]);
            ck_assert_ptr_eq(copies_find_tag(&table, copy->tag), copy);
            copy->visited = true;
        } else {
            lengths[cache][key] = 1 + random_below(&random, 1500);
            add(caches[cache], key, lengths[cache][key]);
            if (!find(caches[cache], key)) ck_abort_msg("it was not kept");
        }
        if (table.bytes > 16 * KIB || table.entries > max_entries) ck_abort_msg("over a limit");
    }
    copies_remove_all(&table);
    ck_assert(table.bytes == 0 && table.entries == 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, free_table);
    tcase_add_test(tests, copies_that_are_hit_survive_a_scan);
    tcase_add_test(tests, a_seated_reader_keeps_its_copy_and_memory_stays_bounded);
    tcase_add_loop_test(tests, any_sequence_keeps_the_limits_and_shows_only_the_latest_values, 0,
                        5);
}
