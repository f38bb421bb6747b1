/* Constants, arguments and fields. */
#include <stdlib.h>

#include "proto/base/text.h"
#include "server/query/number.h"
#include "server/query/sql/parser.h"
#include "server/query/untyped.h"

static struct value value_of_argument(struct arena *arena, struct slice argument) {
    struct path_reader *reader = path_reader_new();
    struct value value;
    if (!path_read(reader, argument, &(struct json_path){0}, 1, &value) || value.kind == VALUE_JSON)
        value = (struct value){.kind = VALUE_TEXT, .text = argument};
    if (value.kind == VALUE_TEXT) value.text = arena_copy(arena, value.text);
    path_reader_free(reader);
    return value;
}

static bool parse_argument(struct parser *parser, struct value *value, struct slice *spelling) {
    const char *place = take_token(parser).text.bytes;
    if (parser->arguments_taken == parser->argument_count)
        return refuse_at(parser, place, "no argument was given for the ?");
    *spelling = parser->arguments[parser->arguments_taken++];
    *value = value_of_argument(&parser->statement->arena, *spelling);
    return true;
}

/* The sign is read with the digits, for the least integer has no opposite. */
static bool accept_number(struct parser *parser, struct value *value, struct slice *spelling) {
    bool is_negative = token_is(parser->token, "-");
    bool has_sign = is_negative || token_is(parser->token, "+");
    if ((has_sign ? token_after(parser, parser->token) : parser->token).kind != TOKEN_NUMBER)
        return false;
    if (has_sign) take_token(parser);
    struct slice digits = take_token(parser).text;
    char *text = arena_allocate(&parser->statement->arena, digits.length + 1);
    text[0] = is_negative ? '-' : '+';
    memcpy(text + 1, digits.bytes, digits.length);
    *spelling = slice_after((struct slice){text, digits.length + 1}, !has_sign);
    *value = number_of_text(*spelling);
    return true;
}

static bool parse_value(struct parser *parser, const char *expected, struct value *value,
                        struct slice *spelling) {
    if (token_is(parser->token, "?")) return parse_argument(parser, value, spelling);
    if (parser->token.kind == TOKEN_STRING)
        *value = (struct value){.kind = VALUE_TEXT, .text = take_text(parser)};
    else if (accept_token(parser, "TRUE"))
        *value = (struct value){.kind = VALUE_BOOLEAN, .integer = 1};
    else if (accept_token(parser, "FALSE"))
        *value = (struct value){.kind = VALUE_BOOLEAN, .integer = 0};
    else if (!accept_token(parser, "NULL") && !accept_number(parser, value, spelling))
        return refuse_token(parser, expected);
    if (kind_is_number(value->kind) && parser->token.kind == TOKEN_WORD &&
        parser->token.text.bytes == parser->taken_to)
        return refuse_token(parser, "a space after the number");
    return true;
}

static bool parse_constant_or(struct parser *parser, const char *expected,
                              struct operand *operand) {
    struct slice spelling = {0};
    *operand = (struct operand){.is_constant = true};
    if (!parse_value(parser, expected, &operand->constant, &spelling)) return false;
    operand->twin = untyped_twin(&operand->constant, spelling);
    if (operand->twin.kind == VALUE_TEXT)
        operand->twin.text = arena_copy(&parser->statement->arena, operand->twin.text);
    return true;
}

bool parse_constant(struct parser *parser, struct operand *operand) {
    return parse_constant_or(parser, "a value", operand);
}

static bool is_same_path(const struct path *a, const struct path *b) {
    return a && b ? strcmp(a->text, b->text) == 0 : a == b;
}

/* Takes the path. */
static bool mention(struct parser *parser, const char *place, struct path *path,
                    struct operand *operand) {
    struct statement *statement = parser->statement;
    size_t slot = 0;
    while (slot < statement->field_count && !is_same_path(statement->fields[slot], path)) slot++;
    if (slot == statement->field_count && slot < MAX_FIELDS)
        statement->fields[statement->field_count++] = path;
    else
        free(path);
    *operand =
        (struct operand){.slot = slot, .path = slot < MAX_FIELDS ? statement->fields[slot] : NULL};
    return slot < MAX_FIELDS ||
           refuse_at(parser, place, "a query may mention at most %d fields", MAX_FIELDS);
}

bool mention_document(struct parser *parser, struct operand *operand) {
    return mention(parser, parser->token.text.bytes, NULL, operand);
}

static bool parse_step(struct parser *parser, struct json_step *step) {
    if (token_is(take_token(parser), ".")) {
        if (parser->token.kind != TOKEN_WORD && parser->token.kind != TOKEN_QUOTED_NAME)
            return refuse_token(parser, "a name");
        *step = (struct json_step){.name = take_text(parser)};
        return true;
    }
    struct value index = number_of_text(parser->token.text);
    if (parser->token.kind != TOKEN_NUMBER || index.kind != VALUE_INTEGER ||
        index.integer > PATH_MAX_ITEM)
        return refuse_at(parser, parser->token.text.bytes,
                         "syntax error: expected an item's number, from 0 to %d", PATH_MAX_ITEM);
    take_token(parser);
    *step = (struct json_step){.index = (size_t)index.integer};
    return expect_token(parser, "]");
}

static bool parse_field(struct parser *parser, struct operand *operand) {
    const char *place = parser->token.text.bytes;
    struct json_step steps[PATH_MAX_STEPS + 1];
    size_t count = 0;
    if (!accept_token(parser, "_value"))
        steps[count++] = (struct json_step){.name = take_text(parser)};
    while (count <= PATH_MAX_STEPS &&
           (token_is(parser->token, ".") || token_is(parser->token, "[")))
        if (!parse_step(parser, &steps[count++])) return false;
    if (count == 0) return mention(parser, place, NULL, operand);

    struct path *path = count <= PATH_MAX_STEPS ? path_of_steps(steps, count) : NULL;
    if (path) return mention(parser, place, path, operand);
    return refuse_at(parser, place, "a path may have at most %d steps and %d bytes, and no NUL",
                     PATH_MAX_STEPS, PATH_MAX_BYTES);
}

static bool is_call(const struct parser *parser) {
    return parser->token.kind == TOKEN_WORD && is_name(parser->token) &&
           token_is(token_after(parser, parser->token), "(");
}

enum aggregate aggregate_called(const struct parser *parser) {
    static const char *const names[] = {
        [AGGREGATE_COUNT] = "count", [AGGREGATE_SUM] = "sum", [AGGREGATE_AVG] = "avg",
        [AGGREGATE_MIN] = "min",     [AGGREGATE_MAX] = "max",
    };
    for (enum aggregate aggregate = AGGREGATE_COUNT; aggregate <= AGGREGATE_MAX; aggregate++)
        if (token_is(parser->token, names[aggregate]) && is_call(parser)) return aggregate;
    return AGGREGATE_NONE;
}

bool parse_operand(struct parser *parser, struct operand *operand) {
    struct slice word = parser->token.text;
    if (aggregate_called(parser))
        return refuse_at(parser, word.bytes, "an aggregate can only be selected or sorted by");
    if (is_call(parser))
        return refuse_at(parser, word.bytes, "the function %s() is not supported",
                         text_excerpt(word).text);
    *operand = (struct operand){.slot = KEY_SLOT};
    if (accept_token(parser, "_key")) return true;
    if (is_name(parser->token)) return parse_field(parser, operand);
    return parse_constant_or(parser, "a field or a value", operand);
}
