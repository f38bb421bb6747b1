/* What the parts of the SQL parser share. A function that returns false or NULL has set the error,
 * unless its name starts with `accept`: those only say whether the thing was there. */
#pragma once

#include "server/query/sql/lexer.h"
#include "server/query/sql/statement.h"

struct parser {
    struct statement *statement;
    struct query_error *error;
    struct token token;   /* the next one */
    const char *taken_to; /* the end of the one before */
    const struct slice *arguments;
    size_t argument_count, arguments_taken;
    size_t nesting;
};

/* parser.c */
struct token take_token(struct parser *parser);
struct token token_after(const struct parser *parser, struct token token);
bool accept_token(struct parser *parser, const char *spelling);
bool expect_token(struct parser *parser, const char *spelling);
bool expect_end(struct parser *parser);

bool refuse_at(struct parser *parser, const char *place, const char *format, ...) PRINTF_LIKE(3, 4);
/* If the next token belongs to SQL that we lack, the error names that instead. */
bool refuse_token(struct parser *parser, const char *expected);

/* A quoted name, or a word that is no keyword. */
bool is_name(struct token token);
/* Of a name or a string, without its quotes. */
struct slice take_text(struct parser *parser);

/* parse_operand.c */
enum aggregate aggregate_called(const struct parser *parser);
bool parse_operand(struct parser *parser, struct operand *operand);
bool parse_constant(struct parser *parser, struct operand *operand);
bool mention_document(struct parser *parser, struct operand *operand);

/* parse_condition.c */
bool parse_condition(struct parser *parser);

/* parse_select.c */
bool parse_select(struct parser *parser);

/* statement.c */
bool parse_cache_name(struct parser *parser);
