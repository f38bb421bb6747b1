#include "client/src/operations/statement.h"

#include <ctype.h>
#include <stdint.h>

#include "proto/base/common.h"

#define UNCLOSED SIZE_MAX

static size_t length_through(struct slice sql, size_t opener_length, struct slice closer) {
    struct slice rest = slice_after(sql, opener_length);
    const char *found = memmem(rest.bytes, rest.length, closer.bytes, closer.length);
    return found ? (size_t)(found - sql.bytes) + closer.length : UNCLOSED;
}

/* Of the comment or the white-space character that `sql` starts with; else 0. */
static size_t blank_length(struct slice sql) {
    if (slice_starts_with(sql, SLICE("/*"))) return length_through(sql, 2, SLICE("*/"));
    if (slice_starts_with(sql, SLICE("--")))
        return MIN(length_through(sql, 2, SLICE("\n")), sql.length);
    return sql.length && isspace((unsigned char)sql.bytes[0]);
}

struct slice statement_skip_blanks(struct slice sql) {
    for (size_t length; (length = blank_length(sql)) && length != UNCLOSED;)
        sql = slice_after(sql, length);
    return sql;
}

bool statement_take_word(struct slice *sql, const char *word) {
    struct slice rest = statement_skip_blanks(*sql), first = {rest.bytes, 0};
    while (first.length < rest.length && isalpha((unsigned char)rest.bytes[first.length]))
        first.length++;
    if (!slice_is_word(first, word)) return false;
    *sql = slice_after(rest, first.length);
    return true;
}

bool statement_only_reads(struct slice sql) {
    if (statement_take_word(&sql, "EXPLAIN") && !statement_take_word(&sql, "ANALYZE")) return true;
    return statement_take_word(&sql, "SELECT") || statement_take_word(&sql, "SHOW");
}

struct statement_end statement_find_end(struct slice sql) {
    size_t at = 0;
    while (at < sql.length && sql.bytes[at] != ';') {
        struct slice rest = slice_after(sql, at);
        /* A doubled quote inside quotes reads as their end and a new start, which does as well. */
        bool is_quote = rest.bytes[0] == '\'' || rest.bytes[0] == '"' || rest.bytes[0] == '`';
        size_t length =
            is_quote ? length_through(rest, 1, (struct slice){rest.bytes, 1}) : blank_length(rest);
        if (length == UNCLOSED) return (struct statement_end){sql.length, true};
        at += MAX(length, 1);
    }
    return (struct statement_end){at, false};
}
