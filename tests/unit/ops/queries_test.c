#include <inttypes.h>

#include "proto/json/json.h"
#include "server/query/cursors.h"
#include "server/query/progress.h"
#include "tests/unit/ops/one_leader.h"

enum { MANY = 20000 };

static void put(const char *key, const char *value) {
    const char *reply = run_words(leader, WORDS(SLICE("SET"), slice_of(key), slice_of(value)));
    REQUIRE(reply[0] == '+', "%s", reply);
}

/* With the upkeep that a node does between turns. */
static const char *finish(struct request request, struct task **task) {
    for (leader->turns = 1; leader_turn(leader, &request, 1, task) == 0; leader->turns++)
        dataset_tidy(leader->context.dataset);
    struct buffer *bytes = &leader->reply.columns.bytes;
    bytes->bytes[bytes->length - 2] = '\0';
    return bytes->bytes[0] == '$' ? strchr(bytes->bytes, '{') : bytes->bytes;
}

static const char *ask(const struct slice *words, size_t count) {
    struct task *task = NULL;
    return finish(request_of(words, count), &task);
}

static const char *sql(const char *text) {
    return ask(WORDS(SLICE("ZC.QUERY"), slice_of(text)));
}

static void expect_part(const char *reply, const char *part) {
    ck_assert_msg(strstr(reply, part), "wanted %s in %.300s", part, reply);
}

#define EXPECT_ROWS(text, rows) expect_part(sql(text), "\"rows\":[" rows "],")
#define EXPECT_KEYS(condition, rows) \
    EXPECT_ROWS("SELECT _key FROM default WHERE " condition " ORDER BY 1", rows)

/* Every answer must be the same with no indexes, with one, and with all. */
enum { NO_INDEXES, SOME_INDEXES, ALL_INDEXES, INDEXINGS };

static void add_indexes(int indexing) {
    if (indexing >= SOME_INDEXES) expect_part(sql("CREATE INDEX ON default (s)"), "ready");
    if (indexing == ALL_INDEXES) expect_part(sql("create index on 0 (n, s, a.b[1])"), "a.b[1]");
}

static void add_samples(int indexing) {
    put("a", "{\"n\":1,\"s\":\"South\",\"a\":{\"b\":[0,7]},\"odd name\":true}");
    put("b", "{\"n\":2.5,\"s\":\"south_\"}");
    put("c", "{\"n\":\"3\",\"s\":\"North\"}");
    put("d", "{\"n\":null,\"s\":\"South\"}");
    put("e", "{\"n\":-4}");
    put("broken", "{\"n\":1");
    add_indexes(indexing);
}

static void add_many(int indexing) {
    for (int i = 0; i < MANY; i++)
        run(leader, "SET key:%d {\"n\":%d,\"s\":\"s%d\",\"pad\":\"%020d\"}", i, i, i % 4, i);
    add_indexes(indexing);
}

START_TEST(conditions_have_three_values_and_order_the_types) {
    add_samples(_i);
    EXPECT_KEYS("n > 1", "[\"b\"],[\"c\"]");
    EXPECT_KEYS("1 >= n", "[\"a\"],[\"e\"]");
    EXPECT_KEYS("NOT (n < 2 OR s = 'North')", "[\"b\"]");
    EXPECT_KEYS("s <> 'South' and n is not null", "[\"b\"],[\"c\"]");
    EXPECT_KEYS("s IS NULL OR n IS NULL", "[\"d\"],[\"e\"]");
    EXPECT_KEYS("n NOT BETWEEN -4 AND 2", "[\"b\"],[\"c\"]");
    EXPECT_KEYS("n IN ('3', 1.0, NULL)", "[\"a\"],[\"c\"]");
    EXPECT_KEYS("n NOT IN (1, NULL)", "");
    EXPECT_KEYS("s NOT IN ('South', 'West')", "[\"b\"],[\"c\"]");
    EXPECT_KEYS("s LIKE 's_U%h' AND _key > 'a'", "[\"d\"]");
    EXPECT_KEYS("s LIKE '%!_' ESCAPE '!' AND n LIKE '2._'", "[\"b\"]");
    EXPECT_KEYS("a.b[1] = 7 AND \"odd name\" AND n = TRUE", "[\"a\"]");
    EXPECT_KEYS("n IS NOT TRUE", "[\"d\"]");
    EXPECT_KEYS("n > 9223372036854775807 OR n < -9223372036854775808", "[\"c\"]");
}
END_TEST

