/* A hash: fields with values, all inside the value of one entry. Its bytes hold no pointer and need
 * nothing outside them, so they are copied, saved and sent like any value. */
#pragma once

#include "server/store/pairs.h"

size_t hash_count(struct slice hash);

/* False if the field is absent. `*value` borrows the hash's bytes. */
bool hash_find(struct slice hash, struct slice field, struct slice *value);

/* Goes through the pairs, from a `*place` of 0. False after the last. */
bool hash_next(struct slice hash, size_t *place, struct pair *pair);
