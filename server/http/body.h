/* A request's body as a JSON object. Unlike json_parse, it keeps strings that hold a NUL whole. */
#pragma once

#include "proto/json/fields.h"
#include "server/http/exchange.h"

/* These two bound the time that one takes to read. */
#define MAX_JSON_BODY_BYTES (4 * MIB)
enum { MAX_BODY_VALUES = 100000 };

/* Values lie in the document's order, so what is inside one follows it. */
struct item {
    enum json_kind kind;
    struct slice name; /* if it is a member */
    struct slice text; /* a string decoded, or another scalar spelled out */
    size_t count;      /* of the values right inside it */
    size_t span;       /* itself, and all that is inside */
};

#define ITEMS_EACH(child, parent)                                                    \
    for (const struct item *child = (parent) + 1; child < (parent) + (parent)->span; \
         child += child->span)

/* Hands the object to `use`, or responds with an error. An empty body is an empty object. Its
 * members must be among `members`, which has a space between names, and none may be repeated. */
void body_read(struct exchange *exchange, const char *members,
               void (*use)(struct exchange *exchange, const struct item *object));

/* NULL if there is none. */
const struct item *item_member(const struct item *object, const char *name);

/* The rest are false if they have responded with an error, in which `what` names the item. */
bool item_expect(struct exchange *exchange, const struct item *item, enum json_kind kind,
                 const char *what);

/* Adds a string, a whole number or {"base64": ...} to the open command; or an array of those. */
bool item_add_word(struct exchange *exchange, const struct item *item, const char *what);
bool item_add_words(struct exchange *exchange, const struct item *array, const char *what);
