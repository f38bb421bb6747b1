/* A document's outer values, as they were written. Nothing is converted, so numbers keep every
 * digit, and what lies deeper may be nested to any depth. */
#pragma once

#include "proto/base/buffer.h"

/* The deepest that is outlined; the document itself is at 0. */
enum { JSON_OUTLINE_DEPTH = 3 };

struct json_part {
    struct slice text;
    size_t inner_count; /* how many of the parts after it lie inside it */
};

/* Replaces `room`'s bytes by the parts, which borrow `json`. Returns the outermost, or NULL unless
 * `json` is one object or array. */
const struct json_part *json_outline(struct slice json, struct buffer *room);

/* The item of `whole` after `item`, or with NULL the first. Returns NULL past the last. In an
 * object, names and values are items in turn. */
static inline const struct json_part *json_part_next(const struct json_part *whole,
                                                     const struct json_part *item) {
    const struct json_part *next = item ? item + 1 + item->inner_count : whole + 1;
    return next <= whole + whole->inner_count ? next : NULL;
}

#define JSON_PARTS_EACH(item, whole) \
    for (const struct json_part *item = NULL; ((item) = json_part_next(whole, item));)
