#include "server/query/sql/statement.h"

#include <stdlib.h>

#include "proto/base/memory.h"
#include "server/query/sql/parser.h"

bool parse_cache_name(struct parser *parser) {
    struct token token = parser->token;
    if (!is_name(token) && token.kind != TOKEN_STRING && token.kind != TOKEN_NUMBER)
        return refuse_token(parser, "a cache's name");
    parser->statement->cache = take_text(parser);
    bool runs_on = parser->token.text.bytes == parser->taken_to &&
                   parser->token.kind != TOKEN_END && !token_is_among(parser->token, " ( , ; ");
    if (runs_on && (token.kind == TOKEN_WORD || token.kind == TOKEN_NUMBER))
        return refuse_at(parser, token.text.bytes,
                         "syntax error: write this cache's name in double quotes");
    return parser->statement->cache.length > 0 ||
           refuse_at(parser, token.text.bytes, "a cache's name cannot be empty");
}

static bool parse_delete(struct parser *parser) {
    parser->statement->kind = STATEMENT_DELETE;
    if (!expect_token(parser, "FROM") || !parse_cache_name(parser)) return false;
    if (!accept_token(parser, "WHERE"))
        return refuse_token(parser, "WHERE (FLUSHDB empties a whole cache)");
    if (!parse_condition(parser)) return false;
    if (token_is_among(parser->token, " ORDER LIMIT "))
        return refuse_at(parser, parser->token.text.bytes,
                         "ORDER BY or LIMIT in DELETE is not supported");
    return expect_end(parser);
}

static bool parse_indexed_field(struct parser *parser) {
    const char *place = parser->token.text.bytes;
    struct operand operand;
    if (!parse_operand(parser, &operand)) return false;
    if (operand.is_constant || operand.slot == KEY_SLOT || !parser->statement->fields[operand.slot])
        return refuse_at(parser, place, "only a field can have an index");
    return true;
}

static bool parse_index_change(struct parser *parser, enum statement_kind kind) {
    parser->statement->kind = kind;
    if (!expect_token(parser, "INDEX")) return false;
    if (accept_token(parser, "IF")) {
        if (kind == STATEMENT_CREATE_INDEX && !expect_token(parser, "NOT")) return false;
        if (!expect_token(parser, "EXISTS")) return false;
        parser->statement->tolerates_absence = true;
    }
    if (!accept_token(parser, "ON"))
        return refuse_token(parser, "ON cache (field), for an index has no name,");
    if (!parse_cache_name(parser) || !expect_token(parser, "(")) return false;
    do {
        if (!parse_indexed_field(parser)) return false;
    } while (accept_token(parser, ","));
    return expect_token(parser, ")") && expect_end(parser);
}

static bool parse_show(struct parser *parser) {
    parser->statement->kind = STATEMENT_SHOW_INDEXES;
    if (!accept_token(parser, "INDEX") && !expect_token(parser, "INDEXES")) return false;
    if ((accept_token(parser, "ON") || accept_token(parser, "FROM")) && !parse_cache_name(parser))
        return false;
    return expect_end(parser);
}

static bool parse_statement(struct parser *parser) {
    struct statement *statement = parser->statement;
    if (accept_token(parser, "EXPLAIN"))
        statement->explain = accept_token(parser, "ANALYZE") ? EXPLAIN_ANALYZE : EXPLAIN_PLAN;
    if (accept_token(parser, "SELECT")) return parse_select(parser);
    if (accept_token(parser, "DELETE")) return parse_delete(parser);
    if (statement->explain) return refuse_token(parser, "SELECT or DELETE");
    if (accept_token(parser, "CREATE")) return parse_index_change(parser, STATEMENT_CREATE_INDEX);
    if (accept_token(parser, "DROP")) return parse_index_change(parser, STATEMENT_DROP_INDEX);
    if (accept_token(parser, "SHOW")) return parse_show(parser);
    return refuse_token(parser,
                        "SELECT, DELETE, EXPLAIN, CREATE INDEX, DROP INDEX or SHOW INDEXES");
}

static bool parse_lone_condition(struct parser *parser) {
    return parse_condition(parser) && expect_end(parser);
}

static bool check_sizes(const struct parser *parser, struct slice text) {
    size_t bytes = parser->argument_count;
    for (size_t i = 0; i < parser->argument_count && bytes <= MAX_ARGUMENTS_BYTES; i++)
        bytes += parser->arguments[i].length;
    if (text.length > MAX_QUERY_BYTES)
        return query_fail(parser->error, "the query is over the limit of %zu KiB",
                          MAX_QUERY_BYTES / KIB);
    return bytes <= MAX_ARGUMENTS_BYTES ||
           query_fail(parser->error, "the query's arguments are over the limit of %zu KiB",
                      MAX_ARGUMENTS_BYTES / KIB);
}

static struct statement *parse(struct parser parser, struct slice text,
                               bool (*parse_whole)(struct parser *parser)) {
    if (!check_sizes(&parser, text)) return NULL;
    struct statement *statement = parser.statement = must_allocate_zeroed(1, sizeof *statement);
    statement->text = arena_copy(&statement->arena, text);
    statement->limit = NO_LIMIT;
    parser.token = token_first(statement->text);
    if (parse_whole(&parser)) {
        if (parser.arguments_taken == parser.argument_count) return statement;
        query_fail(parser.error, "too many arguments: the query takes %zu, and was given %zu",
                   parser.arguments_taken, parser.argument_count);
    }
    statement_free(statement);
    return NULL;
}

struct statement *statement_parse(struct slice text, const struct slice *arguments,
                                  size_t argument_count, struct query_error *error) {
    struct parser parser = {
        .error = error, .arguments = arguments, .argument_count = argument_count};
    return parse(parser, text, parse_statement);
}

struct statement *statement_parse_condition(struct slice text, struct query_error *error) {
    return parse((struct parser){.error = error}, text, parse_lone_condition);
}

void statement_free(struct statement *statement) {
    for (size_t i = 0; i < statement->field_count; i++) free(statement->fields[i]);
    arena_free(&statement->arena);
    free(statement);
}

bool statement_may_write(struct slice text) {
    return text.length <= MAX_QUERY_BYTES &&
           token_is_among(token_first(text), " DELETE CREATE DROP ");
}

const char *statement_slot_name(const struct statement *statement, size_t slot) {
    if (slot == KEY_SLOT) return "_key";
    return statement->fields[slot] ? statement->fields[slot]->text : "_value";
}
