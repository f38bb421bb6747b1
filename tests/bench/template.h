/* Requests and their replies as RESP, written once and then numbered for each use.
 *
 * A template is words with spaces between. {keyN} and {valueN}, for N from 0 to 9, stand for the
 * request's Nth key and for its value, and may end a longer word.
 *
 * In a request, the word ; ends a command. In a reply, a word that starts with +, * or : is that
 * line, but : alone is any integer, and the rest are strings:
 *
 *     MULTI ; INCR n:{key0} ; GET {key1} ; EXEC        +OK +QUEUED +QUEUED *2 : {value1} */
#pragma once

#include "proto/base/buffer.h"
#include "tests/bench/driver.h"

enum { TEMPLATE_KEYS = 10, TEMPLATE_BLANKS = 64 };

/* Where a key's number goes, or where a reply may have any digits. */
struct blank {
    size_t at, key, digits;
};

struct template {
    struct buffer text;
    struct blank blanks[TEMPLATE_BLANKS];
    size_t blank_count, key_count;
};

struct template template_of_request(const char *words, const struct settings *settings);
struct template template_of_reply(const char *words, const struct settings *settings);

/* For other protocols: all but the keys and values is taken as it is. */
struct template template_of_text(const char *text, const struct settings *settings);

/* The result lasts until the template's next use. */
struct slice template_fill(struct template *template, const uint64_t *keys);

/* Takes the reply off the input, or returns false if it is not whole yet. A wrong one ends the
 * program. */
bool template_take_reply(struct template *template, const uint64_t *keys, struct slice *input);
