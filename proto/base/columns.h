/* A sequence of numbers and byte strings, kept as two columns: a string's length goes with the
 * numbers, and its bytes go end to end with the other strings'. Commands, results and effects all
 * travel this way, so that a batch costs one packed protobuf field and no message per item. */
#pragma once

#include <stdint.h>

#include "proto/base/buffer.h"

struct columns {
    struct buffer numbers; /* uint64_t */
    struct buffer bytes;
};

/* Reading past the end gives zeros and empty strings and sets `broken`, so check once, after. */
struct columns_reader {
    const uint64_t *numbers;
    size_t number_count;
    struct slice bytes;
    bool broken;
};

static inline void columns_put_number(struct columns *columns, uint64_t number) {
    memcpy(buffer_extend(&columns->numbers, sizeof number), &number, sizeof number);
}

static inline void columns_put_bytes(struct columns *columns, struct slice bytes) {
    columns_put_number(columns, bytes.length);
    buffer_append(&columns->bytes, bytes);
}

static inline uint64_t *columns_numbers(const struct columns *columns) {
    return (uint64_t *)columns->numbers.bytes;
}

static inline size_t columns_number_count(const struct columns *columns) {
    return columns->numbers.length / sizeof(uint64_t);
}

static inline size_t columns_size(const struct columns *columns) {
    return columns->numbers.length + columns->bytes.length;
}

static inline void columns_clear(struct columns *columns) {
    buffer_clear(&columns->numbers);
    buffer_clear(&columns->bytes);
}

static inline void columns_free(struct columns *columns) {
    buffer_free(&columns->numbers);
    buffer_free(&columns->bytes);
}

static inline struct columns_reader columns_read(const struct columns *columns) {
    return (struct columns_reader){.numbers = columns_numbers(columns),
                                   .number_count = columns_number_count(columns),
                                   .bytes = buffer_slice(&columns->bytes)};
}

/* Appends all that `reader` has left. */
static inline void columns_append(struct columns *columns, struct columns_reader reader) {
    buffer_append(&columns->numbers, (struct slice){(const char *)reader.numbers,
                                                    reader.number_count * sizeof(uint64_t)});
    buffer_append(&columns->bytes, reader.bytes);
}

static inline uint64_t columns_take_number(struct columns_reader *reader) {
    if (UNLIKELY(reader->number_count == 0)) {
        reader->broken = true;
        return 0;
    }
    reader->number_count--;
    return *reader->numbers++;
}

static inline struct slice columns_take_bytes(struct columns_reader *reader) {
    uint64_t length = columns_take_number(reader);
    if (UNLIKELY(length > reader->bytes.length)) {
        reader->broken = true;
        return SLICE("");
    }
    struct slice taken = {reader->bytes.bytes, length};
    reader->bytes = slice_after(reader->bytes, length);
    return taken;
}

/* True once everything was read, and nothing was missing. */
static inline bool columns_read_exactly(const struct columns_reader *reader) {
    return !reader->broken && reader->number_count == 0 && reader->bytes.length == 0;
}
