/* Sets of a chunk's rows. */
#pragma once

#include "server/query/index/column.h"

struct mask {
    uint64_t words[CHUNK_WORDS];
};

/* A `break` in the body leaves only the inner of two loops. */
#define MASK_EACH(row, mask)                                                                    \
    for (size_t row##_word = 0; row##_word < CHUNK_WORDS; row##_word++)                         \
        for (uint64_t row##_bits = (mask)->words[row##_word], row;                              \
             row##_bits && (row = row##_word * 64 + (size_t)__builtin_ctzll(row##_bits), true); \
             row##_bits &= row##_bits - 1)

static inline void mask_remove(struct mask *mask, size_t row) {
    mask->words[row / 64] &= ~((uint64_t)1 << row % 64);
}

size_t mask_count(const struct mask *mask);
void mask_add(struct mask *mask, const struct mask *added);
void mask_remove_below(struct mask *mask, size_t row);
void mask_remove_from(struct mask *mask, size_t row);

/* Those of `rows` that have a value of this kind. */
struct mask mask_of_kind(const struct mask *rows, const struct column_chunk *chunk,
                         enum value_kind kind);

/* Keeps the rows whose cells are from `least` to `most`, or else keeps the others. */
void mask_keep_range(struct mask *mask, const struct column_chunk *chunk, int64_t least,
                     int64_t most, bool keeps_inside);
