/* Reading indexes. indexer.c changes them. */
#include "server/query/index/index.h"

#include "server/query/index/index_state.h"

uint64_t indexes_version(const struct indexes *indexes) {
    return indexes ? indexes->version : 0;
}

size_t indexes_count(const struct indexes *indexes) {
    return indexes ? indexes->count : 0;
}

int indexes_find(const struct indexes *indexes, const char *path_text) {
    for (size_t i = 0; i < indexes_count(indexes); i++)
        if (strcmp(indexes->each[i].path->text, path_text) == 0) return (int)i;
    return NO_INDEX;
}

static uint64_t share_of_texts(const struct indexes *indexes, const struct column *column) {
    uint64_t text_count = 0;
    for (size_t i = 0; i < indexes->count; i++) text_count += indexes->each[i].column.text_count;
    double share = (double)column->text_count / (double)MAX(text_count, 1);
    return (uint64_t)(share * (double)dictionary_bytes(&indexes->dictionary));
}

struct index_summary indexes_describe(const struct indexes *indexes, size_t column) {
    const struct index *index = &indexes->each[column];
    uint64_t fixed_bytes = cache_count(indexes->cache) * indexes_bytes_per_entry(indexes);
    return (struct index_summary){.path_text = index->path->text,
                                  .is_built = index->is_built,
                                  .entries = index->column.value_count,
                                  .bytes = fixed_bytes / indexes->count +
                                           share_of_texts(indexes, &index->column)};
}

size_t indexes_chunk_count(const struct indexes *indexes) {
    return roster_block_count(indexes->rows.roster);
}

bool indexes_read_rows(const struct indexes *indexes, size_t chunk, uint64_t now_wall_ms,
                       struct chunk_rows *rows) {
    return rows_read(&indexes->rows, chunk, now_wall_ms, rows);
}

const struct column_chunk *indexes_read_column(const struct indexes *indexes, size_t column,
                                               size_t chunk) {
    return shelf_get(&indexes->each[column].column.chunks, chunk);
}

struct entry *indexes_entry(const struct indexes *indexes, size_t row) {
    return roster_entry(indexes->rows.roster, (uint32_t)row);
}

struct slice indexes_text(const struct indexes *indexes, int64_t code) {
    return dictionary_text(&indexes->dictionary, (uint32_t)code);
}

int64_t indexes_code(const struct indexes *indexes, struct slice text) {
    return dictionary_find(&indexes->dictionary, text);
}