START_TEST(results_are_grouped_sorted_and_cut) {
    add_samples(_i);
    expect_part(sql("SELECT count(*) AS all_, count(n), sum(n), avg(n), min(n), max(n) FROM 0;"),
                "{\"columns\":[\"all_\",\"count(n)\",\"sum(n)\",\"avg(n)\",\"min(n)\",\"max(n)\"],"
                "\"rows\":[[5,4,2.5,0.625,-4,\"3\"]],\"skipped\":1,\"more\":false}");
    EXPECT_ROWS("SELECT count(*), sum(n) FROM 0 WHERE s = 'West'", "[0,null]");
    EXPECT_ROWS("SELECT count(DISTINCT s) FROM 0", "[3]");
    EXPECT_ROWS("SELECT s, count(*) FROM 0 GROUP BY s",
                "[null,1],[\"North\",1],[\"South\",2],[\"south_\",1]");
    EXPECT_ROWS("SELECT s x FROM 0 GROUP BY x ORDER BY count(*) DESC LIMIT 2",
                "[\"South\"],[null]");
    EXPECT_ROWS("SELECT DISTINCT s FROM 0 ORDER BY s DESC LIMIT 2 OFFSET 1",
                "[\"South\"],[\"North\"]");
    EXPECT_ROWS("SELECT * FROM 0 WHERE s = 'North'", "[\"c\",{\"n\":\"3\",\"s\":\"North\"}]");
    EXPECT_ROWS("SELECT n FROM 0 ORDER BY +1", "[null],[-4],[1],[2.5],[\"3\"]");
    EXPECT_ROWS("SELECT 1 FROM 0 LIMIT 2", "[1],[1]");
    EXPECT_ROWS("SELECT n FROM 0 ORDER BY n LIMIT 0", "");
}
END_TEST

START_TEST(integers_stay_exact_until_a_sum_overflows) {
    put("a", "{\"n\":9223372036854775806}");
    put("b", "{\"n\":1}");
    add_indexes(_i);
    EXPECT_ROWS("SELECT sum(n) FROM 0", "[9223372036854775807]");
    put("c", "{\"n\":1}");
    expect_part(sql("SELECT sum(n) FROM 0"), "-ERR integer overflow");
}
END_TEST

START_TEST(a_column_widens_and_keeps_what_it_held) {
    add_indexes(ALL_INDEXES);
    int64_t edges[] = {INT8_MAX,      INT8_MAX + 1, INT16_MAX,
                       INT16_MAX + 1, INT32_MAX,    INT32_MAX + 1LL};
    for (size_t count = 1; count <= COUNT_OF(edges); count++) {
        int64_t edge = edges[count - 1];
        run(leader, "SET high:%zu {\"n\":%" PRId64 "}", count, edge);
        run(leader, "SET low:%zu {\"n\":%" PRId64 "}", count, ~edge);
        const struct {
            const char *test;
            int64_t bound;
            size_t met;
        } cases[] = {{"=", edge, 1},
                     {"=", edge + 1, 0},
                     {"<", edge, 2 * count - 1},
                     {"<=", ~edge, 1},
                     {"<", ~edge, 0},
                     {">=", INT8_MAX, count},
                     {">", edge + 1, 0},
                     {"!=", edge + 1, 2 * count},
                     {"<", INT64_MAX, 2 * count},
                     {">", INT64_MIN, 2 * count}};
        char text[100], rows[100];
        for (size_t i = 0; i < COUNT_OF(cases); i++) {
            snprintf(text, sizeof text, "SELECT count(*) FROM 0 WHERE n %s %" PRId64, cases[i].test,
                     cases[i].bound);
            snprintf(rows, sizeof rows, "[[%zu]]", cases[i].met);
            expect_part(sql(text), rows);
        }
        snprintf(rows, sizeof rows, "[[-%zu,%" PRId64 "]]", count, ~edge);
        expect_part(sql("SELECT sum(n), min(n) FROM 0"), rows);
    }
}
END_TEST

