/* What follows WHERE. `negated` says that an odd number of NOTs stand over what is being parsed. */
#include <stdlib.h>

#include "proto/base/buffer.h"
#include "proto/base/text.h"
#include "server/query/sql/parser.h"

static struct condition *keep(struct parser *parser, struct condition condition) {
    struct condition *kept = arena_allocate(&parser->statement->arena, sizeof *kept);
    *kept = condition;
    return kept;
}

static struct condition *keep_test(struct parser *parser, struct condition test) {
    if (++parser->statement->test_count > MAX_TESTS) {
        refuse_at(parser, parser->taken_to - 1,
                  "a condition may have at most %d tests (IN is one, however long)", MAX_TESTS);
        return NULL;
    }
    test.slots = operand_slots(&test.left) | operand_slots(&test.right);
    return keep(parser, test);
}

static struct condition *join(struct parser *parser, bool needs_all, struct condition *first) {
    struct condition whole = {.kind = needs_all ? CONDITION_ALL : CONDITION_ANY,
                              .first_part = first};
    for (const struct condition *part = first; part; part = part->next) whole.slots |= part->slots;
    return first->next ? keep(parser, whole) : first;
}

static struct condition *parse_comparison(struct parser *parser, enum condition_kind kind,
                                          struct operand left, unsigned orders, bool negated) {
    struct condition test = {.kind = kind, .left = left};
    if (!parse_operand(parser, &test.right)) return NULL;
    if (left.is_constant) {
        test.left = test.right;
        test.right = left;
        orders = (orders & ORDER_EQUAL) | (orders & ORDER_LESS ? ORDER_GREATER : 0) |
                 (orders & ORDER_GREATER ? ORDER_LESS : 0);
    }
    test.orders = negated ? orders ^ ORDER_ANY : orders;
    return keep_test(parser, test);
}

static struct condition *parse_between(struct parser *parser, struct operand left, bool negated) {
    struct condition *low =
        parse_comparison(parser, TEST_COMPARE, left, ORDER_GREATER | ORDER_EQUAL, negated);
    if (!low || !expect_token(parser, "AND")) return NULL;
    low->next = parse_comparison(parser, TEST_COMPARE, left, ORDER_LESS | ORDER_EQUAL, negated);
    return low->next ? join(parser, !negated, low) : NULL;
}

static void add_to_list(struct buffer *list, struct value value) {
    *(struct value *)buffer_extend(list, sizeof value) = value;
}

static bool parse_list(struct parser *parser, struct buffer *values, struct buffer *twins) {
    if (!expect_token(parser, "(")) return false;
    if (accept_token(parser, ")")) return true;
    do {
        if (values->length == MAX_LIST_VALUES * sizeof(struct value))
            return refuse_at(parser, parser->token.text.bytes, "IN may list at most %d values",
                             MAX_LIST_VALUES);
        struct operand listed;
        if (!parse_constant(parser, &listed)) return false;
        add_to_list(values, listed.constant);
        if (listed.twin.kind != VALUE_NULL) add_to_list(twins, listed.twin);
    } while (accept_token(parser, ","));
    return expect_token(parser, ")");
}

static int compare_listed(const void *a, const void *b) {
    return value_compare(a, b);
}

/* Frees the buffer. */
static struct value_list keep_list(struct parser *parser, struct buffer *values) {
    struct value_list list = {.count = values->length / sizeof(struct value)};
    if (list.count) {
        qsort(values->bytes, list.count, sizeof(struct value), compare_listed);
        list.values = memcpy(arena_allocate(&parser->statement->arena, values->length),
                             values->bytes, values->length);
    }
    buffer_free(values);
    return list;
}

static struct condition *parse_in(struct parser *parser, struct condition test) {
    struct buffer values = {0}, twins = {0};
    bool parsed = parse_list(parser, &values, &twins);
    test.kind = TEST_IN;
    test.list = keep_list(parser, &values);
    test.twins = keep_list(parser, &twins);
    return parsed ? keep_test(parser, test) : NULL;
}

static bool parse_escape(struct parser *parser, struct slice *escape) {
    const char *place = parser->token.text.bytes;
    struct operand given;
    uint32_t code;
    if (!parse_constant(parser, &given)) return false;
    struct value value = given.constant;
    if (value.kind != VALUE_TEXT || value.text.length == 0 ||
        text_decode(value.text, &code) != value.text.length)
        return refuse_at(parser, place, "ESCAPE needs a single character");
    *escape = value.text;
    return true;
}

