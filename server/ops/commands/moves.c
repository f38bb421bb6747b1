/* RENAME, COPY and MOVE. An entry keeps its type and its expiry time, whatever the rules of the
 * cache that it arrives in. */
#include "server/ops/arguments.h"
#include "server/ops/handlers.h"
#include "server/ops/keeping/entries.h"
#include "server/ops/keeping/names.h"
#include "server/ops/keeping/room.h"
#include "server/ops/keeping/upkeep.h"

/* From the command's first key, in its own cache. */
struct transfer {
    struct keyspace *to;
    const struct cache_key *to_key; /* all caches share a seed, so its hash is good in any */
    bool replaces, keeps_source;
};

enum transfer_result { TRANSFERRED, NO_SOURCE, TARGET_IS_TAKEN, NOT_ADMITTED };

/* The command's place. Room is made, and changes are undone, in the cache that it says. */
struct place {
    struct keyspace *keyspace;
    const struct cache_key *keys;
    size_t key_count;
};

static struct place go_to(struct execution *run, struct place place) {
    struct place left = {run->keyspace, run->keys, run->key_count};
    run->keyspace = place.keyspace;
    run->keys = place.keys;
    run->key_count = place.key_count;
    return left;
}

static bool admit_arrival(struct execution *run, const struct transfer *transfer,
                          struct keyspace *from, struct entry *source, const struct entry *old) {
    struct demand demand = {0};
    demand_add(&demand, old, transfer->to_key->text.length, entry_value(source).length,
               entry_expires_wall_ms(source));
    /* What leaves one cache makes no room under another's own limit. */
    if (!transfer->keeps_source && (from == transfer->to || !transfer->to->settings.max_memory))
        demand.replaced_bytes += entry_cost(source);

    cache_shelter(from->cache, source);
    bool is_admitted = room_admit(run, &demand);
    cache_end_shelter(from->cache);
    return is_admitted;
}

/* Runs at the target. */
static enum transfer_result arrive(struct execution *run, const struct transfer *transfer,
                                   struct place home, struct entry *source) {
    const struct entry *old = find_entry(run, transfer->to_key);
    if (old && !transfer->replaces) return TARGET_IS_TAKEN;
    if (!admit_arrival(run, transfer, home.keyspace, source, old)) return NOT_ADMITTED;
    if (transfer->keeps_source) {
        put_typed_entry(run, transfer->to_key, entry_value(source), entry_is_hash(source),
                        entry_expires_wall_ms(source));
    } else {
        put_leaving_entry(run, transfer->to_key, home.keyspace, home.keys, source);
        struct place target = go_to(run, home);
        /* The put may have moved it. */
        delete_entry(&run->turn, run->keyspace, find_entry(run, &run->keys[0]));
        keyspace_note_size(run->turn.dataset, run->keyspace);
        go_to(run, target);
    }
    room_settle(run);
    return TRANSFERRED;
}

static enum transfer_result transfer_entry(struct execution *run, const struct transfer *transfer) {
    struct turn *turn = &run->turn;
    struct entry *source = find_entry(run, &run->keys[0]);
    if (!source) {
        /* The source was to be gone afterwards, so a load that began before is out of date. */
        if (!transfer->keeps_source) delete_key(run, &run->keys[0], NULL);
        return NO_SOURCE;
    }
    keyspace_note_size(turn->dataset, run->keyspace);
    keyspace_lead(transfer->to, turn->memory_limit, turn->effects != NULL);
    struct place home = go_to(run, (struct place){transfer->to, transfer->to_key, 1});
    enum transfer_result result = arrive(run, transfer, home, source);
    go_to(run, home);
    keyspace_note_size(turn->dataset, transfer->to);
    upkeep_request(turn->dataset, transfer->to);
    return result;
}

static bool goes_nowhere(const struct execution *run, const struct transfer *transfer) {
    return transfer->to == run->keyspace && slice_equals(transfer->to_key->text, run->keys[0].text);
}

static void rename_entry(struct execution *run, bool replaces) {
    struct transfer transfer = {.to = run->keyspace, .to_key = &run->keys[1], .replaces = replaces};
    enum transfer_result result;
    if (goes_nowhere(run, &transfer))
        result = find_entry(run, &run->keys[0]) ? TARGET_IS_TAKEN : NO_SOURCE;
    else
        result = transfer_entry(run, &transfer);

    if (result == NOT_ADMITTED) return;
    if (result == NO_SOURCE)
        reply_error(run->reply, "ERR no such key");
    else if (replaces)
        reply_ok(run->reply);
    else
        reply_integer(run->reply, result == TRANSFERRED);
}

void run_rename(struct execution *run) {
    rename_entry(run, true);
}

void run_renamenx(struct execution *run) {
    rename_entry(run, false);
}

/* A cache's number or name, as SELECT takes it. */
static bool parse_target(struct execution *run, struct slice word, struct keyspace **target) {
    *target = word.length ? open_keyspace(&run->turn, word) : NULL;
    if (*target) return true;
    int64_t number;
    if (!parse_integer(run, word, &number)) return false;
    if (number < INT32_MIN || number > INT32_MAX)
        reply_error(run->reply, "ERR value is out of range, value must between %d and %d",
                    INT32_MIN, INT32_MAX);
    else
        reply_error(run->reply, "ERR DB index is out of range");
    return false;
}

static void transfer_and_count(struct execution *run, const struct transfer *transfer) {
    if (goes_nowhere(run, transfer)) {
        reply_error(run->reply, "ERR source and destination objects are the same");
        return;
    }
    enum transfer_result result = transfer_entry(run, transfer);
    if (result != NOT_ADMITTED) reply_integer(run->reply, result == TRANSFERRED);
}

void run_move(struct execution *run) {
    struct transfer transfer = {.to_key = &run->keys[0]};
    if (parse_target(run, run->args[2], &transfer.to)) transfer_and_count(run, &transfer);
}

void run_copy(struct execution *run) {
    struct transfer transfer = {.to = run->keyspace, .to_key = &run->keys[1], .keeps_source = true};
    for (size_t i = 3; i < run->arg_count; i++) {
        if (slice_is_word(run->args[i], "replace")) {
            transfer.replaces = true;
        } else if (slice_is_word(run->args[i], "db") && i + 1 < run->arg_count) {
            if (!parse_target(run, run->args[++i], &transfer.to)) return;
        } else {
            refuse_syntax(run);
            return;
        }
    }
    transfer_and_count(run, &transfer);
}
