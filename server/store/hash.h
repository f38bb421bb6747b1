/* A hash: fields with values, all inside the value of one entry. Its bytes hold no pointer and need
 * nothing outside them, so they are copied, saved and sent like any value. It is never empty.
 *
 * A small one is packed: a byte that counts its pairs, and then the pairs, oldest first. One that
 * outgrows that becomes a table (fields.h) for good. */
#pragma once

#include "server/store/pairs.h"

enum { MAX_PACKED_PAIRS = 128, MAX_PACKED_BYTES = 4096 };

/* For hash_size. The rest of MAX_VALUE_BYTES is for a table's buckets and dead records. */
#define MAX_HASH_BYTES (48 * MIB)

/* What readers may take an absent key for. */
#define EMPTY_HASH SLICE("\0")

bool hash_is_packed(struct slice hash);
size_t hash_count(struct slice hash);

/* Its pairs' bytes, and 4 more for each. */
size_t hash_size(struct slice hash);

/* False if the field is absent. `*value` borrows the hash's bytes. */
bool hash_find(struct slice hash, struct slice field, struct slice *value);

/* Goes through the pairs, from a `*place` of 0. False after the last. */
bool hash_next(struct slice hash, size_t *place, struct pair *pair);

typedef void pair_visitor(void *context, struct pair pair);

/* Visits a few pairs, or all of a packed hash, and returns the next cursor. A scan starts and ends
 * at 0. It visits no field of a table twice, and every field that is there throughout, even if it
 * goes on in a copy. Any number is safe as a cursor. */
uint64_t hash_scan(struct slice hash, uint64_t cursor, pair_visitor *visit, void *context);

/* For a table: the pair that a random number picks, all being as likely. Most pick none. */
bool hash_pick(struct slice hash, uint64_t random, struct pair *pair);

/* Whether bytes from outside are safe to use as a hash. Takes time in proportion to them. */
bool hash_is_sound(struct slice bytes);

/* What setting some pairs will do, at most. */
struct hash_forecast {
    size_t new_fields; /* a field that is given twice counts twice */
    size_t size, length;
    bool is_packed;
};

struct hash_forecast hash_forecast(struct slice hash, struct slice pairs);

/* The pairs must lie outside the hash. Setting skips any that would pass MAX_HASH_BYTES. Deleting
 * ignores their values, and spares the last field. */
struct editor;
void hash_set(struct editor *hash, struct slice pairs);
void hash_delete(struct editor *hash, struct slice pairs);

/* Fills an empty buffer with the hash of these pairs. False if they pass MAX_HASH_BYTES. */
bool hash_build(struct buffer *hash, struct slice pairs, uint64_t seed);