static struct condition *parse_like(struct parser *parser, struct condition test) {
    test.kind = TEST_LIKE;
    if (!parse_operand(parser, &test.right)) return NULL;
    if (accept_token(parser, "ESCAPE") && !parse_escape(parser, &test.escape)) return NULL;
    return keep_test(parser, test);
}

/* IS TRUE and IS FALSE ask for the truth of a value that is not null. */
static struct condition *parse_is(struct parser *parser, struct condition test) {
    bool negated = test.is_negated, asks_false = accept_token(parser, "FALSE");
    if (!asks_false && !accept_token(parser, "TRUE"))
        return parse_comparison(parser, TEST_IS, test.left, ORDER_EQUAL, negated);
    test.is_negated = negated != asks_false;
    struct condition *truth = keep_test(parser, test);
    if (!truth || !negated) return truth;
    test.kind = TEST_IS;
    test.orders = ORDER_EQUAL;
    truth->next = keep_test(parser, test);
    return truth->next ? join(parser, false, truth) : NULL;
}

/* 0 if the next token is no comparison. */
static unsigned accept_orders(struct parser *parser) {
    if (accept_token(parser, "=") || accept_token(parser, "==")) return ORDER_EQUAL;
    if (accept_token(parser, "!=") || accept_token(parser, "<>")) return ORDER_LESS | ORDER_GREATER;
    if (accept_token(parser, "<")) return ORDER_LESS;
    if (accept_token(parser, "<=")) return ORDER_LESS | ORDER_EQUAL;
    if (accept_token(parser, ">")) return ORDER_GREATER;
    return accept_token(parser, ">=") ? ORDER_GREATER | ORDER_EQUAL : 0;
}

static struct condition *parse_test(struct parser *parser, bool negated) {
    struct condition test = {.kind = TEST_TRUTH, .right.is_constant = true};
    if (!parse_operand(parser, &test.left)) return NULL;
    unsigned orders = accept_orders(parser);
    if (orders) return parse_comparison(parser, TEST_COMPARE, test.left, orders, negated);

    bool has_is = accept_token(parser, "IS"), has_not = accept_token(parser, "NOT");
    test.is_negated = negated != has_not;
    if (has_is) return parse_is(parser, test);
    if (accept_token(parser, "BETWEEN")) return parse_between(parser, test.left, test.is_negated);
    if (accept_token(parser, "IN")) return parse_in(parser, test);
    if (accept_token(parser, "LIKE")) return parse_like(parser, test);
    if (!has_not) return keep_test(parser, test);
    refuse_token(parser, "IN, BETWEEN or LIKE");
    return NULL;
}

/* These call each other, as deep as MAX_NESTING. */
typedef struct condition *part_parser(struct parser *parser, bool negated);
static part_parser parse_alternatives;

static struct condition *parse_factor(struct parser *parser, bool negated) {
    while (accept_token(parser, "NOT")) negated = !negated;
    if (!accept_token(parser, "(")) return parse_test(parser, negated);
    if (++parser->nesting > MAX_NESTING) {
        refuse_at(parser, parser->taken_to - 1, "parentheses may nest at most %d deep",
                  MAX_NESTING);
        return NULL;
    }
    struct condition *inner = parse_alternatives(parser, negated);
    parser->nesting--;
    return inner && expect_token(parser, ")") ? inner : NULL;
}

static struct condition *parse_chain(struct parser *parser, const char *link, bool needs_all,
                                     part_parser *parse_part, bool negated) {
    struct condition *first = parse_part(parser, negated), *last = first;
    while (last && accept_token(parser, link)) last = last->next = parse_part(parser, negated);
    return last ? join(parser, needs_all != negated, first) : NULL;
}

static struct condition *parse_requirements(struct parser *parser, bool negated) {
    return parse_chain(parser, "AND", true, parse_factor, negated);
}

static struct condition *parse_alternatives(struct parser *parser, bool negated) {
    return parse_chain(parser, "OR", false, parse_requirements, negated);
}

bool parse_condition(struct parser *parser) {
    parser->statement->condition = parse_alternatives(parser, false);
    return parser->statement->condition != NULL;
}
