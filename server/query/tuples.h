/* Tuples of values that a query keeps, within its budget of memory. A function that finds the
 * budget spent fails the query, and returns NULL or false. */
#pragma once

#include "server/query/progress.h"
#include "server/query/value.h"

/* A copy that can be replaced, mostly in the same memory. Starts zeroed. */
struct kept_tuple {
    struct value *values;
    size_t capacity_bytes;
};

bool tuple_keep(struct kept_tuple *kept, const struct value *values, size_t count,
                struct progress *progress);

/* A trie over hashes: unlike a table, it never has to stop and grow. Starts zeroed. */
struct tuple_set {
    struct member *root, *newest;
};

enum { BRANCH_BITS = 2 };

struct member {
    struct member *branches[1 << BRANCH_BITS];
    uint64_t hash;
    struct member *older;
    struct value values[];
};

/* Finds or adds. All tuples of a set have the same count. A new member becomes the newest, and has
 * `extra_bytes` of zeros for the caller, just after its values. */
struct member *tuple_set_enter(struct tuple_set *set, const struct value *values, size_t count,
                               size_t extra_bytes, struct progress *progress);

/* True if the tuple is new. */
bool tuple_set_add(struct tuple_set *set, const struct value *values, size_t count,
                   struct progress *progress);
