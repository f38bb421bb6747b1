/* Picks fields out of JSON documents by their paths, in one pass that also checks the whole
 * document. It builds no tree, and a small valid document costs no allocation. */
#pragma once

#include <stdint.h>

#include "proto/base/slice.h"

enum { JSON_MAX_PATHS = 32 };

struct json_step {
    struct slice name; /* a member's; its bytes are NULL for an item of an array */
    size_t index;      /* an item's, from 0 */
};

/* With no steps, it is the whole document. */
struct json_path {
    const struct json_step *steps;
    size_t step_count;
};

/* Its slices last only while it is being visited. */
struct json_field {
    enum json_kind {
        JSON_NULL,
        JSON_BOOLEAN,
        JSON_INTEGER, /* written with no point or exponent, and within 64 bits */
        JSON_REAL,
        JSON_STRING,
        JSON_OBJECT,
        JSON_ARRAY,
        JSON_END, /* of the innermost object or array; it has no place */
    } kind;
    size_t depth; /* 0 for the document itself, which has no place */
    struct json_step place;
    uint32_t paths; /* a bit for each path that ends here */
    union {
        bool boolean;
        int64_t integer;
        double real;
        struct slice string;
        size_t offset; /* of the bracket, for an object, an array or an end */
    };
};

/* `visit` gets, in the document's order, what the paths end at, all that is inside it, and all that
 * is on the way to it. It may leave by longjmp. A fault may be found after some visits. */
struct json_selection {
    const struct json_path *paths;
    size_t path_count;
    size_t max_values; /* in the whole document: this bounds the time */
    void (*visit)(void *context, const struct json_field *field);
    void *context;
};

struct json_scan {
    enum { JSON_VALID, JSON_INVALID, JSON_TOO_DEEP, JSON_TOO_MANY_VALUES } verdict;
    size_t values; /* how many it passed */
};

struct json_scanner;
struct json_scanner *json_scanner_new(void);
void json_scanner_free(struct json_scanner *scanner);

struct json_scan json_scan(struct json_scanner *scanner, struct slice text,
                           const struct json_selection *selection);

/* The same, but it visits only what the paths end at. In a text that is known to be valid, it may
 * stop once each path has ended for the first time. */
struct json_scan json_scan_ends(struct json_scanner *scanner, struct slice text,
                                const struct json_selection *selection, bool is_known_valid);
