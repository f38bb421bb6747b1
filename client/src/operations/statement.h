/* The little that a client must know of SQL: where a statement ends, and whether it writes. The
 * server does the parsing. */
#pragma once

#include "proto/base/slice.h"

/* Drops the white space and whole comments at the start. */
struct slice statement_skip_blanks(struct slice sql);

/* If `sql` starts with that word, in any case, drops it and returns true. */
bool statement_take_word(struct slice *sql, const char *word);

/* False if it writes, and also if that is not known. */
bool statement_only_reads(struct slice sql);

struct statement_end {
    size_t length; /* up to the first semicolon outside quotes and comments, or else all */
    bool is_open;  /* the text ends inside quotes or a comment */
};

struct statement_end statement_find_end(struct slice sql);
