#include "server/query/sorter.h"

/* More tuples than these cannot be within the budget. */
#define MAX_TUPLES (MAX_QUERY_MEMORY_BYTES / (sizeof(struct kept_tuple) + sizeof(struct value)))

enum { SEGMENT_TUPLES = 1024 };

void sorter_init(struct sorter *sorter, const struct statement *statement,
                 struct progress *progress) {
    size_t segment_count = MAX_TUPLES / SEGMENT_TUPLES + 1;
    *sorter = (struct sorter){.statement = statement, .progress = progress};
    sorter->segments = progress_allocate(progress, segment_count * sizeof *sorter->segments);
}

static struct kept_tuple *place(const struct sorter *sorter, size_t index) {
    return &sorter->segments[index / SEGMENT_TUPLES][index % SEGMENT_TUPLES];
}

const struct value *sorter_at(const struct sorter *sorter, size_t index) {
    return place(sorter, index)->values;
}

static bool sorts_before(const struct sorter *sorter, const struct value *a,
                         const struct value *b) {
    sorter->progress->work++;
    for (size_t i = 0; i < sorter->statement->sort_key_count; i++) {
        struct sort_key key = sorter->statement->sort_keys[i];
        if (kind_is_text(a[key.term].kind))
            sorter->progress->work += a[key.term].text.length / COMPARED_BYTES_PER_WORK;
        int order = value_compare(&a[key.term], &b[key.term]);
        if (order != 0) return (order < 0) != key.is_descending;
    }
    return false;
}

/* Fills the hole with the tuple, or with its parent and so on up. */
static void sift_up(struct sorter *sorter, size_t hole, struct kept_tuple tuple) {
    for (; hole > 0 && sorts_before(sorter, sorter_at(sorter, (hole - 1) / 2), tuple.values);
         hole = (hole - 1) / 2)
        *place(sorter, hole) = *place(sorter, (hole - 1) / 2);
    *place(sorter, hole) = tuple;
}

/* Most tuples belong near the bottom, so sinking the hole all the way first saves comparisons. */
static void replace_top(struct sorter *sorter, struct kept_tuple tuple) {
    size_t hole = 0;
    for (size_t child; (child = 2 * hole + 1) < sorter->heap_count; hole = child) {
        if (child + 1 < sorter->heap_count &&
            sorts_before(sorter, sorter_at(sorter, child), sorter_at(sorter, child + 1)))
            child++;
        *place(sorter, hole) = *place(sorter, child);
    }
    sift_up(sorter, hole, tuple);
}

static bool make_room(struct sorter *sorter) {
    struct kept_tuple **segment = &sorter->segments[sorter->count / SEGMENT_TUPLES];
    if (!*segment)
        *segment = progress_allocate(sorter->progress, SEGMENT_TUPLES * sizeof **segment);
    return *segment != NULL;
}

static bool is_full(const struct sorter *sorter) {
    return sorter->count >= sorter->statement->offset + sorter->statement->limit;
}

bool sorter_wants(const struct sorter *sorter, const struct value *terms) {
    return !is_full(sorter) ||
           (sorter->count > 0 && sorts_before(sorter, terms, sorter_at(sorter, 0)));
}

void sorter_add(struct sorter *sorter, const struct value *terms) {
    const struct statement *statement = sorter->statement;
    struct kept_tuple tuple = {0};
    if (!is_full(sorter)) {
        if (!make_room(sorter) ||
            !tuple_keep(&tuple, terms, statement->term_count, sorter->progress))
            return;
        sift_up(sorter, sorter->count, tuple);
        sorter->heap_count = ++sorter->count;
    } else if (sorter_wants(sorter, terms)) {
        tuple = *place(sorter, 0);
        if (tuple_keep(&tuple, terms, statement->term_count, sorter->progress))
            replace_top(sorter, tuple);
    }
}

bool sorter_advance(struct sorter *sorter) {
    if (sorter->heap_count <= 1) return false;
    struct kept_tuple *last = place(sorter, --sorter->heap_count), displaced = *last;
    *last = *place(sorter, 0);
    replace_top(sorter, displaced);
    return true;
}
