#include "server/query/sql/parser.h"

#include <stdarg.h>
#include <stdio.h>

#include "proto/base/text.h"

struct token token_after(const struct parser *parser, struct token token) {
    struct slice text = parser->statement->text;
    return token_first(
        slice_after(text, (size_t)(token.text.bytes - text.bytes) + token.text.length));
}

struct token take_token(struct parser *parser) {
    struct token taken = parser->token;
    parser->taken_to = taken.text.bytes + taken.text.length;
    parser->token = token_after(parser, taken);
    return taken;
}

bool accept_token(struct parser *parser, const char *spelling) {
    if (!token_is(parser->token, spelling)) return false;
    take_token(parser);
    return true;
}

bool expect_token(struct parser *parser, const char *spelling) {
    return accept_token(parser, spelling) || refuse_token(parser, spelling);
}

bool expect_end(struct parser *parser) {
    bool has_semicolon = accept_token(parser, ";");
    if (parser->token.kind == TOKEN_END) return true;
    if (!has_semicolon) return refuse_token(parser, "the end");
    return refuse_at(parser, parser->token.text.bytes, "a second statement is not supported");
}

bool refuse_at(struct parser *parser, const char *place, const char *format, ...) {
    char cause[sizeof parser->error->text - sizeof " at position 1234567"];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return query_fail(parser->error, "%s at position %td", cause,
                      place - parser->statement->text.bytes + 1);
}

static bool is_keyword(struct token token) {
    return token_is_among(token,
                          " ALL AND AS BETWEEN CASE COLLATE DISTINCT ESCAPE EXCEPT EXISTS FALSE "
                          "FROM GROUP HAVING IN INTERSECT IS JOIN LIKE LIMIT NOT NULL OR ORDER "
                          "SELECT TRUE UNION WHERE ");
}

bool is_name(struct token token) {
    return token.kind == TOKEN_QUOTED_NAME || (token.kind == TOKEN_WORD && !is_keyword(token));
}

/* NULL unless the next token starts something of SQL's that we lack. */
static const char *missing_construct(const struct parser *parser) {
    static const struct {
        const char *spellings, *name;
    } constructs[] = {
        {" JOIN INNER LEFT RIGHT FULL CROSS NATURAL ", "JOIN"},
        {" HAVING ", "HAVING"},
        {" SELECT EXISTS ", "a subquery"},
        {" WITH ", "WITH"},
        {" + - * / % & | ~ << >> ", "arithmetic"},
        {" || ", "concatenation"},
        {" -> ", "the operator -> (write a path as a.b[0])"},
        {" UNION ", "UNION"},
        {" INTERSECT ", "INTERSECT"},
        {" EXCEPT ", "EXCEPT"},
        {" CASE ", "CASE"},
        {" COLLATE ", "COLLATE"},
        {" GLOB REGEXP MATCH ILIKE ", "matching other than by LIKE"},
        {" ISNULL NOTNULL ", "ISNULL or NOTNULL (write IS [NOT] NULL)"},
        {" OVER WINDOW FILTER ", "a window function"},
        {" NULLS ", "NULLS FIRST or LAST"},
        {" RETURNING ", "RETURNING"},
        {" UPDATE ", "UPDATE (use an entry processor)"},
        {" INSERT REPLACE ", "INSERT (use SET)"},
        {" ALTER ", "ALTER"},
        {" TRUNCATE ", "TRUNCATE (use FLUSHDB)"},
        {" TABLE VIEW TRIGGER ", "a table, view or trigger"},
        {" UNIQUE ", "a UNIQUE index"},
        {" BEGIN COMMIT ROLLBACK ", "a transaction (use an entry processor)"},
    };
    struct token token = parser->token;
    if (token_is(token, "(") && token_is(token_after(parser, token), "SELECT")) return "a subquery";
    for (size_t i = 0; i < COUNT_OF(constructs); i++)
        if (token_is_among(token, constructs[i].spellings)) return constructs[i].name;
    return NULL;
}

bool refuse_token(struct parser *parser, const char *expected) {
    struct token token = parser->token;
    const char *place = token.text.bytes, *missing = missing_construct(parser);
    if (missing) return refuse_at(parser, place, "%s is not supported", missing);
    if (token.kind == TOKEN_UNCLOSED)
        return refuse_at(parser, place, "syntax error: this quote is never closed");
    if (token.kind == TOKEN_END)
        return refuse_at(parser, place, "syntax error: expected %s but the text ends", expected);
    return refuse_at(parser, place, "syntax error: expected %s but found %s'%s'", expected,
                     is_keyword(token) ? "the keyword " : "", text_excerpt(token.text).text);
}

struct slice take_text(struct parser *parser) {
    struct token token = take_token(parser);
    if (token.kind != TOKEN_QUOTED_NAME && token.kind != TOKEN_STRING) return token.text;
    return token_unquote(token, arena_allocate(&parser->statement->arena, token.text.length));
}
