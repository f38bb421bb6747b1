/* The values of one field, by row, in chunks that suit tight loops. */
#pragma once

#include "server/query/index/dictionary.h"
#include "server/query/value.h"
#include "server/store/shelf.h"

enum { CHUNK_ROWS = ROSTER_BLOCK, CHUNK_WORDS = CHUNK_ROWS / 64 };

union cell {
    int64_t integer; /* VALUE_INTEGER and VALUE_BOOLEAN; 0 for VALUE_NULL */
    double real;
    uint64_t code; /* VALUE_TEXT and VALUE_JSON: equal texts have equal codes */
};

/* A row that is vacant, or not JSON, is null. */
struct column_chunk {
    bool has_had_long_text;
    uint16_t counts[VALUE_KINDS]; /* they add up to CHUNK_ROWS */
    uint8_t kinds[CHUNK_ROWS];    /* enum value_kind */
    union cell cells[CHUNK_ROWS];
};

enum { CELL_BYTES = sizeof(uint8_t) + sizeof(union cell) };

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
