/* Effects that no honest leader writes. */
#include "proto/base/bounds.h"
#include "server/data/effect.h"
#include "server/data/snapshot.h"
#include "tests/unit/ops/leader.h"

static const char zeros[MAX_KEY_BYTES + 1];

START_TEST(a_record_with_one_bad_effect_changes_nothing) {
    struct slice huge = {must_allocate_zeroed(MAX_VALUE_BYTES + 1, 1), MAX_VALUE_BYTES + 1};
    const struct effect bad[] = {
        {.kind = EFFECT_FOUND - 1}, /* no kind has these two numbers */
        {.kind = EFFECT_STORE_PROGRAM - 1},
        {.kind = EFFECT_DROP},
        {.kind = EFFECT_DEFINE, .keyspace = 1, .value = SLICE("not a definition")},
        {.kind = EFFECT_CLEAR, .keyspace = MAX_CACHES},
        {.kind = EFFECT_SET_GENERATION, .standing.generation = GENERATIONS},
        {.kind = EFFECT_FOUND},
        {.kind = EFFECT_DEFINE, .keyspace = MAX_CACHES, .value = SLICE("\n\1a")},
        {.kind = EFFECT_CLEAR, .keyspace = 1},
        {.kind = EFFECT_DELETE, .key.text = {zeros, sizeof zeros}},
        {.kind = EFFECT_PUT, .value = huge},
        {.kind = EFFECT_RETIME, .expires_wall_ms = (uint64_t)INT64_MAX + 1},
        {.kind = EFFECT_PRESIZE, .expected_count = UINT64_MAX},
    };
    struct leader *leader = leader_open_unbounded();
    struct dataset *follower = follower_of(leader);
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        columns_clear(&leader->effects);
        EXPECT(leader, "SET k v", "+OK");
        effect_write(&bad[i], &leader->effects);
        ck_assert_msg(!dataset_apply(follower, columns_read(&leader->effects)), "case %zu", i);
        ck_assert_uint_eq(dataset_stats(follower).entries, 0);
    }
    free((void *)huge.bytes);
    dataset_close(follower);
    leader_close(leader);
}
END_TEST

START_TEST(a_blank_dataset_takes_nothing_before_its_seed) {
    struct dataset *dataset = dataset_open();
    for (enum effect_kind kind = EFFECT_PUT; kind <= EFFECT_FOUND; kind++) {
        struct columns effects = {0};
        effect_write(&(struct effect){.kind = kind}, &effects);
        ck_assert(dataset_apply(dataset, columns_read(&effects)) == (kind == EFFECT_FOUND));
        columns_free(&effects);
    }
    dataset_close(dataset);
}
END_TEST

static void damage(struct columns *effects, uint64_t *random) {
    uint64_t *number =
        &columns_numbers(effects)[random_below(random, columns_number_count(effects))];
    switch (random_below(random, 4)) {
    case 0:
        effects->numbers.length -= sizeof(uint64_t);
        break;
    case 1:
        effects->bytes.length--;
        break;
    default:
        *number = random_next(random) >> random_below(random, 64);
    }
}

START_TEST(a_damaged_record_is_applied_or_leaves_the_dataset_blank) {
    struct leader *leader = leader_open_unbounded();
    snapshot_next(leader->context.dataset, &(struct snapshot_cursor){0}, &leader->effects);
    const char *commands[] = {
        "MSET a 1 b 2",      "EXPIRE a 5",         "DEL b",          "FLUSHDB", "SET c 3 PX 9",
        "ZC.CACHE CREATE x", "ZC.RESTORE d 4 0 1", "ZC.CACHE DROP x"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) run(leader, "%s", commands[i]);

    struct dataset *follower = dataset_open();
    struct columns effects = {0};
    uint64_t random = 1;
    int refused = 0;
    for (int round = 0; round < 3000; round++) {
        columns_clear(&effects);
        columns_append(&effects, columns_read(&leader->effects));
        damage(&effects, &random);
        bool applied = dataset_apply(follower, columns_read(&effects));
        REQUIRE(follower->founded == applied, "round %d was applied in part", round);
        refused += !applied;
        dataset_discard(follower);
        while (dataset_tidy(follower)) continue;
    }
    ck_assert_int_gt(refused, 2000);
    columns_free(&effects);
    dataset_close(follower);
    leader_close(leader);
}
END_TEST

static void note_invalidation(void *notes, const struct invalidation *invalidation) {
    const struct slice texts[] = {[KEY_CHANGED] = invalidation->key,
                                  [CACHE_CLEARED] = SLICE("clear"),
                                  [CACHE_DROPPED] = SLICE("drop")};
    ck_assert_uint_eq(invalidation->cache_id, 1025);
    buffer_append(notes, texts[invalidation->kind]);
    buffer_printf(notes, " ");
}

/* Saved files hold these numbers. */
START_TEST(the_form_of_effects_never_changes) {
    const uint64_t id = 1025 << 8;
    const uint64_t numbers[] = {
        64,      42, 5,  0,           /* found */
        id + 65, 6,  3,               /* define */
        id + 68, 9,                   /* presize */
        id + 0,  1,  1,  0,           /* put */
        id + 2,  1,  8,               /* retime */
        id + 3,  1,  1,  0, 2, 30, 1, /* load */
        id + 4,  1,  1,               /* set the generation */
        id + 5,  1,  40,              /* set the touches */
        id + 1,  1,                   /* delete */
        id + 69,                      /* reset the touches */
        id + 67,                      /* clear */
        id + 66, 7,                   /* drop */
    };
    struct columns_reader record = {numbers, COUNT_OF(numbers), SLICE("\n\1xa1ab2bba"), false};
    struct dataset *dataset = dataset_open();
    ck_assert(dataset_apply(dataset, record));
    ck_assert_uint_eq(dataset_definitions_version(dataset), 7);
    dataset_close(dataset);

    struct buffer notes = {0};
    ck_assert(effects_visit_invalidations(record, note_invalidation, &notes));
    ck_assert_str_eq(notes.bytes, "a a b a clear drop ");
    buffer_free(&notes);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_form_of_effects_never_changes);
    tcase_add_test(tests, a_record_with_one_bad_effect_changes_nothing);
    tcase_add_test(tests, a_blank_dataset_takes_nothing_before_its_seed);
    tcase_add_test(tests, a_damaged_record_is_applied_or_leaves_the_dataset_blank);
}
