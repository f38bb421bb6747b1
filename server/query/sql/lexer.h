/* SQL text as tokens. It allocates nothing, and passes over white space and comments. */
#pragma once

#include "proto/base/slice.h"

struct token {
    enum token_kind {
        TOKEN_END,
        TOKEN_WORD,
        TOKEN_QUOTED_NAME, /* in double quotes or backticks */
        TOKEN_STRING,
        TOKEN_NUMBER,
        TOKEN_SYMBOL,
        TOKEN_UNCLOSED, /* a quote that never ends */
    } kind;
    struct slice text; /* as it was written, quotes included */
};

/* The first token of `text`. */
struct token token_first(struct slice text);

/* A keyword in any case, or a symbol. */
bool token_is(struct token token, const char *spelling);
/* `spellings` has a space before and after each. */
bool token_is_among(struct token token, const char *spellings);

/* What stands between the quotes. `room` holds as many bytes as the token. */
struct slice token_unquote(struct token token, char *room);

/* Of the number with no sign that `text` starts with, or 0. */
size_t number_length(struct slice text);
