#include "server/store/hash.h"

#include <stdio.h>
#include <stdlib.h>

#include "proto/base/random.h"
#include "server/store/fields.h"
#include "tests/unit/test.h"

/* Unlike check's own, it reports nothing when it holds, which a long loop cannot afford. */
#define REQUIRE(condition) ((condition) ? (void)0 : ck_abort_msg("%s", #condition))

enum { FIELDS = 3000 };

static struct editor editor_of(struct buffer *hash) {
    return (struct editor){hash->bytes, hash->length, .hash_seed = 7, .buffer = hash};
}

/* A field is its number's bytes, and its value is so many letters. */
static void change(struct buffer *hash, void (*how)(struct editor *, struct slice), uint32_t number,
                   size_t value_length) {
    char letters[400];
    struct buffer pairs = {0};
    pairs_append(&pairs, (struct pair){{(char *)&number, sizeof number},
                                       {memset(letters, 'v', value_length), value_length}});
    struct editor editor = editor_of(hash);
    how(&editor, buffer_slice(&pairs));
    buffer_free(&pairs);
}

static struct buffer hash_of(uint32_t count) {
    struct buffer hash = {0};
    hash_build(&hash, SLICE(""), 7);
    for (uint32_t i = 0; i < count; i++) change(&hash, hash_set, i, i % 9);
    return hash;
}

static void tally(void *counts, struct pair pair) {
    uint32_t number;
    memcpy(&number, pair.field.bytes, sizeof number);
    ((int *)counts)[number]++;
}

START_TEST(a_scan_meets_each_lasting_field_once_as_the_table_grows_and_shrinks) {
    enum { LASTING = 150 };
    struct buffer hash = hash_of(LASTING);
    int seen[FIELDS] = {0};
    uint64_t cursor = 0, random = 1;
    uint32_t count = LASTING;
    do {
        cursor = hash_scan(buffer_slice(&hash), cursor, tally, seen);
        if (random_below(&random, 16)) continue;
        uint32_t wanted =
            count > LASTING ? LASTING : LASTING + (uint32_t)random_below(&random, FIELDS - LASTING);
        while (count < wanted) change(&hash, hash_set, count++, 3);
        while (count > wanted) change(&hash, hash_delete, --count, 0);
    } while (cursor);
    for (int i = 0; i < FIELDS; i++) REQUIRE(i < LASTING ? seen[i] == 1 : seen[i] <= 1);
    ck_assert_uint_eq(hash_scan(buffer_slice(&hash), UINT64_MAX, tally, seen), 0);
    buffer_free(&hash);
}
END_TEST

START_TEST(a_table_stays_near_its_size_under_churn_and_gives_memory_back) {
    struct buffer hash = hash_of(FIELDS);
    uint64_t random = 2;
    for (int i = 0; i < 30000; i++) {
        change(&hash, hash_set, (uint32_t)random_below(&random, FIELDS),
               random_below(&random, 400));
        REQUIRE(hash.length < hash_size(buffer_slice(&hash)) * 8 / 5 + FIELDS * 2 * LINK_BYTES);
    }
    for (uint32_t i = 0; i < FIELDS; i++) change(&hash, hash_delete, i, 0);
    ck_assert_uint_eq(hash_count(buffer_slice(&hash)), 1);
    ck_assert_uint_lt(hash.length, 2048);
    ck_assert(hash_is_sound(buffer_slice(&hash)));
    buffer_free(&hash);
}
END_TEST

START_TEST(every_field_of_a_table_is_as_likely_to_be_picked) {
    enum { COUNT = 200, EACH = 400 };
    struct buffer hash = hash_of(COUNT);
    int picked[COUNT] = {0};
    uint64_t random = 3;
    for (int i = 0; i < COUNT * EACH; i++) {
        struct pair pair;
        while (!hash_pick(buffer_slice(&hash), random_next(&random), &pair)) continue;
        tally(picked, pair);
    }
    for (int i = 0; i < COUNT; i++) REQUIRE(abs(picked[i] - EACH) < EACH / 4);
    buffer_free(&hash);
}
END_TEST

/* The copy is exactly as long as the bytes, so that the sanitizer sees any step outside. */
static bool passes_and_works(struct slice bytes) {
    struct buffer hash = {memcpy(must_allocate(bytes.length), bytes.bytes, bytes.length),
                          bytes.length, bytes.length};
    bool is_sound = hash_is_sound(buffer_slice(&hash));
    if (is_sound) {
        size_t count = 0;
        struct pair pair;
        struct slice value;
        for (size_t place = 0; hash_next(buffer_slice(&hash), &place, &pair); count++)
            REQUIRE(hash_find(buffer_slice(&hash), pair.field, &value));
        REQUIRE(count == hash_count(buffer_slice(&hash)));
        for (uint32_t i = 0; i < 150; i++) change(&hash, i % 3 ? hash_set : hash_delete, i * 2, 20);
        REQUIRE(hash_is_sound(buffer_slice(&hash)));
    }
    buffer_free(&hash);
    return is_sound;
}

START_TEST(damaged_bytes_are_refused_or_else_safe_to_use) {
    struct buffer hash = hash_of(_i ? 140 : 10);
    for (uint32_t i = 0; _i && head_of(hash.bytes)->gap_start == head_of(hash.bytes)->gap_end; i++)
        change(&hash, hash_set, i, 10);
    ck_assert(passes_and_works(buffer_slice(&hash)));
    uint64_t random = 4;
    for (size_t at = 0; at < hash.length; at++) {
        REQUIRE(at == 0 || !passes_and_works((struct slice){hash.bytes, at}));
        char sound = hash.bytes[at];
        hash.bytes[at] = (char)(sound ^ 1 << random_below(&random, 8));
        passes_and_works(buffer_slice(&hash));
        hash.bytes[at] = sound;
    }
    buffer_free(&hash);
}
END_TEST

START_TEST(malformed_pairs_are_refused) {
    ck_assert(pairs_are_sound(SLICE("\1\2fvv\0\0")));
    ck_assert(!pairs_are_sound(SLICE("\1\2fv")));
    ck_assert(!pairs_are_sound(SLICE("\1")));
    ck_assert(!pairs_are_sound(SLICE("\x81\0\0f")));
    ck_assert(!pairs_are_sound(SLICE("\xff\xff\xff\xff\xff\xff\xff\xff\xff\1\1")));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_scan_meets_each_lasting_field_once_as_the_table_grows_and_shrinks);
    tcase_add_test(tests, a_table_stays_near_its_size_under_churn_and_gives_memory_back);
    tcase_add_test(tests, every_field_of_a_table_is_as_likely_to_be_picked);
    tcase_add_loop_test(tests, damaged_bytes_are_refused_or_else_safe_to_use, 0, 2);
    tcase_add_test(tests, malformed_pairs_are_refused);
}