/* The first query checks each value whole, and later ones read less of it. */
START_TEST(a_repeated_query_has_the_same_answer) {
#define PAD "\"pad\":\"0123456789012345678901234567890123456789012345678901234567890123456789\""
    put("early", "{\"s\":\"South\",\"n\":1," PAD ",\"n\":100,\"s\":\"North\"}");
    put("escaped", "{" PAD ",\"\\u0073\":\"\\u0053outh\",\"\\u006e\":2,\"n\":100}");
    put("nested", "{" PAD ",\"in\":{\"a\":0,\"s\":\"North\",\"n\":100},\"s\":\"South\",\"n\":4}");
    put("other", "{\"s\":\"North\",\"n\":8,\"was\":\"South\"}");
    put("spaced", "{\"s\": [1, 2], " PAD ", \"n\": 16}");
    put("broken", "{\"s\":\"North\",\"n\":100," PAD);
    add_indexes(_i);
    for (int i = 0; i < 3; i++) {
        expect_part(sql("SELECT sum(n) FROM 0"), "[[31]],\"skipped\":1");
        expect_part(sql("SELECT sum(n) FROM 0 WHERE s = 'South'"), "[[7]],\"skipped\":1");
        EXPECT_ROWS("SELECT n FROM 0 WHERE s = '[1,2]'", "[16]");
        EXPECT_ROWS("SELECT count(*) FROM 0 WHERE s != 'South'", "[2]");
    }
}
END_TEST

START_TEST(a_value_that_changes_is_checked_again) {
    static const char *const changes[] = {"SET k {\"n\":1]", "SET k {\"n\":1", "SETRANGE k 6 ]",
                                          "APPEND k }", "SET k {\"n\":1] PX 100000"};
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        put("k", "{\"n\":1}");
        expect_part(sql("SELECT count(*) FROM 0"), "[[1]],\"skipped\":0");
        run(leader, "%s", changes[i]);
        expect_part(sql("SELECT count(*) FROM 0"), "[[0]],\"skipped\":1");
    }
}
END_TEST

/* The largest of these values lie in blobs, which a rename hands over. */
START_TEST(a_value_that_takes_a_checked_ones_place_is_checked) {
    static const int widths[] = {1, 1000, 100000};
    static const char *const moves[] = {"RENAME broken k", "COPY broken k REPLACE"};
    struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(widths) * COUNT_OF(moves); i++) {
        text.length = 0;
        buffer_printf(&text, "[%*d]", widths[i / COUNT_OF(moves)], 1);
        put("k", text.bytes);
        text.bytes[0] = '{';
        put("broken", text.bytes);
        expect_part(sql("SELECT count(*) FROM 0"), "[[1]],\"skipped\":1");
        run(leader, "%s", moves[i % COUNT_OF(moves)]);
        expect_part(sql("SELECT count(*) FROM 0"), "[[0]]");
    }
    buffer_free(&text);
}
END_TEST

START_TEST(results_keep_infinities_and_bytes_that_are_not_text) {
    put("k\xff", "{\"n\":1e308,\"s\":-1e999}");
    put("k\xfe", "{\"n\":1e308}");
    run(leader, "HSET h s \xff n 1");
    run(leader, "HSET i \xff 2");
    add_indexes(_i);
    EXPECT_KEYS("n > 1", "[{\"base64\":\"a/4=\"}],[{\"base64\":\"a/8=\"}]");
    EXPECT_ROWS("SELECT sum(n), min(s), max(s) FROM 0", "[9e999,-9e999,{\"base64\":\"/w==\"}]");
    EXPECT_ROWS("SELECT _value FROM 0 WHERE _key < 'j' ORDER BY _key",
                "[{\"s\":{\"base64\":\"/w==\"},\"n\":1}],"
                "[[{\"field\":{\"base64\":\"/w==\"},\"value\":2}]]");
}
END_TEST

