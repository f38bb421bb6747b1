#include "server/script/rule.h"

#include <stdio.h>

#include "proto/base/buffer.h"
#include "tests/unit/test.h"

#define STOCK \
    "value.stock < params.threshold and default or value.stock / params.threshold * default"
#define NO_EXPIRY "0"
#define NOT_CACHED "not cached"

static const struct rule_param params[] = {
    {{"threshold", 9}, {"10", 2}}, {{"rate", 4}, {"0.5", 3}},  {{"on", 2}, {"true", 4}},
    {{"off", 3}, {"false", 5}},    {{"zip", 3}, {"00123", 5}}, {{"tier", 4}, {"gold", 4}},
};

static struct rule_engine *engine;

static void set_up(void) {
    engine = rule_engine_new();
}

static void tear_down(void) {
    rule_engine_free(engine);
}

static struct rule *compile(const char *text) {
    struct rule_message error;
    struct rule *rule = rule_compile(engine, slice_of(text), params, COUNT_OF(params), &error);
    ck_assert_msg(rule, "%s: %s", text, error.text);
    return rule;
}

/* The TTL in ms, NOT_CACHED, or the error. */
static struct rule_message outcome(struct rule *rule, const char *value, uint64_t default_ms) {
    struct rule_message said;
    struct rule_result result =
        rule_evaluate(rule, SLICE("user:42"), slice_of(value), default_ms, &said);
    if (result.verdict == RULE_FAILED) ck_assert_uint_eq(result.ttl_ms, default_ms);
    if (result.verdict == RULE_CACHE) sprintf(said.text, "%ju", (uintmax_t)result.ttl_ms);
    if (result.verdict == RULE_DO_NOT_CACHE) sprintf(said.text, NOT_CACHED);
    return said;
}

static const struct {
    const char *rule, *value;
    uint64_t default_ms;
    const char *outcome;
} cases[] = {
    {STOCK, "{\"stock\":3}", 60000, "60000"},
    {STOCK, " {\"name\":\"x\",\"stock\":25}\r\n", 60000, "150000"},
    {STOCK, "{\"stock\":1,\"stock\":20.5}", 1000, "2050"},
    {"0", "", 1000, NOT_CACHED},
    {"-1e300", "", 0, NOT_CACHED},
    {"1e-300", "", 0, "1"},
    {"0.1 * 3", "", 0, "300"},
    {"86400 * 365 * 99", "", 0, "3122064000000"},
    {"math.maxinteger", "", 1000, NO_EXPIRY},
    {"1e308 -- a comment", "", 1000, NO_EXPIRY},

    /* A cache with no default TTL. */
    {STOCK, "{\"stock\":3}", 0, NO_EXPIRY},
    {STOCK, "{\"stock\":30}", 0, NO_EXPIRY},
    {"math.min(default, 5)", "", 0, "5000"},
    {"value.stock * default", "{\"stock\":0}", 0, NOT_CACHED},
    {"default / value.stock", "{\"stock\":0}", 0, "the result is infinite, not a finite number"},

    /* Parameters. */
    {"params.on and not params.off and params.rate", "", 0, "500"},
    {"params.zip == '00123' and params.tier == 'gold' and (params.absent or 2)", "", 0, "2000"},
    {"(function(n) for _ in pairs(params) do n = n + 1 end return n end)(0)", "", 0, "6000"},

    /* The value matters only to a rule that comes to read it. */
    {"tonumber(key:match('%d+'))", "\xff", 0, "42000"},
    {"key:find('value') and 1 or 2", "{", 0, "2000"},
    {"key:find('^user:') and 1 or value.ttl", "{", 0, "1000"},
    {"value == nil and 1 or 2", "{", 7, "the value is not JSON"},
    {STOCK, "{\"stock\":3,", 7, "the value is not JSON"},
    {STOCK, "{\"stock\":3}{}", 7, "the value is not JSON"},
    {STOCK, "", 7, "the value is not JSON"},

    /* Documents. */
    {"value", "12", 0, "12000"},
    {"value.a.b[2].c", "{\"a\":{\"b\":[0,{\"c\":4}]}}", 0, "4000"},
    {"#value.tags + value.tags[1]", "{\"tags\":[5,6,7]}", 0, "8000"},
    {"value['max-age'] + value[params.tier]", "{\"max-age\":1,\"gold\":2}", 0, "3000"},
    {"value[1] + value[0x2] + (value[0] or 0)", "[1,2]", 0, "3000"},
    {"#('x'..value.a..value.b)", "{\"a\":\"\\u00e9\",\"b\":10}", 0, "5000"},
    {"value.a == nil and value.b == false and 1", "{\"a\":null,\"b\":false}", 0, "1000"},
    {"value.id - 9007199254740992", "{\"id\":9007199254740993}", 0, "1000"},
    {"({gold = 9})[value.tier:lower()]", "{\"tier\":\"GOLD\"}", 0, "9000"},

    /* Failures. */
    {STOCK, "{}", 7, "attempt to compare nil with number (no such field: value.stock)"},
    {STOCK, "{\"stock\":\"3\"}", 7, "attempt to compare string with number"},
    {"value.stock < params.treshold and params.rate", "{\"stock\":3}", 7,
     "attempt to compare number with nil (no such parameter: params.treshold)"},
    {"value.ttl", "{\"ttl\":null}", 7,
     "the result is nil, not a number (no such field: value.ttl)"},
    {"value.ttl", "{\"ttl\":\"60\"}", 7, "the result is a string, not a number"},
    {"value.ttl", "{\"ttl\":1e999}", 7, "the result is infinite, not a finite number"},
    {"-math.huge", "", 7, "the result is infinite, not a finite number"},
    {"0/0", "", 7, "the result is NaN, not a finite number"},
    {"valeu.ttl", "", 7, "there is no variable 'valeu'"},
    {"error('\\27[2J\\n\\255')", "", 7, "\\x1b[2J\\n\\xff"},
    {"error({})", "", 7, "raised a table value as an error"},
};

