/* CREATE INDEX, DROP INDEX and SHOW INDEXES. */
#include "proto/base/text.h"
#include "server/ops/commands/queries.h"
#include "server/ops/keeping/indexing.h"
#include "server/query/page.h"

static void begin_listing(struct result_page *page) {
    struct slice names[] = {SLICE("cache"), SLICE("field"), SLICE("state"), SLICE("entries"),
                            SLICE("bytes")};
    page_begin(page, names, COUNT_OF(names));
}

static void list_index(struct result_page *page, const struct keyspace *keyspace, size_t column) {
    struct index_summary index = indexes_describe(keyspace->indexes, column);
    struct value cells[] = {text_cell(keyspace->definition->name), text_cell(index.path_text),
                            text_cell(index.is_built ? "ready" : "building"),
                            count_cell(index.entries), count_cell(index.bytes)};
    page_add_row(page, cells);
}

static void reply_page_and_free(struct execution *run, struct result_page *page) {
    reply_bytes(run->reply, page_end(page, 0, NULL));
    page_free(page);
}

/* Of all caches if `only` is NULL. */
static void show_indexes(struct execution *run, const struct keyspace *only) {
    struct result_page page = {0};
    begin_listing(&page);
    KEYSPACES_EACH (keyspace, run->turn.dataset) {
        if (only && keyspace != only) continue;
        for (size_t column = 0; column < indexes_count(keyspace->indexes); column++)
            list_index(&page, keyspace, column);
    }
    reply_page_and_free(run, &page);
}

static int column_of(const struct keyspace *keyspace, const struct path *field) {
    return indexes_find(keyspace->indexes, field->text);
}

static size_t count_missing(const struct keyspace *keyspace, const struct statement *statement) {
    size_t count = 0;
    for (size_t i = 0; i < statement->field_count; i++)
        count += column_of(keyspace, statement->fields[i]) == NO_INDEX;
    return count;
}

static void reply_once_built(struct execution *run, const struct keyspace *keyspace,
                             const struct statement *statement) {
    for (size_t i = 0; i < statement->field_count; i++) {
        size_t column = (size_t)column_of(keyspace, statement->fields[i]);
        if (indexes_describe(keyspace->indexes, column).is_built) continue;
        execution_postpone(run)->has_taken_effect = true;
        return;
    }
    struct result_page page = {0};
    begin_listing(&page);
    for (size_t i = 0; i < statement->field_count; i++)
        list_index(&page, keyspace, (size_t)column_of(keyspace, statement->fields[i]));
    reply_page_and_free(run, &page);
}

/* An index that exists is no error, so the statement can run again after a failover. */
static void create_indexes(struct execution *run, struct keyspace *keyspace,
                           const struct statement *statement) {
    size_t missing_count = count_missing(keyspace, statement);
    if (!*run->task) {
        execution_postpone(run); /* to be its batch's first command, which alone keeps its task */
    } else if (missing_count && (*run->task)->has_taken_effect) {
        reply_error(run->reply, "ERR the index was dropped while it was being built");
    } else if (indexes_count(keyspace->indexes) + missing_count > MAX_INDEXES) {
        reply_error(run->reply, "ERR a cache may have at most %d indexes; drop one first",
                    MAX_INDEXES);
    } else {
        for (size_t i = 0; i < statement->field_count; i++)
            create_index(&run->turn, keyspace, statement->fields[i]);
        reply_once_built(run, keyspace, statement);
    }
}

static void drop_indexes(struct execution *run, struct keyspace *keyspace,
                         const struct statement *statement) {
    for (size_t i = 0; i < statement->field_count && !statement->tolerates_absence; i++) {
        if (column_of(keyspace, statement->fields[i]) != NO_INDEX) continue;
        reply_error(run->reply, "ERR '%s' has no index on %s; SHOW INDEXES lists them",
                    keyspace->definition->name,
                    text_excerpt(slice_of(statement->fields[i]->text)).text);
        return;
    }
    struct value dropped = count_cell(0);
    for (size_t i = 0; i < statement->field_count; i++)
        dropped.integer += drop_index(&run->turn, keyspace, statement->fields[i]);
    struct result_page page = {0};
    page_begin(&page, &SLICE("dropped"), 1);
    page_add_row(&page, &dropped);
    reply_page_and_free(run, &page);
}

void run_index_statement(struct execution *run, const struct statement *statement) {
    if (statement->cache.length == 0) {
        show_indexes(run, NULL);
        return;
    }
    struct keyspace *keyspace = queried_keyspace(run, statement);
    if (!keyspace) return;
    if (statement->kind == STATEMENT_CREATE_INDEX)
        create_indexes(run, keyspace, statement);
    else if (statement->kind == STATEMENT_DROP_INDEX)
        drop_indexes(run, keyspace, statement);
    else
        show_indexes(run, keyspace);
}
