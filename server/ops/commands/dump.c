/* ZC.DUMP and ZC.RESTORE: entries out of a cache and into one, with expiry and generation. */
#include "server/data/snapshot.h"
#include "server/ops/arguments.h"
#include "server/ops/commands/hashes.h"
#include "server/ops/handlers.h"
#include "server/ops/keeping/entries.h"
#include "server/ops/keeping/room.h"

#define PAGE_BYTES (256 * KIB)

struct dump_page {
    struct execution *run;
    unsigned least_generation;
    struct listing listing;
};

static void reply_content(struct reply *reply, const struct entry *entry) {
    struct slice value = entry_value(entry);
    if (!entry_is_hash(entry)) {
        reply_bytes(reply, value);
        return;
    }
    reply_array(reply, 2 * hash_count(value));
    struct pair pair;
    for (size_t place = 0; hash_next(value, &place, &pair);) {
        reply_bytes(reply, pair.field);
        reply_bytes(reply, pair.value);
    }
}

static void add_to_page(void *context, const struct entry *entry) {
    struct dump_page *page = context;
    struct turn *turn = &page->run->turn;
    unsigned generation = cache_generation(page->run->keyspace->cache, entry);
    if (generation < page->least_generation || is_due(turn, entry)) return;

    struct reply *results = &page->listing.results;
    reply_array(results, 4);
    reply_bytes(results, entry_key(entry));
    reply_content(results, entry);
    if (entry_expires_wall_ms(entry) == EXPIRES_NEVER)
        reply_nil(results);
    else
        reply_integer(results, (int64_t)entry_expires_wall_ms(entry));
    reply_integer(results, generation);
    page->listing.count++;
    turn->work++;
}

static bool parse_generation(struct execution *run, struct slice word, unsigned *generation) {
    int64_t number;
    if (!parse_integer_up_to(run, word, "a generation", GENERATIONS - 1, &number)) return false;
    *generation = (unsigned)number;
    return true;
}

static bool parse_dump_options(struct execution *run, struct dump_page *page) {
    if (run->arg_count == 2) return true;
    if (run->arg_count != 4 || !slice_is_word(run->args[2], "generation")) {
        refuse_syntax(run);
        return false;
    }
    if (!parse_generation(run, run->args[3], &page->least_generation)) return false;
    if (page->least_generation == 0 || run->keyspace->settings.policy == POLICY_GENERATIONAL)
        return true;
    reply_error(run->reply,
                "ERR cache '%s' has no generations, as its policy is lru; dump it whole",
                run->keyspace->definition->name);
    return false;
}

void run_dump(struct execution *run) {
    struct dump_page page = {.run = run, .listing.results.form = run->reply->form};
    uint64_t cursor;
    if (!parse_cursor(run, run->args[1], &cursor) || !parse_dump_options(run, &page)) return;
    do {
        cursor = snapshot_step(run->keyspace->cache, cursor, add_to_page, &page);
        run->turn.work += SNAPSHOT_STEP_ENTRIES;
    } while (cursor && run->turn.work < TURN_WORK &&
             columns_size(&page.listing.results.columns) < PAGE_BYTES);
    reply_page(run->reply, cursor, &page.listing);
    columns_free(&page.listing.results.columns);
}

static void restore(struct execution *run, struct slice value, bool is_hash) {
    struct effect load = {.kind = EFFECT_LOAD,
                          .is_hash = is_hash,
                          .keyspace = run->keyspace->id,
                          .key = run->keys[0],
                          .value = value,
                          .standing.end = HOT_END};
    int64_t time_ms;
    if (!parse_integer_up_to(run, run->args[3], "an expiry time", INT64_MAX, &time_ms) ||
        !parse_generation(run, run->args[4], &load.standing.generation))
        return;
    load.expires_wall_ms = time_ms ? (uint64_t)time_ms : EXPIRES_NEVER;
    if (load.expires_wall_ms <= run->turn.now_wall_ms) {
        reply_integer(run->reply, 0);
        return;
    }

    const struct entry *old = find_entry(run, &load.key);
    if (!room_admit_one(run, old, load.value.length, load.expires_wall_ms)) return;
    load.standing.touches = 1 + (old ? cache_touches(run->keyspace->cache, old) : 0);
    reply_integer(run->reply, 1);
    overtake_load(&run->turn, run->keyspace, load.key.text);
    turn_perform(&run->turn, &load);
    room_settle(run);
}

void run_restore(struct execution *run) {
    enum { OPTION_AT = 5, FIELDS_AT = 6 };
    if (run->arg_count == OPTION_AT) {
        restore(run, run->args[2], false);
        return;
    }
    if (run->args[2].length || !slice_is_word(run->args[OPTION_AT], "fields") ||
        run->arg_count == FIELDS_AT || run->arg_count % 2) {
        refuse_syntax(run);
        return;
    }
    struct buffer pairs = {0}, hash = {0};
    pack_words(&pairs, run->args + FIELDS_AT, run->arg_count - FIELDS_AT);
    run->turn.work += run->arg_count / 2;
    if (build_hash(run, buffer_slice(&pairs), &hash)) restore(run, buffer_slice(&hash), true);
    buffer_free(&pairs);
    buffer_free(&hash);
}
