/* What follows SELECT. */
#include "proto/base/text.h"
#include "server/query/sql/parser.h"

static bool parse_aggregated(struct parser *parser, struct term *term) {
    take_token(parser);
    take_token(parser);
    term->is_distinct = accept_token(parser, "DISTINCT");
    if (term->aggregate == AGGREGATE_COUNT && !term->is_distinct && accept_token(parser, "*"))
        term->operand = (struct operand){.is_constant = true, .constant.kind = VALUE_INTEGER};
    else if (token_is(parser->token, "*"))
        return refuse_at(parser, parser->token.text.bytes, "only count(*) may aggregate *");
    else if (!parse_operand(parser, &term->operand))
        return false;
    parser->statement->has_groups = true;
    return expect_token(parser, ")");
}

static bool parse_term(struct parser *parser, struct term *term) {
    const char *start = parser->token.text.bytes;
    *term = (struct term){.aggregate = aggregate_called(parser)};
    if (!(term->aggregate ? parse_aggregated(parser, term) : parse_operand(parser, &term->operand)))
        return false;
    term->text = (struct slice){start, (size_t)(parser->taken_to - start)};
    return true;
}

static bool add_column(struct parser *parser, struct term term, struct slice name) {
    struct statement *statement = parser->statement;
    if (statement->column_count == MAX_COLUMNS)
        return refuse_at(parser, term.text.bytes, "a query may select at most %d columns",
                         MAX_COLUMNS);
    statement->column_names[statement->column_count++] = name;
    statement->terms[statement->term_count++] = term;
    return true;
}

static bool parse_star(struct parser *parser) {
    struct term key = {.operand.slot = KEY_SLOT, .text = parser->token.text}, document = key;
    if (!mention_document(parser, &document.operand)) return false;
    take_token(parser);
    return add_column(parser, key, SLICE("_key")) && add_column(parser, document, SLICE("_value"));
}

/* As OVER (…), FILTER (…) and ISNULL do, which must not pass for aliases. */
static bool continues_term(const struct parser *parser) {
    return token_is_among(parser->token, " ISNULL NOTNULL ") ||
           (is_name(parser->token) && token_is(token_after(parser, parser->token), "("));
}

static bool parse_column(struct parser *parser) {
    if (token_is(parser->token, "*")) return parse_star(parser);
    struct parser start = *parser;
    struct term term;
    if (!parse_term(parser, &term)) return false;
    if (continues_term(parser)) return refuse_token(parser, "FROM");
    bool has_as = accept_token(parser, "AS");
    if (is_name(parser->token) || (has_as && parser->token.kind == TOKEN_STRING))
        return add_column(parser, term, take_text(parser));
    if (has_as) return refuse_token(parser, "a name");
    bool is_one_name =
        start.token.kind == TOKEN_QUOTED_NAME && start.token.text.length == term.text.length;
    return add_column(parser, term, is_one_name ? take_text(&start) : term.text);
}

/* Like fields, aliases are told apart by their case. */
static bool accept_alias(struct parser *parser, size_t *column) {
    const struct statement *statement = parser->statement;
    struct token next = token_after(parser, parser->token);
    if (!is_name(parser->token) || token_is_among(next, " . [ ( ")) return false;
    struct parser ahead = *parser;
    struct slice name = take_text(&ahead);
    for (*column = 0; *column < statement->column_count; ++*column) {
        if (!slice_equals(statement->column_names[*column], name)) continue;
        *parser = ahead;
        return true;
    }
    return false;
}

static bool is_same_term(const struct term *a, const struct term *b) {
    return !a->operand.is_constant && !b->operand.is_constant &&
           a->operand.slot == b->operand.slot && a->aggregate == b->aggregate &&
           a->is_distinct == b->is_distinct;
}

static size_t find_or_add_term(struct statement *statement, struct term term) {
    for (size_t i = 0; i < statement->term_count; i++)
        if (is_same_term(&statement->terms[i], &term)) return i;
    statement->terms[statement->term_count] = term;
    return statement->term_count++;
}

/* In GROUP BY or ORDER BY: an alias, a column's position, or a term. */
static bool parse_reference(struct parser *parser, const char *clause, size_t count,
                            size_t *index) {
    struct statement *statement = parser->statement;
    struct token first = parser->token;
    struct term term;
    if (count == MAX_SORT_TERMS)
        return refuse_at(parser, first.text.bytes, "%s may have at most %d terms", clause,
                         MAX_SORT_TERMS);
    if (accept_alias(parser, index)) return true;
    if (!parse_term(parser, &term)) return false;
    if (first.kind != TOKEN_NUMBER && !token_is_among(first, " + - ")) {
        *index = find_or_add_term(statement, term);
        return true;
    }
    struct value position = term.operand.constant;
    *index = (size_t)position.integer - 1;
    return (position.kind == VALUE_INTEGER && *index < statement->column_count) ||
           refuse_at(parser, first.text.bytes, "%s needs a column's position, from 1 to %zu",
                     clause, statement->column_count);
}

