#include "server/query/index/indexer.h"

#include <stdlib.h>

#include "proto/base/buffer.h"
#include "server/query/index/index_state.h"

/* A slice of a build is measured in bytes parsed, with some added for each entry and index. */
enum { BUILD_SLICE_WORK = 64 * 1024, WORK_PER_CELL = 64, BUILD_STEP_ENTRIES = 16 };

struct indexer {
    struct pool *pool;
    struct pool *text_pool; /* apart, so that keeping a text moves no entry */
    struct path_reader *reader;
    struct buffer key;
    struct list busy; /* the indexes that have something to build or free */
    uint64_t last_version;
};

struct dropped_column {
    struct column column;
    struct list in_dropped;
};

struct indexer *indexer_open(struct pool *pool) {
    struct indexer *indexer = must_allocate(sizeof *indexer);
    *indexer =
        (struct indexer){.pool = pool, .text_pool = pool_open(), .reader = path_reader_new()};
    pool_forgo_huge_pages(indexer->text_pool);
    list_init(&indexer->busy);
    return indexer;
}

void indexer_close(struct indexer *indexer) {
    pool_close(indexer->text_pool);
    path_reader_free(indexer->reader);
    buffer_free(&indexer->key);
    free(indexer);
}

static void update_charge(const struct indexes *indexes) {
    cache_set_surcharge(indexes->cache,
                        cache_count(indexes->cache) * indexes_bytes_per_entry(indexes) +
                            dictionary_bytes(&indexes->dictionary));
}

uint64_t indexes_estimate_bytes(const struct indexes *indexes, size_t entry_count,
                                uint64_t entry_bytes) {
    return indexes ? entry_count * indexes_bytes_per_entry(indexes) + entry_bytes : 0;
}

/* Following the entries. */

struct document {
    bool is_json;
    struct value values[MAX_INDEXES];
};

static void read_document(struct indexes *indexes, struct slice text, bool is_hash,
                          struct document *document) {
    struct path_reader *reader = indexes->indexer->reader;
    if (is_hash) path_read_hash(reader, text, indexes->paths, indexes->count, document->values);
    document->is_json =
        is_hash || path_read(reader, text, indexes->paths, indexes->count, document->values);
}

static void fill_row(struct indexes *indexes, uint32_t row, const struct document *document,
                     uint64_t expires_wall_ms) {
    rows_set_json(&indexes->rows, row, document->is_json);
    rows_set_expiry(&indexes->rows, row, expires_wall_ms);
    for (size_t i = 0; i < indexes->count; i++)
        column_set(&indexes->each[i].column, &indexes->dictionary, row, &document->values[i]);
}

/* The key and the value may lie in an entry that the write moves, so neither is read after it. */
void indexes_write(struct indexes *indexes, struct content content,
                   const struct standing *standing) {
    uint32_t row = roster_find(indexes->rows.roster, content.key);
    if (row == NO_NUMBER) {
        struct buffer *copy = &indexes->indexer->key;
        copy->length = 0;
        buffer_append(copy, content.key.text);
        content.key.text = buffer_slice(copy);
    } else {
        for (size_t i = 0; i < indexes->count; i++) column_prefetch(&indexes->each[i].column, row);
    }
    struct document document;
    read_document(indexes, content.value, content.is_hash, &document);

    cache_write(indexes->cache, content, standing);

    if (row == NO_NUMBER)
        row = roster_enter(indexes->rows.roster, cache_find(indexes->cache, content.key));
    fill_row(indexes, row, &document, content.expires_wall_ms);
    update_charge(indexes);
}

static void read_row(struct indexes *indexes, const struct entry *entry) {
    uint32_t row = roster_number(indexes->rows.roster, entry);
    if (row == NO_NUMBER) row = roster_enter(indexes->rows.roster, entry);
    struct document document;
    read_document(indexes, entry_value(entry), entry_is_hash(entry), &document);
    fill_row(indexes, row, &document, entry_expires_wall_ms(entry));
}

void indexes_refresh(struct indexes *indexes, const struct entry *entry) {
    read_row(indexes, entry);
    update_charge(indexes);
}

void indexes_set_expiry(struct indexes *indexes, struct entry *entry, uint64_t expires_wall_ms) {
    uint32_t row = roster_number(indexes->rows.roster, entry);
    if (row != NO_NUMBER) rows_set_expiry(&indexes->rows, row, expires_wall_ms);
    cache_set_expiry(indexes->cache, entry, expires_wall_ms);
}

static void remove_row(struct indexes *indexes, uint32_t row) {
    for (size_t i = 0; i < indexes->count; i++) column_prefetch(&indexes->each[i].column, row);
    bool was_last = rows_remove(&indexes->rows, row);
    for (size_t i = 0; i < indexes->count; i++) {
        struct column *column = &indexes->each[i].column;
        column_set(column, &indexes->dictionary, row, &(struct value){0});
        if (was_last) shelf_remove(&column->chunks, row / CHUNK_ROWS);
    }
}

void indexes_remove(struct indexes *indexes, struct entry *entry) {
    uint32_t row = roster_number(indexes->rows.roster, entry);
    if (row != NO_NUMBER) remove_row(indexes, row);
    cache_remove(indexes->cache, entry);
    update_charge(indexes);
}

/* Building and freeing. Writes fill every column, built or not, so a build needs only one scan. */

struct build {
    struct indexes *indexes;
    size_t work;
};

static void build_row(void *context, const struct entry *entry) {
    struct build *build = context;
    struct indexes *indexes = build->indexes;
    read_row(indexes, entry);
    build->work += entry_value(entry).length + indexes->count * WORK_PER_CELL;
}

