/* A cache's indexes: columns over shared rows, with one row for each entry. A keyspace has them as
 * `indexes`, which is NULL while it has none. server/ops/keeping/indexing.h creates and drops them.
 *
 * Row r lies in chunk r / CHUNK_ROWS. A row keeps its place while its entry lives, overwritten or
 * not, so a scan that yields between chunks sees no entry twice and misses none that stays. A key
 * that is deleted and put again is a new entry, unless that is a rollback.
 *
 * Pointers, texts and codes last until the cache next changes or the dataset is tidied. A scan that
 * yields keeps only its chunk's number, its columns' numbers and the version. */
#pragma once

#include "server/query/mask.h"
#include "server/query/path.h"
#include "server/store/cache.h"

enum { MAX_INDEXES = 16, NO_INDEX = -1 };

struct indexes;

/* Never 0, and never the same for two caches of a node. It changes when an index is dropped, which
 * renumbers the columns, and perhaps the rows. Clearing the cache does not change it: a scan just
 * finds that the rows have gone. `indexes` may be NULL, which gives 0. */
uint64_t indexes_version(const struct indexes *indexes);

/* Columns are numbered from 0, in the order of their creation. `indexes` may be NULL. */
size_t indexes_count(const struct indexes *indexes);
/* By a path's `text`. NO_INDEX if there is none. `indexes` may be NULL. */
int indexes_find(const struct indexes *indexes, const char *path_text);

struct index_summary {
    const char *path_text;
    bool is_built;    /* until then, queries must not read its column */
    uint64_t entries; /* how many have a value that is not null */
    uint64_t bytes;   /* with its share of the rows and the texts */
};

struct index_summary indexes_describe(const struct indexes *indexes, size_t column);

/* The rest needs a built index. */

size_t indexes_chunk_count(const struct indexes *indexes);

/* Neither has an entry that is due. */
struct chunk_rows {
    struct mask documents, skipped; /* the entries that are JSON, and those that are not */
};

/* False if the chunk has no entry, or is past the last. */
bool indexes_read_rows(const struct indexes *indexes, size_t chunk, uint64_t now_wall_ms,
                       struct chunk_rows *rows);

/* For a chunk that has an entry. */
const struct column_chunk *indexes_read_column(const struct indexes *indexes, size_t column,
                                               size_t chunk);

/* For a row that has an entry. `row` is chunk * CHUNK_ROWS + the row in the chunk. */
struct entry *indexes_entry(const struct indexes *indexes, size_t row);

/* All of a cache's columns share their codes, which are small numbers. */
struct slice indexes_text(const struct indexes *indexes, int64_t code);
/* If no row has this text, no text has the code. */
int64_t indexes_code(const struct indexes *indexes, struct slice text);

static inline struct value indexes_value(const struct indexes *indexes,
                                         const struct column_chunk *chunk, size_t row_in_chunk) {
    struct value value = {.kind = (enum value_kind)chunk->kinds[row_in_chunk]};
    union cell cell = chunk_cell(chunk, row_in_chunk);
    if (kind_is_text(value.kind))
        value.text = indexes_text(indexes, cell.integer);
    else if (value.kind == VALUE_REAL)
        value.real = cell.real;
    else
        value.integer = cell.integer;
    return value;
}
