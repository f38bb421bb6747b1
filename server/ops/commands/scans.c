/* Commands that list keys, or a hash's fields. None gives a key twice, and each gives every key
 * that was there throughout. KEYS takes many turns, so it may or may not show what was written
 * meanwhile. */
#include "proto/base/bounds.h"
#include "server/ops/arguments.h"
#include "server/ops/commands/hashes.h"
#include "server/ops/glob.h"
#include "server/ops/handlers.h"
#include "server/ops/keeping/entries.h"

enum { DEFAULT_COUNT = 10, STEP_ENTRIES = 32, GLOB_STEPS_PER_WORK = 32 };

struct name_scan {
    uint64_t cursor;
    uint64_t count; /* of entries to look at, not to list */
    struct slice prefix, pattern;
    const char *type; /* NULL for any */
    struct listing listing;
};

/* False if the pattern is too costly. */
static bool list_if_matching(struct execution *run, struct name_scan *scan, struct slice name) {
    struct glob_result match = glob_match(scan->pattern, name);
    run->turn.work += match.steps / GLOB_STEPS_PER_WORK + name.length / BYTES_PER_WORK;
    if (match.verdict == GLOB_MATCHES) listing_add(&scan->listing, name);
    return match.verdict != GLOB_TOO_COSTLY;
}

static void refuse_pattern(struct execution *run) {
    reply_error(run->reply, "ERR the pattern takes too long to match; use a shorter one");
}

static bool consider(struct execution *run, struct name_scan *scan, struct entry *entry) {
    if (is_due(&run->turn, entry)) {
        reclaim_entry(&run->turn, run->keyspace, entry);
        return true;
    }
    struct slice key = entry_key(entry);
    if (scan->type && strcmp(scan->type, entry_type_name(entry)) != 0) return true;
    if (!slice_starts_with(key, scan->prefix)) return true;
    return list_if_matching(run, scan, key);
}

/* Entries are only gathered here, as a visitor may not delete the due ones. */
static void gather(void *gathered, const struct entry *entry) {
    *(const struct entry **)buffer_extend(gathered, sizeof(struct entry *)) = entry;
}

/* Goes on until the count, the cache or the turn ends. False if it has written an error. */
static bool advance(struct execution *run, struct name_scan *scan) {
    struct buffer gathered = {0};
    bool affordable = true;
    scan->listing.results.form = run->reply->form;
    do {
        size_t step = MIN(scan->count, STEP_ENTRIES);
        scan->count -= step;
        run->turn.work += step;
        gathered.length = 0;
        scan->cursor = cache_scan(run->keyspace->cache, scan->cursor, step, gather, &gathered);
        for (size_t at = 0; at < gathered.length && affordable; at += sizeof(struct entry *))
            affordable = consider(run, scan, *(struct entry **)(gathered.bytes + at));
    } while (affordable && scan->cursor && scan->count && run->turn.work < TURN_WORK);
    buffer_free(&gathered);

    if (!affordable)
        refuse_pattern(run);
    else if (columns_size(&scan->listing.results.columns) > MAX_REPLY_BYTES)
        refuse_large_reply(run->reply, MAX_REPLY_BYTES, "use SCAN");
    else
        return true;
    return false;
}

void run_keys(struct execution *run) {
    struct name_scan scan = {.count = UINT64_MAX, .pattern = run->args[1]};
    struct task *earlier = *run->task;
    if (earlier) {
        scan.cursor = earlier->cursor;
        scan.listing = earlier->listing;
        earlier->listing = (struct listing){0};
    }
    if (advance(run, &scan)) {
        if (scan.cursor) {
            struct task *task = execution_postpone(run);
            task->cursor = scan.cursor;
            task->listing = scan.listing;
            return;
        }
        reply_listing(run->reply, &scan.listing);
    }
    columns_free(&scan.listing.results.columns);
}

/* A count beyond one turn's work gives a shorter page, which SCAN's callers must expect anyway. */
static void scan_page(struct execution *run, struct name_scan *scan) {
    if (advance(run, scan)) reply_page(run->reply, scan->cursor, &scan->listing);
    columns_free(&scan->listing.results.columns);
}

