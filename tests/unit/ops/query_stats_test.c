#include "server/query/stats.h"
#include "tests/unit/ops/one_leader.h"

static struct query_stats **stats_of_default(void) {
    return &keyspace_by_id(leader->context.dataset, DEFAULT_KEYSPACE)->query_stats;
}

static void note(struct finished_query query) {
    query_stats_note(stats_of_default(), &query);
}

static void note_scan(uint64_t elapsed_us, const struct slice *fields, size_t count) {
    note((struct finished_query){SLICE("scan"), elapsed_us, false, fields, count});
}

START_TEST(an_unqueried_cache_has_zeros_and_no_memory) {
    EXPECT_PART(leader, "ZC.QUERYSTATS",
                "{\"threshold_ms\":30,\"longest\":null,"
                "\"optimized\":{\"count\":0,\"total_ms\":0,\"average_ms\":0},"
                "\"unoptimized\":{\"count\":0,\"total_ms\":0,\"average_ms\":0},"
                "\"worth_indexing\":[]}");
    ck_assert_ptr_null(*stats_of_default());
}
END_TEST

START_TEST(queries_with_and_without_an_index_are_counted_apart_until_a_reset) {
    note((struct finished_query){.text = SLICE("a"), .elapsed_us = 500, .used_index = true});
    note((struct finished_query){.text = SLICE("b"), .elapsed_us = 1000, .used_index = true});
    note_scan(7000, NULL, 0);
    EXPECT_PART(leader, "ZC.QUERYSTATS RESET",
                "\"optimized\":{\"count\":2,\"total_ms\":1.5,\"average_ms\":0.75},"
                "\"unoptimized\":{\"count\":1,\"total_ms\":7,\"average_ms\":7}");
    ck_assert_ptr_null(*stats_of_default());
}
END_TEST

START_TEST(the_longest_query_shows_only_from_the_threshold_up) {
    note((struct finished_query){.text = SLICE("slow"), .elapsed_us = 29999});
    note_scan(10, NULL, 0);
    EXPECT_PART(leader, "ZC.QUERYSTATS", "\"longest\":null");
    EXPECT_PART(leader, "ZC.QUERYSTATS THRESHOLD 0", "{\"query\":\"slow\",\"ms\":29.999}");
    EXPECT_PART(leader, "ZC.QUERYSTATS", "\"threshold_ms\":0,");
}
END_TEST

START_TEST(a_long_or_broken_text_stays_short_and_valid) {
    struct slice text = filler(MIB);
    memcpy((char *)text.bytes, "\"\xff\n", 3);
    note((struct finished_query){.text = text, .elapsed_us = 50000});
    const char *start = strchr(run(leader, "ZC.QUERYSTATS"), '{');
    struct json_value *shown = json_parse(slice_of(start));
    const char *kept = json_as_text(json_member(json_member(shown, "longest"), "query"));
    ck_assert_ptr_nonnull(kept);
    ck_assert_uint_lt(strlen(kept), STATS_MAX_TEXT_BYTES + 10);
    ck_assert_ptr_nonnull(strstr(kept, "xxx..."));
    json_free(shown);
    free((char *)text.bytes);
}
END_TEST

START_TEST(fields_are_ranked_by_time_and_leave_once_indexed) {
    note_scan(1000, WORDS(SLICE("a"), SLICE("b"), SLICE("a")));
    note_scan(2000, WORDS(SLICE("b")));
    EXPECT_PART(leader, "ZC.QUERYSTATS",
                "[{\"field\":\"b\",\"queries\":2,\"total_ms\":3},"
                "{\"field\":\"a\",\"queries\":1,\"total_ms\":1}]");
    query_stats_forget_field(*stats_of_default(), SLICE("b"));
    EXPECT_PART(leader, "ZC.QUERYSTATS", "[{\"field\":\"a\",\"queries\":1,\"total_ms\":1}]");
}
END_TEST

START_TEST(a_flood_of_cheap_fields_keeps_the_costly_one_and_the_bound) {
    note_scan(9000, WORDS(SLICE("costly")));
    for (int i = 0; i < 1000; i++) {
        char name[32];
        snprintf(name, sizeof name, "cheap%d", i);
        note_scan(1, WORDS(slice_of(name)));
    }
    EXPECT_PART(leader, "ZC.QUERYSTATS", "[{\"field\":\"costly\"");
    size_t count = 0;
    for (const char *at = run(leader, "ZC.QUERYSTATS"); (at = strstr(at + 1, "\"field\""));)
        count++;
    ck_assert_uint_eq(count, STATS_MAX_FIELDS);
}
END_TEST

START_TEST(the_threshold_reaches_followers_and_outlasts_other_settings) {
    struct dataset *follower = follower_of(leader);
    EXPECT_PART(leader, "ZC.QUERYSTATS reset threshold 1.5s", "\"threshold_ms\":1500,");
    ship_effects(leader, follower);
    assert_same_definitions(leader->context.dataset, follower);
    EXPECT(leader, "ZC.CACHE SET default MAX-ENTRIES 5", "+OK");
    EXPECT_PART(leader, "ZC.QUERYSTATS", "\"threshold_ms\":1500,");
    dataset_close(follower);
}
END_TEST

START_TEST(wrong_words_change_nothing) {
    note_scan(1000, NULL, 0);
    EXPECT_PART(leader, "ZC.QUERYSTATS RESET THRESHOLD soon", "-ERR THRESHOLD: \"soon\"");
    EXPECT_PART(leader, "ZC.QUERYSTATS RESET THRESHOLD", "-ERR syntax error");
    EXPECT_PART(leader, "ZC.QUERYSTATS THRESHOLD 1s clear", "-ERR syntax error");
    EXPECT_PART(leader, "ZC.QUERYSTATS", "\"threshold_ms\":30,");
    EXPECT_PART(leader, "ZC.QUERYSTATS", "\"unoptimized\":{\"count\":1,");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, open_leader, close_leader);
    tcase_add_test(tests, an_unqueried_cache_has_zeros_and_no_memory);
    tcase_add_test(tests, queries_with_and_without_an_index_are_counted_apart_until_a_reset);
    tcase_add_test(tests, the_longest_query_shows_only_from_the_threshold_up);
    tcase_add_test(tests, a_long_or_broken_text_stays_short_and_valid);
    tcase_add_test(tests, fields_are_ranked_by_time_and_leave_once_indexed);
    tcase_add_test(tests, a_flood_of_cheap_fields_keeps_the_costly_one_and_the_bound);
    tcase_add_test(tests, the_threshold_reaches_followers_and_outlasts_other_settings);
    tcase_add_test(tests, wrong_words_change_nothing);
}