START_TEST(a_query_sees_no_due_entry_and_touches_none) {
    add_samples(_i);
    EXPECT(leader, "PEXPIRE a 5", ":1");
    EXPECT(leader, "PEXPIRE broken 5", ":1");
    const struct cache *cache = dataset_cache_by_id(leader->context.dataset, 0).cache;
    uint64_t version = cache_touches_version(cache);
    leader->context.now_wall_ms += 5;
    expect_part(sql("SELECT _key FROM 0 WHERE s = 'South'"), "[[\"d\"]],\"skipped\":0");
    ck_assert_uint_eq(cache_touches_version(cache), version);
    ck_assert_uint_eq(leader_stats(leader).hits, 0);
}
END_TEST

START_TEST(arguments_are_values_and_never_sql) {
    add_samples(NO_INDEXES);
    struct slice text = SLICE("SELECT _key, ? FROM 0 WHERE n = ? OR s = ? LIMIT ?");
    expect_part(ask(WORDS(SLICE("ZC.QUERY"), text, SLICE("[1]"), SLICE("\"3\""), SLICE("' OR 1 --"),
                          SLICE("5"))),
                "[[\"c\",\"[1]\"]]");
    expect_part(ask(WORDS(SLICE("ZC.QUERY"), text, SLICE("1"))), "for the ? at position 33");
    expect_part(ask(WORDS(SLICE("ZC.QUERY"), SLICE("SHOW INDEXES"), SLICE("1"))), "too many");
}
END_TEST

