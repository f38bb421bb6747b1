#include "server/query/index/column.h"

#include "proto/base/common.h"

#define LONG_TEXT_BYTES KIB

void column_prefetch(const struct column *column, uint32_t row) {
    const struct column_chunk *chunk = shelf_get(&column->chunks, row / CHUNK_ROWS);
    if (!chunk) return;
    __builtin_prefetch(&chunk->kinds[row % CHUNK_ROWS]);
    __builtin_prefetch(chunk->cells.of_1 + row % CHUNK_ROWS * chunk->width);
}

static struct column_chunk *open_chunk(struct column *column, size_t number) {
    struct column_chunk *chunk = shelf_get(&column->chunks, number);
    if (LIKELY(chunk)) return chunk;
    chunk = shelf_add(&column->chunks, number, sizeof *chunk);
    chunk->width = 1;
    chunk->counts[VALUE_NULL] = CHUNK_ROWS;
    return chunk;
}

static void write_cell(struct column_chunk *chunk, size_t width, size_t row, int64_t bits) {
    if (width == 1) chunk->cells.of_1[row] = (int8_t)bits;
    if (width == 2) chunk->cells.of_2[row] = (int16_t)bits;
    if (width == 4) chunk->cells.of_4[row] = (int32_t)bits;
    if (width == 8) chunk->cells.of_8[row] = bits;
}

static void widen_for(struct column_chunk *chunk, int64_t bits) {
    size_t width = chunk->width;
    while ((bits < 0 ? ~bits : bits) > largest_of_width(width)) width *= 2;
    if (LIKELY(width == chunk->width)) return;
    /* From the end, so that no cell is overwritten before it has moved. */
    for (size_t row = CHUNK_ROWS; row-- > 0;)
        write_cell(chunk, width, row, chunk_cell(chunk, row).integer);
    chunk->width = (uint8_t)width;
}

static void release_text(const struct column_chunk *chunk, size_t row,
                         struct dictionary *dictionary) {
    if (kind_is_text(chunk->kinds[row]))
        dictionary_release(dictionary, (uint32_t)chunk_cell(chunk, row).integer);
}

static void count_kind(struct column *column, struct column_chunk *chunk, enum value_kind kind,
                       int change) {
    chunk->counts[kind] = (uint16_t)(chunk->counts[kind] + change);
    if (kind == VALUE_NULL) return;
    column->value_count += (uint64_t)change;
    if (kind_is_text(kind)) column->text_count += (uint64_t)change;
}

void column_set(struct column *column, struct dictionary *dictionary, uint32_t row,
                const struct value *value) {
    struct column_chunk *chunk = open_chunk(column, row / CHUNK_ROWS);
    size_t place = row % CHUNK_ROWS;
    union cell cell = {0};
    if (kind_is_text(value->kind)) {
        cell.integer = dictionary_acquire(dictionary, value->text);
        chunk->has_had_long_text |= value->text.length >= LONG_TEXT_BYTES;
    } else if (value->kind == VALUE_REAL) {
        cell.real = value->real;
    } else if (value->kind != VALUE_NULL) {
        cell.integer = value->integer;
    }

    enum value_kind former = chunk->kinds[place];
    release_text(chunk, place, dictionary);
    widen_for(chunk, cell.integer);
    write_cell(chunk, chunk->width, place, cell.integer);
    if (former == value->kind) return;
    chunk->kinds[place] = (uint8_t)value->kind;
    count_kind(column, chunk, former, -1);
    count_kind(column, chunk, value->kind, +1);
}

bool column_drain(struct column *column, struct dictionary *dictionary) {
    const struct column_chunk *chunk = shelf_get(&column->chunks, column->chunks.length - 1);
    for (size_t place = 0; chunk && place < CHUNK_ROWS; place++)
        release_text(chunk, place, dictionary);
    return shelf_drain(&column->chunks, 1);
}