static void set_built(struct indexes *indexes) {
    for (size_t i = 0; i < indexes->count; i++) indexes->each[i].is_built = true;
}

static bool is_building(const struct indexes *indexes) {
    return !indexes->each[indexes->count - 1].is_built;
}

static void build_slice(struct indexes *indexes) {
    struct build build = {.indexes = indexes};
    do {
        indexes->build_cursor = cache_scan_values(
            indexes->cache, indexes->build_cursor,
            (struct tally){BUILD_STEP_ENTRIES, BUILD_SLICE_WORK}, build_row, &build);
        build.work += WORK_PER_CELL;
    } while (indexes->build_cursor != 0 && build.work < BUILD_SLICE_WORK);
    if (indexes->build_cursor == 0) set_built(indexes);
}

static void forget_dropped(struct indexes *indexes, struct dropped_column *dropped) {
    shelf_discard(&dropped->column.chunks, indexes->indexer->pool);
    list_remove(&dropped->in_dropped);
    free(dropped);
}

static void request_slice(struct indexes *indexes) {
    list_remove(&indexes->in_busy);
    if (is_building(indexes) || !list_is_empty(&indexes->dropped))
        list_append(&indexes->indexer->busy, &indexes->in_busy);
}

bool indexer_tidy(struct indexer *indexer) {
    bool has_more = pool_tidy(indexer->text_pool);
    struct indexes *indexes = LIST_FRONT(&indexer->busy, struct indexes, in_busy);
    if (!indexes) return has_more;

    struct dropped_column *dropped =
        LIST_FRONT(&indexes->dropped, struct dropped_column, in_dropped);
    if (!dropped)
        build_slice(indexes);
    else if (!column_drain(&dropped->column, &indexes->dictionary))
        forget_dropped(indexes, dropped);
    update_charge(indexes);
    request_slice(indexes);
    return true;
}

/* Defining. */

static void open_contents(struct indexes *indexes) {
    indexes->rows = rows_open(indexes->cache);
    indexes->dictionary = dictionary_open(indexes->indexer->text_pool, indexes->hash_seed);
}

static void close_contents(struct indexes *indexes) {
    struct pool *pool = indexes->indexer->pool;
    LIST_EACH (dropped, &indexes->dropped, struct dropped_column, in_dropped)
        forget_dropped(indexes, dropped);
    for (size_t i = 0; i < indexes->count; i++) {
        shelf_discard(&indexes->each[i].column.chunks, pool);
        indexes->each[i].column = (struct column){0};
    }
    rows_close(&indexes->rows, pool);
    dictionary_close(&indexes->dictionary);
    cache_set_surcharge(indexes->cache, 0);
    list_remove(&indexes->in_busy);
}

void indexes_clear(struct indexes *indexes) {
    close_contents(indexes);
    cache_clear(indexes->cache);
    open_contents(indexes);
    set_built(indexes);
}

void indexes_close(struct indexes *indexes) {
    if (!indexes) return;
    close_contents(indexes);
    for (size_t i = 0; i < indexes->count; i++) free(indexes->each[i].path);
    free(indexes);
}

static struct indexes *open_indexes(struct indexer *indexer, struct cache *cache,
                                    uint64_t hash_seed) {
    struct indexes *indexes = must_allocate(sizeof *indexes);
    *indexes = (struct indexes){.indexer = indexer,
                                .cache = cache,
                                .hash_seed = hash_seed,
                                .version = ++indexer->last_version};
    list_init(&indexes->dropped);
    list_init(&indexes->in_busy);
    open_contents(indexes);
    return indexes;
}

static bool is_among(const char *path_text, char *const *path_texts, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(path_texts[i], path_text) == 0) return true;
    return false;
}

static void drop(struct indexes *indexes, struct index *index) {
    struct dropped_column *dropped = must_allocate(sizeof *dropped);
    dropped->column = index->column;
    list_append(&indexes->dropped, &dropped->in_dropped);
    free(index->path);
    indexes->version = ++indexes->indexer->last_version;
}

static void append(struct indexes *indexes, struct index index) {
    indexes->paths[indexes->count] = index.path->json;
    indexes->each[indexes->count++] = index;
}

static void drop_all_but(struct indexes *indexes, char *const *path_texts, size_t count) {
    size_t former_count = indexes->count;
    indexes->count = 0;
    for (size_t i = 0; i < former_count; i++) {
        if (is_among(indexes->each[i].path->text, path_texts, count))
            append(indexes, indexes->each[i]);
        else
            drop(indexes, &indexes->each[i]);
    }
}

struct indexes *indexes_define(struct indexer *indexer, struct indexes *indexes,
                               struct cache *cache, uint64_t hash_seed, char *const *path_texts,
                               size_t count) {
    if (count == 0) {
        indexes_close(indexes);
        return NULL;
    }
    if (!indexes) indexes = open_indexes(indexer, cache, hash_seed);
    drop_all_but(indexes, path_texts, count);
    for (size_t i = 0; i < count; i++) {
        if (indexes_find(indexes, path_texts[i]) != NO_INDEX) continue;
        append(indexes, (struct index){.path = path_parse(slice_of(path_texts[i]))});
        indexes->build_cursor = 0;
    }
    if (cache_count(cache) == 0) set_built(indexes);
    update_charge(indexes);
    request_slice(indexes);
    return indexes;
}

bool indexes_can_be(char *const *path_texts, size_t count) {
    bool is_sound = count <= MAX_INDEXES;
    for (size_t i = 0; is_sound && i < count; i++) {
        struct path *path = path_parse(slice_of(path_texts[i]));
        is_sound =
            path && strcmp(path->text, path_texts[i]) == 0 && !is_among(path->text, path_texts, i);
        free(path);
    }
    return is_sound;
}