START_TEST(an_error_names_its_cause_and_place) {
    static const char *const cases[][2] = {
        {"SELECT a FORM c", "expected FROM but found 'c' at position 15"},
        {"SELECT a FROM c WHERE", "the text ends at position 22"},
        {"SELECT 'a FROM c", "never closed at position 8"},
        {"SELECT a FROM c JOIN d", "JOIN is not supported at position 17"},
        {"SELECT a FROM c x JOIN d", "JOIN"},
        {"SELECT x.a FROM c x", "alias, is not supported at position 19"},
        {"SELECT a FROM c OFFSET 1", "OFFSET needs a LIMIT"},
        {"DELETE FROM c WHERE a LIMIT 1", "LIMIT in DELETE is not supported at position 23"},
        {"SELECT a FROM c GROUP BY a HAVING a", "HAVING is not supported"},
        {"SELECT a FROM c WHERE a IN (SELECT b FROM d)", "a subquery is not supported"},
        {"SELECT a + 1 FROM c", "arithmetic is not supported at position 10"},
        {"SELECT lower(a) FROM c", "lower() is not supported"},
        {"UPDATE c SET a = 1", "UPDATE"},
        {"SELECT a, count(*) FROM c", "'a' must be in GROUP BY"},
        {"SELECT a FROM c ORDER BY 2", "from 1 to 1"},
        {"SELECT a FROM c ORDER BY -1", "from 1 to 1"},
        {"SELECT a ISNULL FROM c", "(write IS [NOT] NULL) is not supported at position 10"},
        {"SELECT a FROM c WHERE a NOTNULL", "(write IS [NOT] NULL) is not supported"},
        {"SELECT a FROM my-cache", "double quotes at position 15"},
        {"SELECT a FROM \"my-cache\"", "no cache is named 'my-cache'"},
        {"DELETE FROM c", "expected WHERE"},
        {"DROP INDEX ON 0 (a)", "no index on a"},
        {"SHOW INDEXES; SHOW INDEXES", "a second statement"},
        {"SELECT a FROM c WHERE ((((((((((((((((((((((((((((((((((a", "at most 32 deep"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) expect_part(sql(cases[i][0]), cases[i][1]);
}
END_TEST

START_TEST(every_prefix_of_a_query_is_answered) {
    add_samples(SOME_INDEXES);
    struct slice text = SLICE("EXPLAIN ANALYZE SELECT DISTINCT s AS \"x\", max(DISTINCT a.b[1]) /* "
                              "c */ FROM 0 WHERE NOT (n BETWEEN -1e3 AND .5 OR s LIKE 'a''' ESCAPE "
                              "'é') AND s IN (1, 'a') GROUP BY 1 ORDER BY 2 DESC LIMIT 1, 2; -- c");
    for (size_t length = 0; length <= text.length; length++) {
        const char *reply = ask(WORDS(SLICE("ZC.QUERY"), ((struct slice){text.bytes, length})));
        ck_assert(reply[0] == '{' || (length < text.length && strncmp(reply, "-ERR ", 5) == 0));
    }
}
END_TEST

START_TEST(large_values_take_a_turn_each_and_meet_the_limits) {
    struct buffer text = {0};
    for (int i = 0; i < 70; i++) {
        text.length = 0;
        buffer_printf(&text, "{\"s\":\"%0*d\"}", (int)MIB, i);
        put((char[]){(char)('0' + i), '\0'}, text.bytes);
    }
    EXPECT_ROWS("SELECT count(s) FROM 0", "[70]");
    ck_assert_uint_ge(leader->turns, 70);
    expect_part(sql("SELECT s FROM 0 ORDER BY s"), "more than its 64 MiB");
    EXPECT_ROWS("SELECT _key FROM 0 ORDER BY s DESC LIMIT 1", "[\"u\"]");
    expect_part(sql("SELECT 1 FROM 0 WHERE s LIKE '%00000000000000x'"), "LIKE takes too long");
    buffer_free(&text);
}
END_TEST

START_TEST(long_texts_in_an_index_are_read_in_slices) {
    struct buffer text = {0};
    for (int i = 0; i < 70; i++) {
        text.length = 0;
        buffer_printf(&text, "{\"s\":\"%0*d\"}", (int)(256 * KIB), i);
        put((char[]){(char)('0' + i), '\0'}, text.bytes);
    }
    buffer_free(&text);
    put("broken", "{");
    add_indexes(SOME_INDEXES);
    expect_part(sql("SELECT count(*), sum(s) FROM 0 WHERE s"), "[[69,2415]],\"skipped\":1,");
    ck_assert_uint_ge(leader->turns, 30);
    EXPECT_ROWS("SELECT count(DISTINCT _key), sum(s) FROM 0", "[70,2415]");
    ck_assert_uint_ge(leader->turns, 30);
}
END_TEST

START_TEST(all_queries_share_a_memory_budget_that_spares_small_ones) {
    size_t *kept_bytes = &leader->context.dataset->query_kept_bytes;
    add_many(NO_INDEXES);
    *kept_bytes = MAX_ALL_QUERIES_BYTES;
    expect_part(sql("SELECT * FROM 0 ORDER BY n"), "run fewer at once");
    EXPECT_ROWS("SELECT count(DISTINCT s) FROM 0", "[4]");
    ck_assert_uint_eq(*kept_bytes, MAX_ALL_QUERIES_BYTES);

    *kept_bytes = 0;
    expect_part(sql("SELECT * FROM 0 ORDER BY n"), "\"more\":true");
    ck_assert_uint_gt(*kept_bytes, SMALL_QUERY_BYTES);
    cursors_free(&leader->context.dataset->cursors);
    ck_assert_uint_eq(*kept_bytes, 0);
}
END_TEST

START_TEST(a_column_is_named_without_its_quotes) {
    expect_part(sql("SELECT \"odd name\", `a`.b FROM 0"), "[\"odd name\",\"`a`.b\"]");
}
END_TEST

START_TEST(explain_shows_that_only_rows_which_pass_an_index_are_parsed) {
    add_samples(SOME_INDEXES);
    EXPECT_ROWS("EXPLAIN ANALYZE SELECT sum(n) FROM default WHERE n > 0 AND s = 'South'",
                "[\"index scan\",\"default, by its indexes on s\",6,0],"
                "[\"index filter\",\"on s\",2,0],[\"parse\",\"values, for n\",2,0],"
                "[\"filter\",\"on n\",1,0],[\"aggregate\",\"sum(n)\",1,0],"
                "[\"output\",\"all rows\",1,0]");
    expect_part(sql("EXPLAIN ANALYZE DELETE FROM 0 WHERE n = 1"), "full scan");
    EXPECT(leader, "DBSIZE", ":6");
}
END_TEST

/* Checks that they come in order, if `sorted`. */
static uint64_t sum_pages(const char *reply, bool sorted) {
    uint64_t sum = 0, count = 0, number;
    for (bool has_more = true; has_more;) {
        struct json_value *page = json_parse(slice_of(reply));
        const struct json_value *rows = json_member(page, "rows");
        ck_assert_msg(rows, "%.200s", reply);
        for (size_t i = 0; json_as_unsigned(json_item(json_item(rows, i), 0), &number); i++) {
            REQUIRE(!sorted || number == count++, "out of order");
            sum += number;
        }
        has_more = json_is_true(json_member(page, "more"));
        if (has_more)
            reply = ask(
                WORDS(SLICE("ZC.QUERY.MORE"), slice_of(json_as_text(json_member(page, "cursor")))));
        json_free(page);
    }
    return sum;
}

START_TEST(a_large_result_comes_whole_in_pages) {
    add_many(_i);
    uint64_t sum = MANY * (MANY - 1) / 2;
    ck_assert_uint_eq(sum_pages(sql("SELECT n, pad FROM 0 WHERE s >= 's'"), false), sum);
    ck_assert_uint_eq(sum_pages(sql("SELECT n, min(pad) FROM 0 GROUP BY n"), true), sum);
    ck_assert_uint_eq(leader->context.dataset->cursors.count, 0);
}
END_TEST

static struct cursor open_cursor(void) {
    expect_part(sql("SELECT * FROM 0 WHERE s <> ''"), "\"more\":true");
    const struct cursors *cursors = &leader->context.dataset->cursors;
    return cursors->parked[cursors->count - 1];
}

static const char *more(struct cursor cursor) {
    return ask(WORDS(SLICE("ZC.QUERY.MORE"), slice_of(cursor.name)));
}

START_TEST(a_cursor_is_good_once_and_not_for_ever) {
    add_many(SOME_INDEXES);
    struct cursor used = open_cursor(), late = open_cursor();
    expect_part(more(used), "\"more\":true");
    expect_part(more(used), "-ERR no cursor");
    leader_wait(leader, CURSOR_LIFETIME_MS);
    expect_part(more(late), "-ERR no cursor");

    struct cursor oldest = open_cursor(), newest;
    for (int i = 0; i < MAX_CURSORS; i++) newest = open_cursor();
    expect_part(more(oldest), "-ERR no cursor");
    EXPECT_ROWS("DROP INDEX ON 0 (s)", "[1]");
    expect_part(more(newest), "-ERR an index was dropped");
}
END_TEST

/* Runs the query for some turns, then the command, and then the rest of the query. */
static const char *interrupt(const char *text, const struct slice *words, size_t count) {
    struct slice query[] = {SLICE("ZC.QUERY"), slice_of(text)};
    struct request request = request_of(query, COUNT_OF(query));
    struct task *task = NULL;
    for (int i = 0; i < 2; i++) ck_assert_uint_eq(leader_turn(leader, &request, 1, &task), 0);
    ck_assert(ops_has_taken_effect(task) == request_writes(&request));
    ck_assert(ask(words, count)[0] != '-');
    return finish(request, &task);
}

START_TEST(a_query_outlives_what_happens_to_its_cache) {
    EXPECT(leader, "ZC.CACHE CREATE c", ":1");
    leader->cache = SLICE("c");
    add_many(NO_INDEXES);
    leader->cache = SLICE("");
    const char *text = "SELECT count(pad) FROM c WHERE s <> ''";
    sql("CREATE INDEX ON c (s)");
    expect_part(interrupt(text, WORDS(SLICE("ZC.QUERY"), SLICE("DROP INDEX ON c (s)"))),
                "[[20000]]");
    expect_part(interrupt(text, WORDS(SLICE("ZC.CACHE"), SLICE("DROP"), SLICE("c"))),
                "-ERR the cache was dropped");
    add_many(SOME_INDEXES);
    expect_part(interrupt("SELECT min(s) FROM 0 WHERE s > 's0' AND n > 0", WORDS(SLICE("FLUSHDB"))),
                "[[\"s1\"]]");
}
END_TEST

START_TEST(a_delete_is_sliced_and_logged) {
    struct dataset *follower = follower_of(leader);
    add_many(_i);
    expect_part(interrupt("DELETE FROM 0 WHERE s <> 's0' OR n < 4", WORDS(SLICE("DBSIZE"))),
                "{\"columns\":[\"deleted\"],\"rows\":[[15001]]");
    EXPECT_ROWS("SELECT count(*), min(n) FROM 0", "[4999,4]");
    ship_effects(leader, follower);
    while (dataset_tidy(follower)) continue;
    assert_same_data(leader->context.dataset, follower);
    dataset_close(follower);
}
END_TEST

START_TEST(a_delete_behind_another_command_waits_to_be_the_first) {
    add_samples(NO_INDEXES);
    struct slice size[] = {SLICE("DBSIZE")};
    struct slice delete[] = {SLICE("ZC.QUERY"), SLICE("DELETE FROM 0 WHERE TRUE")};
    struct request requests[] = {request_of(size, 1), request_of(delete, 2)};
    struct task *task = NULL;
    ck_assert_uint_eq(leader_turn(leader, requests, 2, &task), 1);
    expect_part(finish(requests[1], &task), "[[5]],\"skipped\":1");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, open_leader, close_leader);
    tcase_add_loop_test(tests, conditions_have_three_values_and_order_the_types, 0, INDEXINGS);
    tcase_add_loop_test(tests, results_are_grouped_sorted_and_cut, 0, INDEXINGS);
    tcase_add_loop_test(tests, integers_stay_exact_until_a_sum_overflows, 0, INDEXINGS);
    tcase_add_loop_test(tests, a_query_sees_no_due_entry_and_touches_none, 0, INDEXINGS);
    tcase_add_test(tests, a_column_widens_and_keeps_what_it_held);
    tcase_add_loop_test(tests, a_repeated_query_has_the_same_answer, 0, INDEXINGS);
    tcase_add_test(tests, a_value_that_changes_is_checked_again);
    tcase_add_test(tests, a_value_that_takes_a_checked_ones_place_is_checked);
    tcase_add_loop_test(tests, results_keep_infinities_and_bytes_that_are_not_text, 0, INDEXINGS);
    tcase_add_test(tests, arguments_are_values_and_never_sql);
    tcase_add_test(tests, an_error_names_its_cause_and_place);
    tcase_add_test(tests, every_prefix_of_a_query_is_answered);
    tcase_add_test(tests, large_values_take_a_turn_each_and_meet_the_limits);
    tcase_add_test(tests, long_texts_in_an_index_are_read_in_slices);
    tcase_add_test(tests, all_queries_share_a_memory_budget_that_spares_small_ones);
    tcase_add_test(tests, a_column_is_named_without_its_quotes);
    tcase_add_test(tests, explain_shows_that_only_rows_which_pass_an_index_are_parsed);
    tcase_add_loop_test(tests, a_large_result_comes_whole_in_pages, 0, ALL_INDEXES);
    tcase_add_test(tests, a_cursor_is_good_once_and_not_for_ever);
    tcase_add_test(tests, a_query_outlives_what_happens_to_its_cache);
    tcase_add_loop_test(tests, a_delete_is_sliced_and_logged, 0, INDEXINGS);
    tcase_add_test(tests, a_delete_behind_another_command_waits_to_be_the_first);
}
