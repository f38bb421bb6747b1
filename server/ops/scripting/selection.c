#include "server/ops/scripting/selection.h"

#include <stdlib.h>

#include "server/data/keyspace.h"
#include "server/query/scan.h"

struct selection {
    struct statement *statement;
    struct progress progress;
    struct scan search, check; /* the search is planned in its first slice */
    cache_visitor *visit;
    void *context;
};

struct selection *selection_open(struct slice condition, struct query_error *error) {
    struct statement *statement = statement_parse_condition(condition, error);
    if (!statement) return NULL;
    struct selection *selection = must_allocate_zeroed(1, sizeof *selection);
    selection->statement = statement;
    scan_init(&selection->check, statement, NULL, &selection->progress);
    return selection;
}

void selection_close(struct selection *selection) {
    if (!selection) return;
    if (selection->search.progress) scan_free(&selection->search);
    scan_free(&selection->check);
    statement_free(selection->statement);
    free(selection);
}

static void take_row(void *context, const struct value *row, const struct entry *entry) {
    (void)row;
    const struct selection *selection = context;
    selection->visit(selection->context, entry);
}

static void hand_over_work(struct selection *selection, size_t *work) {
    *work += selection->progress.work;
    selection->progress.work = 0;
}

bool selection_advance(struct selection *selection, const struct keyspace *keyspace,
                       uint64_t now_wall_ms, size_t *work, cache_visitor *visit, void *context) {
    struct scan *search = &selection->search;
    if (!search->progress)
        scan_init(search, selection->statement, keyspace->indexes, &selection->progress);
    if (scan_is_lost(search, keyspace->indexes))
        return query_fail(&selection->progress.error, SCAN_LOST_TEXT);
    selection->visit = visit;
    selection->context = context;
    bool has_more =
        scan_advance(search, &(struct source){keyspace->cache, keyspace->indexes, now_wall_ms},
                     &(struct sink){.take_row = take_row, .context = selection});
    hand_over_work(selection, work);
    return has_more && !selection_failure(selection);
}

const char *selection_failure(const struct selection *selection) {
    return query_failed(&selection->progress.error) ? selection->progress.error.text : NULL;
}

bool selection_matches(struct selection *selection, const struct entry *entry, size_t *work) {
    bool matches = scan_accepts(&selection->check, entry);
    hand_over_work(selection, work);
    return matches;
}
