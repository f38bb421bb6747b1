/* The values of one field, by row, in chunks that suit tight loops. */
#pragma once

#include "server/query/value.h"

enum { CHUNK_ROWS = 1024, CHUNK_WORDS = CHUNK_ROWS / 64 };

union cell {
    int64_t integer; /* VALUE_INTEGER and VALUE_BOOLEAN; 0 for VALUE_NULL */
    double real;
    uint64_t code; /* VALUE_TEXT and VALUE_JSON: equal texts have equal codes */
};

/* A row that is vacant, or not JSON, is null. */
struct column_chunk {
    /* A bit, 1 << kind, for each kind that some row has. Null's is never set: see `counts`. */
    unsigned kinds_present;
    uint16_t counts[VALUE_KINDS]; /* they add up to CHUNK_ROWS */
    /* No integer or boolean is outside these, though they may be wider than they need be. */
    int64_t least_integer, greatest_integer;
    uint8_t kinds[CHUNK_ROWS]; /* enum value_kind */
    union cell cells[CHUNK_ROWS];
};