START_TEST(a_rule_gives_a_ttl_or_says_why_not) {
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rule *rule = compile(cases[i].rule);
        struct rule_message said = outcome(rule, cases[i].value, cases[i].default_ms);
        ck_assert_msg(!strcmp(said.text, cases[i].outcome), "%s on %s gave %s", cases[i].rule,
                      cases[i].value, said.text);
        rule_free(rule);
    }
}
END_TEST

static void assert_refused(struct slice text, const char *expected) {
    struct rule_message error;
    ck_assert_msg(!rule_compile(engine, text, NULL, 0, &error), "accepted %s", text.bytes);
    ck_assert_msg(strstr(error.text, expected), "%s gave %s", text.bytes, error.text);
}

START_TEST(an_error_has_its_place_in_the_users_text) {
    assert_refused(SLICE("value.stock < * 2"), "line 1, column 15: unexpected symbol near '*'");
    assert_refused(SLICE("1 ***"), "line 1, column 4: unexpected symbol near '*'");
    assert_refused(SLICE("1 + )"), "line 1, column 5: unexpected symbol near ')'");
    assert_refused(SLICE("1 +"), "line 1, column 4: unexpected symbol near <eof>");
    assert_refused(SLICE("1 +\n'é' .. then"), "line 2, column 8: unexpected symbol near 'then'");
    assert_refused(SLICE("2 * 60s + 1"), "line 1, column 5: malformed number near '60s'");
    assert_refused(SLICE("key == 'a"), "unfinished string");
    assert_refused(SLICE(""), "line 1, column 1: ");
}
END_TEST

START_TEST(only_one_expression_is_accepted) {
    static const char *const smuggled[] = {"1, 2",
                                           "1;",
                                           "x = 1",
                                           "1) + (2",
                                           "1 end",
                                           "1) end, function() return (1",
                                           "1) end x = 1 --",
                                           "1 return 2"};
    for (size_t i = 0; i < COUNT_OF(smuggled); i++)
        assert_refused(slice_of(smuggled[i]), "expected one expression and no statements near");
    assert_refused(SLICE("1\0 + 1"), "column");
    assert_refused(SLICE("1 --[["), "unfinished long comment");
    assert_refused(SLICE("return 1"), "column 1: unexpected symbol near 'return'");
    assert_refused(SLICE("..."), "cannot use '...'");
    assert_refused(SLICE("\x1bLuaT\0\x19\x93\r\n\x1a\n"), "unexpected symbol");
}
END_TEST

