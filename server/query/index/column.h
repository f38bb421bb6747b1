/* The values of one field, by row, in chunks that suit tight loops. */
#pragma once

#include "server/query/index/dictionary.h"
#include "server/query/value.h"
#include "server/store/shelf.h"

enum { CHUNK_ROWS = ROSTER_BLOCK, CHUNK_WORDS = CHUNK_ROWS / 64 };

union cell {
    int64_t integer; /* 0 for a null; for a text its code, which equal texts share */
    double real;
};

/* A row that is vacant, or not JSON, is null. Cells lie packed in the fewest bytes that have held
 * every one of them, so that a scan reads less memory. */
struct column_chunk {
    bool has_had_long_text;
    uint8_t width;                /* of a cell: 1, 2, 4 or 8 */
    uint16_t counts[VALUE_KINDS]; /* they add up to CHUNK_ROWS */
    union {
        int8_t of_1[CHUNK_ROWS];
        int16_t of_2[CHUNK_ROWS];
        int32_t of_4[CHUNK_ROWS];
        int64_t of_8[CHUNK_ROWS];
    } cells;
    uint8_t kinds[CHUNK_ROWS]; /* enum value_kind */
};

enum { CELL_BYTES = sizeof(uint8_t) + sizeof(union cell) };

/* A tight loop gives the chunk's width as a constant. */
static inline int64_t cell_of_width(const struct column_chunk *chunk, size_t width, size_t row) {
    return width == 1   ? chunk->cells.of_1[row]
           : width == 2 ? chunk->cells.of_2[row]
           : width == 4 ? chunk->cells.of_4[row]
                        : chunk->cells.of_8[row];
}

static inline union cell chunk_cell(const struct column_chunk *chunk, size_t row) {
    return (union cell){cell_of_width(chunk, chunk->width, row)};
}

static inline int64_t largest_of_width(size_t width) {
    return INT64_MAX >> (64 - 8 * width);
}

/* Starts zeroed. */
struct column {
    struct shelf chunks;
    uint64_t value_count, text_count; /* of the rows that are not null, and that have a code */
};

void column_prefetch(const struct column *column, uint32_t row);
void column_set(struct column *column, struct dictionary *dictionary, uint32_t row,
                const struct value *value);

/* Frees the last chunk, and releases its texts. True if there are more. */
bool column_drain(struct column *column, struct dictionary *dictionary);
