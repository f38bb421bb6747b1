#include "server/query/mask.h"

#include <endian.h>

#include "proto/base/common.h"

/* The first x86-64 has no instruction for this, and the builtin would make a call for each word. */
size_t mask_count(const struct mask *mask) {
    _Static_assert(CHUNK_WORDS * 8 <= UINT8_MAX, "each byte counts eight bits of every word");
    uint64_t in_bytes = 0;
    for (size_t i = 0; i < CHUNK_WORDS; i++) {
        uint64_t in_twos = mask->words[i] - (mask->words[i] >> 1 & 0x5555555555555555);
        uint64_t in_fours = (in_twos & 0x3333333333333333) + (in_twos >> 2 & 0x3333333333333333);
        in_bytes += (in_fours + (in_fours >> 4)) & 0x0f0f0f0f0f0f0f0f;
    }
    uint64_t in_pairs = (in_bytes & 0x00ff00ff00ff00ff) + (in_bytes >> 8 & 0x00ff00ff00ff00ff);
    return in_pairs * 0x0001000100010001 >> 48;
}

void mask_add(struct mask *mask, const struct mask *added) {
    for (size_t i = 0; i < CHUNK_WORDS; i++) mask->words[i] |= added->words[i];
}

void mask_remove_below(struct mask *mask, size_t row) {
    memset(mask->words, 0, row / 64 * sizeof *mask->words);
    mask->words[row / 64] &= UINT64_MAX << row % 64;
}

void mask_remove_from(struct mask *mask, size_t row) {
    struct mask removed = *mask;
    mask_remove_below(&removed, row);
    for (size_t i = 0; i < CHUNK_WORDS; i++) mask->words[i] ^= removed.words[i];
}

/* Tests first give a flag of 0 or 1 for each row, in loops that compilers vectorize. */
static void keep_flagged(struct mask *mask, const uint8_t flags[CHUNK_ROWS], bool wanted) {
    for (size_t word = 0; word < CHUNK_WORDS; word++) {
        uint64_t bits = 0, eight;
#pragma GCC unroll 8
        for (size_t bit = 0; bit < 64; bit += 8) {
            memcpy(&eight, flags + word * 64 + bit, sizeof eight);
            bits |= le64toh(eight) * 0x0102040810204080 >> 56 << bit; /* gathers their low bits */
        }
        mask->words[word] &= wanted ? bits : ~bits;
    }
}

struct mask mask_of_kind(const struct mask *rows, const struct column_chunk *chunk,
                         enum value_kind kind) {
    struct mask found = *rows;
    if (chunk->counts[kind] == CHUNK_ROWS) return found;
    uint8_t flags[CHUNK_ROWS];
    for (size_t row = 0; row < CHUNK_ROWS; row++) flags[row] = chunk->kinds[row] == (uint8_t)kind;
    keep_flagged(&found, flags, true);
    return found;
}

/* Comparing in the cells' own type puts the most of them in a vector. */
#define FLAG_RANGE(type, cells)                   \
    for (size_t row = 0; row < CHUNK_ROWS; row++) \
    flags[row] = (type)((type)(cells)[row] - (type)least) <= (type)((type)most - (type)least)

void mask_keep_range(struct mask *mask, const struct column_chunk *chunk, int64_t least,
                     int64_t most, bool keeps_inside) {
    least = MAX(least, ~largest_of_width(chunk->width));
    most = MIN(most, largest_of_width(chunk->width));
    if (least > most) {
        if (keeps_inside) *mask = (struct mask){0};
        return;
    }
    uint8_t flags[CHUNK_ROWS];
    if (chunk->width == 1)
        FLAG_RANGE(uint8_t, chunk->cells.of_1);
    else if (chunk->width == 2)
        FLAG_RANGE(uint16_t, chunk->cells.of_2);
    else if (chunk->width == 4)
        FLAG_RANGE(uint32_t, chunk->cells.of_4);
    else
        FLAG_RANGE(uint64_t, chunk->cells.of_8);
    keep_flagged(mask, flags, keeps_inside);
}
