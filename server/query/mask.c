#include "server/query/mask.h"

#include <endian.h>

#define EACH_BYTE(byte) ((uint64_t)(byte)*0x0101010101010101)

size_t mask_count(const struct mask *mask) {
    size_t count = 0;
    for (size_t i = 0; i < CHUNK_WORDS; i++) count += (size_t)__builtin_popcountll(mask->words[i]);
    return count;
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

/* A bit for each of eight kinds, set if it is the wanted one. */
static uint64_t find_kind(const uint8_t *kinds, enum value_kind wanted) {
    uint64_t eight;
    memcpy(&eight, kinds, sizeof eight);
    uint64_t differences = le64toh(eight) ^ EACH_BYTE(wanted);
    uint64_t top_bits = (EACH_BYTE(0x80) - differences) & EACH_BYTE(0x80);
    return top_bits * 0x0002040810204081 >> 56;
}

struct mask mask_of_kind(const struct mask *rows, const struct column_chunk *chunk,
                         enum value_kind kind) {
    if (chunk->counts[kind] == CHUNK_ROWS) return *rows;
    struct mask found = {0};
    for (size_t word = 0; word < CHUNK_WORDS; word++) {
        for (size_t bit = 0; bit < 64; bit += 8)
            found.words[word] |= find_kind(chunk->kinds + word * 64 + bit, kind) << bit;
        found.words[word] &= rows->words[word];
    }
    return found;
}

/* The inner loop is a subtraction, a comparison and an addition with carry for each row. */
void mask_keep_range(struct mask *mask, const struct column_chunk *chunk, uint64_t first,
                     uint64_t count, bool keeps_inside) {
    for (size_t word = 0; word < CHUNK_WORDS; word++) {
        if (!mask->words[word]) continue;
        const union cell *cells = chunk->cells + word * 64;
        uint64_t inside = 0;
#pragma GCC unroll 64
        for (int bit = 63; bit >= 0; bit--) inside += inside + (cells[bit].code - first < count);
        mask->words[word] &= keeps_inside ? inside : ~inside;
    }
}
