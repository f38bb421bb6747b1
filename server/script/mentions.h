/* What a script may read of a variable, judged from its text: `value.price.net` needs only that
 * path of a document, and a bare `value` all of it. It may find too much, as in a comment, but
 * never too little. */
#pragma once

#include "proto/json/fields.h"

struct mentions {
    size_t count;
    struct json_path *paths;
    struct slice *spellings; /* of each path, as in "value.items[1]" */
    struct json_step *steps;
};

/* The result borrows from `text`. */
struct mentions mentions_find(struct slice text, struct slice variable);
void mentions_free(struct mentions *mentions);

bool mentions_any(struct slice text, struct slice variable);

/* Of the letters, digits and underscores at the start. */
size_t mentions_word_length(struct slice text);
