#include "client/src/operations/statement.h"

#include "client/src/operations/translate.h"
#include "proto/client.pb-c.h"
#include "tests/unit/test.h"

START_TEST(only_a_statement_known_to_read_is_taken_for_a_read) {
    const char *reads[] = {"SELECT 1",
                           " \n\tselect*from a",
                           "-- delete\nSELECT",
                           "/* ; */ SHOW INDEXES",
                           "EXPLAIN DELETE FROM a",
                           "explain analyze select"};
    const char *others[] = {"",
                            "DELETE FROM a",
                            "-- select\nDELETE",
                            "/* SELECT",
                            "selected",
                            "EXPLAIN ANALYZE DELETE FROM a",
                            "CREATE INDEX ON a (b)",
                            "DROP INDEX"};
    for (size_t i = 0; i < COUNT_OF(reads); i++)
        ck_assert_msg(statement_only_reads(slice_of(reads[i])), "%s", reads[i]);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        ck_assert_msg(!statement_only_reads(slice_of(others[i])), "%s", others[i]);
}
END_TEST

START_TEST(a_semicolon_in_quotes_or_a_comment_ends_nothing) {
    const struct {
        const char *sql;
        size_t length;
        bool is_open;
    } cases[] = {
        {"a; b;", 1, false},   {"'it''s;';", 8, false}, {"\";\" -- ';\n;", 10, false},
        {"/*/;*/;", 6, false}, {"a -- ;", 6, false},    {"a ';", 4, true},
        {"/* ;", 4, true},     {"", 0, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct statement_end end = statement_find_end(slice_of(cases[i].sql));
        ck_assert_msg(end.length == cases[i].length && end.is_open == cases[i].is_open, "%s",
                      cases[i].sql);
    }
}
END_TEST

static zc_status status_after_doubt(const char *sql) {
    struct columns reply = {0};
    columns_put_number(&reply, WIRE__KIND__ERROR);
    columns_put_bytes(&reply, SLICE("MAYBEAPPLIED the leader was lost"));
    struct columns_reader reader = columns_read(&reply);
    zc_result result;
    ck_assert(translate_result(&(zc_op){ZC_QUERY, .value = zc_text(sql)}, &reader, &result));
    zc_results_free(&result, 1);
    columns_free(&reply);
    return result.status;
}

START_TEST(a_nodes_doubt_holds_for_a_delete_but_not_for_a_select) {
    ck_assert_int_eq(status_after_doubt("SELECT * FROM a"), ZC_NOT_APPLIED);
    ck_assert_int_eq(status_after_doubt("DELETE FROM a WHERE b"), ZC_MAYBE_APPLIED);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, only_a_statement_known_to_read_is_taken_for_a_read);
    tcase_add_test(tests, a_semicolon_in_quotes_or_a_comment_ends_nothing);
    tcase_add_test(tests, a_nodes_doubt_holds_for_a_delete_but_not_for_a_select);
}