static bool parse_count(struct execution *run, struct slice word, struct name_scan *scan) {
    int64_t count;
    if (!parse_integer(run, word, &count)) return false;
    if (count < 1) refuse_syntax(run);
    scan->count = (uint64_t)count;
    return count >= 1;
}

static bool parse_type(struct execution *run, struct slice word, struct name_scan *scan) {
    static const char *const types[] = {"string", "list", "set", "zset", "hash", "stream"};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        scan->type = types[i];
        if (slice_is_word(word, scan->type)) return true;
    }
    reply_error(run->reply, "ERR unknown type name '%.*s'", QUOTED(word));
    return false;
}

static bool parse_scan_option(struct execution *run, size_t index, struct name_scan *scan) {
    if (index + 1 < run->arg_count) {
        struct slice name = run->args[index], value = run->args[index + 1];
        if (slice_is_word(name, "count")) return parse_count(run, value, scan);
        if (slice_is_word(name, "type")) return parse_type(run, value, scan);
        if (slice_is_word(name, "match")) {
            scan->pattern = value;
            return true;
        }
    }
    if (slice_is_word(run->args[index], "novalues"))
        reply_error(run->reply, "ERR NOVALUES option can only be used in HSCAN");
    else
        refuse_syntax(run);
    return false;
}

void run_scan(struct execution *run) {
    struct name_scan scan = {.count = DEFAULT_COUNT, .pattern = SLICE("*")};
    if (!parse_cursor(run, run->args[1], &scan.cursor)) return;
    for (size_t i = 2; i < run->arg_count; i += 2)
        if (!parse_scan_option(run, i, &scan)) return;
    scan_page(run, &scan);
}

void run_prefix_scan(struct execution *run) {
    struct name_scan scan = {.prefix = run->args[2], .pattern = SLICE("*")};
    if (parse_cursor(run, run->args[1], &scan.cursor) && parse_count(run, run->args[3], &scan))
        scan_page(run, &scan);
}

struct field_scan {
    struct execution *run;
    struct name_scan scan;
    bool with_values, affordable;
    uint64_t seen;
};

static void consider_pair(void *context, struct pair pair) {
    struct field_scan *fields = context;
    size_t listed = fields->scan.listing.count;
    fields->seen++;
    fields->affordable =
        fields->affordable && list_if_matching(fields->run, &fields->scan, pair.field);
    if (fields->with_values && fields->scan.listing.count > listed)
        listing_add(&fields->scan.listing, pair.value);
}

static bool parse_field_options(struct execution *run, struct field_scan *fields) {
    for (size_t i = 3; i < run->arg_count; i++) {
        if (slice_is_word(run->args[i], "novalues")) {
            fields->with_values = false;
        } else if (slice_is_word(run->args[i], "type")) {
            refuse_syntax(run);
            return false;
        } else if (!parse_scan_option(run, i++, &fields->scan)) {
            return false;
        }
    }
    return true;
}

void run_hscan(struct execution *run) {
    struct field_scan fields = {run,
                                {.count = DEFAULT_COUNT, .pattern = SLICE("*")},
                                .with_values = true,
                                .affordable = true};
    struct name_scan *scan = &fields.scan;
    struct slice hash;
    if (!parse_cursor(run, run->args[2], &scan->cursor) || !read_hash(run, &hash) ||
        (hash_count(hash) > 0 && !parse_field_options(run, &fields)))
        return;

    struct reply *results = &scan->listing.results;
    results->form = run->reply->form;
    do {
        scan->cursor = hash_scan(hash, scan->cursor, consider_pair, &fields);
    } while (++run->turn.work < TURN_WORK && fields.affordable && scan->cursor &&
             fields.seen < scan->count && columns_size(&results->columns) < LARGE_REPLY_BYTES);
    if (fields.affordable)
        reply_page(run->reply, scan->cursor, &scan->listing);
    else
        refuse_pattern(run);
    columns_free(&results->columns);
}
