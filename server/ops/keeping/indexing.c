#include "server/ops/keeping/indexing.h"

#include "server/ops/keeping/names.h"
#include "server/query/stats.h"

/* Keeps all of the keyspace's indexes but the one in `left_out`. `added` may be NULL. */
static void redefine(struct turn *turn, const struct keyspace *keyspace, int left_out,
                     const char *added) {
    char *paths[MAX_INDEXES];
    Stored__Definition definition = *keyspace->definition;
    definition.indexes = paths;
    definition.n_indexes = 0;
    for (size_t i = 0; i < indexes_count(keyspace->indexes); i++)
        if ((int)i != left_out)
            paths[definition.n_indexes++] =
                (char *)indexes_describe(keyspace->indexes, i).path_text;
    if (added) paths[definition.n_indexes++] = (char *)added;
    define_keyspace(turn, keyspace->id, &definition);
}

enum index_creation create_index(struct turn *turn, struct keyspace *keyspace,
                                 const struct path *path) {
    if (indexes_find(keyspace->indexes, path->text) != NO_INDEX) return INDEX_EXISTS;
    if (indexes_count(keyspace->indexes) == MAX_INDEXES) return INDEX_OVER_LIMIT;
    redefine(turn, keyspace, NO_INDEX, path->text);
    query_stats_forget_field(keyspace->query_stats, slice_of(path->text));
    return INDEX_CREATED;
}

bool drop_index(struct turn *turn, struct keyspace *keyspace, const struct path *path) {
    int column = indexes_find(keyspace->indexes, path->text);
    if (column != NO_INDEX) redefine(turn, keyspace, column, NULL);
    return column != NO_INDEX;
}
