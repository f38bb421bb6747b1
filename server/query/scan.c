#include "server/query/scan.h"

enum {
    SLICE_WORK = 2000,
    SLICE_ENTRIES = 16,
    PARSED_BYTES_PER_WORK = 32,
    TESTS_PER_WORK = 4,
    CHUNK_WORK = 2,
};

static void reading_init(struct reading *reading, const struct statement *statement,
                         uint64_t slots) {
    for (reading->reader = path_reader_new(); slots; reading->count++) {
        size_t slot = reading->slots[reading->count] = take_slot(&slots);
        if (statement->fields[slot]) reading->paths[reading->count] = statement->fields[slot]->json;
    }
}

void scan_init(struct scan *scan, const struct statement *statement, const struct indexes *indexes,
               struct progress *progress) {
    *scan = (struct scan){.progress = progress};
    plan_make(&scan->plan, statement, indexes);
    scan->row_work = 1 + statement->test_count / TESTS_PER_WORK;
    reading_init(&scan->first, statement, scan->plan.parsed);
    reading_init(&scan->last, statement, scan->plan.parsed_last);
}

void scan_free(struct scan *scan) {
    path_reader_free(scan->first.reader);
    path_reader_free(scan->last.reader);
}

bool scan_is_lost(const struct scan *scan, const struct indexes *indexes) {
    return scan->plan.scans_indexes && scan->plan.indexes_version != indexes_version(indexes);
}

static inline bool read_fields(struct scan *scan, const struct reading *reading,
                               const struct entry *entry) {
    struct value values[MAX_FIELDS];
    progress_enter(scan->progress, STEP_PARSE);
    scan->progress->work += 1 + entry_value(entry).length / PARSED_BYTES_PER_WORK;
    if (!path_read_entry(reading->reader, entry, reading->paths, reading->count, values))
        return false;
    for (size_t i = 0; i < reading->count; i++) scan->row[reading->slots[i]] = values[i];
    return true;
}

static inline bool meets(struct scan *scan, const struct entry *entry, enum stage stage,
                         enum step step) {
    const struct requirements *requirements = &scan->plan.stages[stage];
    if (requirements->count) progress_enter(scan->progress, step);
    for (size_t i = 0; i < requirements->count; i++)
        if (!condition_holds(requirements->conditions[i], scan->row, entry, scan->progress))
            return false;
    scan->progress->rows[step]++;
    return true;
}

static void read_key(struct scan *scan, const struct entry *entry) {
    scan->row[KEY_SLOT] = (struct value){.kind = VALUE_TEXT, .text = entry_key(entry)};
}

/* With no backslash, each string of a JSON text is spelled as it is. */
static bool lacks_needed_text(struct scan *scan, const struct entry *entry) {
    struct slice needed = scan->plan.needed_text;
    if (!needed.length || !entry_is_known_json(entry)) return false;
    struct slice json = entry_value(entry);
    scan->progress->work += json.length / COMPARED_BYTES_PER_WORK;
    return !memmem(json.bytes, json.length, needed.bytes, needed.length) &&
           !memchr(json.bytes, '\\', json.length);
}

/* The row has its indexed fields, and gets the others but for those that are parsed last. */
bool scan_accepts(struct scan *scan, const struct entry *entry) {
    const struct plan *plan = &scan->plan;
    scan->progress->work += scan->row_work;
    if (plan->reads_key_first) read_key(scan, entry);
    if (!meets(scan, entry, BEFORE_PARSING, STEP_INDEX_FILTER)) return false;
    bool may_match = !lacks_needed_text(scan, entry);
    if (may_match && (plan->parsed || !plan->scans_indexes) &&
        !read_fields(scan, &scan->first, entry)) {
        scan->skipped++;
        return false;
    }
    scan->progress->rows[STEP_PARSE]++;
    return may_match && meets(scan, entry, AFTER_PARSING, STEP_FILTER);
}

static bool read_last(struct scan *scan, const struct entry *entry) {
    if (scan->plan.per_row & slot_bit(KEY_SLOT)) read_key(scan, entry);
    return !scan->plan.parsed_last || read_fields(scan, &scan->last, entry);
}

struct visit {
    struct scan *scan;
    const struct source *source;
    const struct sink *sink;
};

static void offer(const struct visit *visit, const struct entry *entry) {
    struct scan *scan = visit->scan;
    const struct sink *sink = visit->sink;
    if (scan_accepts(scan, entry) &&
        (!scan->plan.ranks_first || sink->wants_row(sink->context, scan->row)) &&
        read_last(scan, entry))
        sink->take_row(sink->context, scan->row, entry);
    progress_enter(visit->scan->progress, STEP_SCAN);
}

static void offer_unless_due(void *context, const struct entry *entry) {
    const struct visit *visit = context;
    if (entry_expires_wall_ms(entry) <= visit->source->now_wall_ms) return;
    visit->scan->progress->rows[STEP_SCAN]++;
    offer(visit, entry);
}