START_TEST(oversized_rules_and_parameters_are_refused) {
    static char text[RULE_MAX_PARAMS_BYTES + 1];
    memset(text, '(', sizeof text - 1);
    assert_refused(slice_of(text), "at most 4096 bytes");
    assert_refused((struct slice){text, RULE_MAX_EXPRESSION_BYTES}, "overflow");
    struct rule_message error;
    struct rule_param large = {SLICE("a"), slice_of(text)};
    ck_assert_ptr_null(rule_compile(engine, SLICE("1"), &large, 1, &error));
    ck_assert_ptr_nonnull(strstr(error.text, "16384 bytes in all"));
}
END_TEST

START_TEST(a_large_document_costs_only_the_fields_that_are_read) {
    struct buffer value = {0};
    buffer_printf(&value, "{\"pad\":\"%2000000s\",\"items\":[", "");
    for (int i = 0; i < 50000; i++) buffer_printf(&value, "{\"n\":%d},", i);
    buffer_printf(&value, "0],\"stock\":20}");
    struct rule *picky = compile("value.stock + value.items[3].n"), *greedy = compile("#value");
    ck_assert_str_eq(outcome(picky, value.bytes, 0).text, "22000");
    ck_assert_ptr_nonnull(strstr(outcome(greedy, value.bytes, 0).text, "budget"));
    ck_assert_str_eq(outcome(picky, value.bytes, 0).text, "22000");

    memset(value.bytes, '[', 1000);
    ck_assert_str_eq(outcome(picky, value.bytes, 0).text, "the value is nested more than 64 deep");
    rule_free(picky);
    rule_free(greedy);
    buffer_free(&value);
}
END_TEST

START_TEST(a_rule_may_read_many_fields_and_loop_over_an_array) {
    struct buffer text = {0}, value = {0};
    buffer_printf(&text, "(function(n) for _, x in ipairs(value.list) do n = n + x end "
                         "return n end)(0)");
    buffer_printf(&value, "{");
    for (int i = 0; i < 40; i++) {
        buffer_printf(&text, " + value.f%d", i);
        buffer_printf(&value, "\"f%d\":1,", i);
    }
    buffer_printf(&value, "\"list\":[1");
    for (int i = 1; i < 1000; i++) buffer_printf(&value, ",1");
    buffer_printf(&value, "]}");
    struct rule *rule = compile(text.bytes);
    ck_assert_str_eq(outcome(rule, value.bytes, 0).text, "1040000");
    rule_free(rule);
    buffer_free(&text);
    buffer_free(&value);
}
END_TEST

START_TEST(a_thousand_rules_share_an_engine_and_keep_apart) {
    struct rule *rules[1024];
    char text[64];
    for (int i = 0; i < 1024; i++) {
        sprintf(text, "value.n + %d", i);
        rules[i] = compile(text);
    }
    for (int round = 0; round < 20; round++)
        for (int i = 0; i < 1024; i++) {
            sprintf(text, "%d000", i + 1);
            if (strcmp(outcome(rules[i], "{\"n\":1}", 0).text, text) != 0) ck_abort_msg("%d", i);
        }
    for (int i = 0; i < 1024; i++) rule_free(rules[i]);
}
END_TEST

START_TEST(an_operator_of_another_language_is_refused_with_the_one_to_write) {
    const char *advice[][2] = {{"value.a != 1", "write '~='"},
                               {"!value.a", "'not' for"},
                               {"value.a && 1", "write 'and'"},
                               {"value.a || 1", "'or' for"},
                               {"value.a ? 1 : 2", "write 'a and b or c'"}};
    for (size_t i = 0; i < COUNT_OF(advice); i++) {
        struct rule_message error;
        ck_assert_ptr_null(rule_compile(engine, slice_of(advice[i][0]), NULL, 0, &error));
        ck_assert_msg(strstr(error.text, advice[i][1]), "%s", error.text);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_rule_gives_a_ttl_or_says_why_not);
    tcase_add_test(tests, an_error_has_its_place_in_the_users_text);
    tcase_add_test(tests, only_one_expression_is_accepted);
    tcase_add_test(tests, oversized_rules_and_parameters_are_refused);
    tcase_add_test(tests, a_large_document_costs_only_the_fields_that_are_read);
    tcase_add_test(tests, a_rule_may_read_many_fields_and_loop_over_an_array);
    tcase_add_test(tests, a_thousand_rules_share_an_engine_and_keep_apart);
    tcase_add_test(tests, an_operator_of_another_language_is_refused_with_the_one_to_write);
}
