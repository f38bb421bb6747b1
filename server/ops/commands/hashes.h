/* What the commands on hashes share. */
#pragma once

#include "server/ops/execution.h"
#include "server/store/hash.h"

/* Reads the command's key. An absent one gives a hash with no fields. False if it has written the
 * error for a string. */
bool read_hash(struct execution *run, struct slice *hash);

/* Sorts pairs that were read from one hash, drops the repeats, and returns how many are left. */
size_t keep_distinct_pairs(struct pair *pairs, size_t count);

/* Fills an empty buffer with the hash of these pairs. False if it has written an error. */
bool build_hash(struct execution *run, struct slice pairs, struct buffer *hash);

/* Appends words that are fields and values in turn. */
void pack_words(struct buffer *pairs, const struct slice *words, size_t count);