static bool advance_in_table(struct visit *visit) {
    struct scan *scan = visit->scan;
    struct tally enough = {SLICE_ENTRIES, (uint64_t)SLICE_WORK * PARSED_BYTES_PER_WORK};
    scan->cursor =
        cache_scan_values(visit->source->cache, scan->cursor, enough, offer_unless_due, visit);
    scan->progress->work += SLICE_ENTRIES / 2;
    return scan->cursor != 0;
}

static bool reads_each_entry(const struct plan *plan) {
    bool reads_last = plan->parsed_last || plan->per_row & slot_bit(KEY_SLOT);
    return plan->parsed || plan->reads_key_first || (reads_last && !plan->ranks_first);
}

/* Returns the row to go on from. */
static size_t offer_rows(const struct visit *visit, const struct chunk_view *view, size_t end_row,
                         const struct mask *rows) {
    struct scan *scan = visit->scan;
    size_t last_work = scan->progress->work + SLICE_WORK;
    if (reads_each_entry(&scan->plan))
        MASK_EACH (row, rows)
            __builtin_prefetch(indexes_entry(view->indexes, view->first_row + row));
    MASK_EACH (row, rows) {
        if (scan->progress->work >= last_work) return view->first_row + row;
        for (uint64_t slots = scan->plan.indexed & scan->plan.per_row; slots;) {
            size_t slot = take_slot(&slots);
            scan->row[slot] = indexes_value(view->indexes, view->columns[slot], row);
        }
        offer(visit, indexes_entry(view->indexes, view->first_row + row));
    }
    return end_row;
}

static size_t text_bytes_in_row(const struct chunk_view *view, uint64_t slots, size_t row) {
    size_t bytes = 0;
    while (slots) {
        struct value value = indexes_value(view->indexes, view->columns[take_slot(&slots)], row);
        if (kind_is_text(value.kind)) bytes += value.text.length;
    }
    return bytes;
}

/* A chunk of long texts is too much for a slice. Returns where in the chunk this one ends. */
static size_t cut_long_texts(struct scan *scan, const struct chunk_view *view, struct mask *rows) {
    uint64_t long_slots = 0;
    for (uint64_t slots = scan->plan.indexed; slots;) {
        size_t slot = take_slot(&slots);
        if (view->columns[slot]->has_had_long_text) long_slots |= slot_bit(slot);
    }
    if (!long_slots) return CHUNK_ROWS;
    size_t last_work = scan->progress->work + SLICE_WORK;
    MASK_EACH (row, rows) {
        if (scan->progress->work >= last_work) {
            mask_remove_from(rows, row);
            return row;
        }
        scan->progress->work += text_bytes_in_row(view, long_slots, row) / PARSED_BYTES_PER_WORK;
    }
    return CHUNK_ROWS;
}

/* Returns the row to go on from. */
static size_t scan_chunk(const struct visit *visit, const struct chunk_rows *present) {
    struct scan *scan = visit->scan;
    const struct plan *plan = &scan->plan;
    size_t chunk = scan->cursor / CHUNK_ROWS, first_row = chunk * CHUNK_ROWS;
    struct chunk_view view = {.indexes = visit->source->indexes, .first_row = first_row};
    for (uint64_t slots = plan->indexed; slots;) {
        size_t slot = take_slot(&slots);
        view.columns[slot] = indexes_read_column(view.indexes, plan->columns[slot], chunk);
    }
    if (scan->cursor == first_row) {
        size_t skipped_count = mask_count(&present->skipped);
        scan->skipped += skipped_count;
        scan->progress->rows[STEP_SCAN] += mask_count(&present->documents) + skipped_count;
    }
    struct mask rows = present->documents;
    mask_remove_below(&rows, scan->cursor - first_row);
    size_t end_row = first_row + cut_long_texts(scan, &view, &rows);

    const struct requirements *requirements = &plan->stages[ON_CHUNKS];
    if (requirements->count) progress_enter(scan->progress, STEP_INDEX_FILTER);
    for (size_t i = 0; i < requirements->count; i++)
        condition_narrow(requirements->conditions[i], &view, &rows, scan->progress);
    if (!plan->aggregates_chunks) return offer_rows(visit, &view, end_row, &rows);

    scan->progress->rows[STEP_INDEX_FILTER] += mask_count(&rows);
    visit->sink->take_chunk(visit->sink->context, &view, &rows);
    return end_row;
}

static bool advance_in_indexes(const struct visit *visit) {
    struct scan *scan = visit->scan;
    const struct source *source = visit->source;
    size_t chunk = scan->cursor / CHUNK_ROWS;
    struct chunk_rows present;
    scan->progress->work += CHUNK_WORK;
    if (chunk >= indexes_chunk_count(source->indexes)) return false;
    if (indexes_read_rows(source->indexes, chunk, source->now_wall_ms, &present))
        scan->cursor = scan_chunk(visit, &present);
    else
        scan->cursor = (chunk + 1) * CHUNK_ROWS;
    return true;
}

bool scan_advance(struct scan *scan, const struct source *source, const struct sink *sink) {
    struct visit visit = {scan, source, sink};
    progress_enter(scan->progress, STEP_SCAN);
    return scan->plan.scans_indexes ? advance_in_indexes(&visit) : advance_in_table(&visit);
}