static bool parse_group_by(struct parser *parser, size_t *key_terms) {
    struct statement *statement = parser->statement;
    statement->has_groups = true;
    if (!expect_token(parser, "BY")) return false;
    do {
        const char *place = parser->token.text.bytes;
        size_t index = 0;
        if (!parse_reference(parser, "GROUP BY", statement->group_key_count, &index)) return false;
        if (statement->terms[index].aggregate)
            return refuse_at(parser, place, "GROUP BY cannot have an aggregate");
        key_terms[statement->group_key_count] = index;
        statement->group_keys[statement->group_key_count++] = statement->terms[index].operand;
    } while (accept_token(parser, ","));
    return true;
}

static bool parse_order_by(struct parser *parser) {
    struct statement *statement = parser->statement;
    if (!expect_token(parser, "BY")) return false;
    do {
        struct sort_key key = {0};
        if (!parse_reference(parser, "ORDER BY", statement->sort_key_count, &key.term))
            return false;
        key.is_descending = !accept_token(parser, "ASC") && accept_token(parser, "DESC");
        statement->sort_keys[statement->sort_key_count++] = key;
    } while (accept_token(parser, ","));
    return true;
}

static bool parse_row_count(struct parser *parser, int64_t *count) {
    const char *place = parser->token.text.bytes;
    struct operand given;
    if (!parse_constant(parser, &given)) return false;
    *count = given.constant.integer;
    return given.constant.kind == VALUE_INTEGER ||
           refuse_at(parser, place, "LIMIT and OFFSET need whole numbers");
}

static bool parse_limit(struct parser *parser) {
    int64_t limit = 0, offset = 0;
    if (!parse_row_count(parser, &limit)) return false;
    if (accept_token(parser, ",")) {
        offset = limit;
        if (!parse_row_count(parser, &limit)) return false;
    } else if (accept_token(parser, "OFFSET") && !parse_row_count(parser, &offset)) {
        return false;
    }
    parser->statement->limit = limit < 0 ? NO_LIMIT : (uint64_t)limit;
    parser->statement->offset = (uint64_t)MAX(offset, 0);
    return true;
}

/* SQLite would show a field that is no key as it is in any one of the group's rows. */
static bool find_group_key(struct parser *parser, struct term *term) {
    const struct statement *statement = parser->statement;
    if (term->aggregate || term->operand.is_constant) return true;
    for (; term->group_key < statement->group_key_count; term->group_key++)
        if (operand_slots(&statement->group_keys[term->group_key]) == operand_slots(&term->operand))
            return true;
    return refuse_at(parser, term->text.bytes, "'%s' must be in GROUP BY or in an aggregate",
                     text_excerpt(term->text).text);
}

static bool resolve_groups(struct parser *parser, const size_t *key_terms) {
    struct statement *statement = parser->statement;
    for (size_t i = 0; i < statement->group_key_count; i++)
        statement->sort_keys[statement->sort_key_count++] = (struct sort_key){.term = key_terms[i]};
    for (size_t i = 0; i < statement->term_count; i++)
        if (!find_group_key(parser, &statement->terms[i])) return false;
    return true;
}

static bool parse_from(struct parser *parser) {
    if (!expect_token(parser, "FROM") || !parse_cache_name(parser)) return false;
    struct token token = parser->token;
    struct token next = token_after(parser, token);
    if (token_is(token, ",") || token_is(token, "AS") ||
        (is_name(token) &&
         (next.kind == TOKEN_END ||
          token_is_among(next, " , ; WHERE GROUP ORDER LIMIT JOIN INNER LEFT CROSS "))))
        return refuse_at(parser, token.text.bytes, "JOIN, or a cache's alias, is not supported");
    return true;
}

bool parse_select(struct parser *parser) {
    struct statement *statement = parser->statement;
    size_t key_terms[MAX_SORT_TERMS] = {0};
    statement->is_distinct = !accept_token(parser, "ALL") && accept_token(parser, "DISTINCT");
    do {
        if (!parse_column(parser)) return false;
    } while (accept_token(parser, ","));

    if (!parse_from(parser)) return false;
    if (accept_token(parser, "WHERE") && !parse_condition(parser)) return false;
    if (accept_token(parser, "GROUP") && !parse_group_by(parser, key_terms)) return false;
    if (accept_token(parser, "ORDER") && !parse_order_by(parser)) return false;
    if (accept_token(parser, "LIMIT") && !parse_limit(parser)) return false;
    if (token_is(parser->token, "OFFSET"))
        return refuse_at(parser, parser->token.text.bytes, "OFFSET needs a LIMIT before it");
    return expect_end(parser) && (!statement->has_groups || resolve_groups(parser, key_terms));
}
