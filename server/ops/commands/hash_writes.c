/* Commands that change a hash. Each is one effect, however many fields it names. A new hash gets
 * its expiry time as a string does, and keeps it as its fields change. */
#include <math.h>
#include <stdlib.h>

#include "proto/base/decimal.h"
#include "server/ops/arguments.h"
#include "server/ops/commands/floats.h"
#include "server/ops/commands/hashes.h"
#include "server/ops/handlers.h"
#include "server/ops/keeping/entries.h"
#include "server/ops/keeping/lifetime.h"
#include "server/ops/keeping/room.h"

/* The command's key. */
struct target {
    struct entry *entry; /* or NULL, and then the hash is empty */
    struct slice hash;
};

/* False if it has written the error for a string. */
static inline bool find_target(struct execution *run, struct target *target) {
    target->entry = find_entry(run, &run->keys[0]);
    target->hash = target->entry ? entry_value(target->entry) : EMPTY_HASH;
    return accept_hash(run, target->entry);
}

static bool refuse_size(struct execution *run) {
    reply_error(run->reply, "ERR the hash would be over the limit of %zu MiB",
                MAX_HASH_BYTES / MIB);
    return false;
}

bool build_hash(struct execution *run, struct slice pairs, struct buffer *hash) {
    return hash_build(hash, pairs, run->turn.dataset->hash_seed) || refuse_size(run);
}

void pack_words(struct buffer *pairs, const struct slice *words, size_t count) {
    for (size_t i = 0; i < count; i += 2)
        pairs_append(pairs, (struct pair){words[i], words[i + 1]});
}

static bool create_hash(struct execution *run, struct slice pairs, struct lifetime lifetime,
                        size_t *added) {
    struct buffer *hash = &run->turn.dataset->spare_value;
    bool is_done = build_hash(run, pairs, hash) &&
                   put_for_lifetime(run, NULL, buffer_slice(hash), true, lifetime);
    *added = hash_count(buffer_slice(hash));
    buffer_clear(hash);
    return is_done;
}

static bool change_hash(struct execution *run, const struct target *target, struct slice pairs,
                        size_t *added) {
    struct hash_forecast forecast = hash_forecast(target->hash, pairs);
    if (UNLIKELY(forecast.size > MAX_HASH_BYTES || pairs.length > MAX_HASH_BYTES))
        return refuse_size(run);
    if (room_is_needed(run, target->hash.length, forecast.length) &&
        !room_admit_one(run, target->entry, forecast.length, entry_expires_wall_ms(target->entry)))
        return false;

    size_t former_count = hash_count(target->hash);
    edit_entry(run,
               &(struct effect){.kind = EFFECT_SET_FIELDS, .entry = target->entry, .value = pairs});
    *added = forecast.new_fields;
    if (*added > 1) /* some may be the same */
        *added = hash_count(entry_value(find_entry(run, &run->keys[0]))) - former_count;
    return true;
}

/* Takes fields and values in turn. False if the handler must return, as for room_admit. */
static bool set_fields(struct execution *run, const struct target *target,
                       const struct slice *words, size_t word_count, size_t *added) {
    struct buffer *pairs = &run->turn.dataset->spare_pairs;
    pack_words(pairs, words, word_count);
    run->turn.work += word_count / 2;
    bool is_done =
        target->entry
            ? change_hash(run, target, buffer_slice(pairs), added)
            : create_hash(run, buffer_slice(pairs),
                          lifetime_of_hash(run, run->keys[0].text, words, word_count), added);
    buffer_clear(pairs);
    if (is_done) room_settle(run);
    return is_done;
}

static bool set_named_field(struct execution *run, const struct target *target,
                            struct slice value) {
    size_t added;
    return set_fields(run, target, (struct slice[]){run->args[2], value}, 2, &added);
}

static bool set_all_fields(struct execution *run, size_t *added) {
    if (run->arg_count % 2) {
        refuse_arity(run);
        return false;
    }
    struct target target;
    return find_target(run, &target) &&
           set_fields(run, &target, run->args + 2, run->arg_count - 2, added);
}

void run_hset(struct execution *run) {
    size_t added;
    if (set_all_fields(run, &added)) reply_integer(run->reply, (int64_t)added);
}

void run_hmset(struct execution *run) {
    size_t added;
    if (set_all_fields(run, &added)) reply_ok(run->reply);
}

void run_hsetnx(struct execution *run) {
    struct target target;
    struct slice value;
    if (!find_target(run, &target)) return;
    if (hash_find(target.hash, run->args[2], &value)) {
        cache_touch(run->keyspace->cache, target.entry);
        reply_integer(run->reply, 0);
    } else if (set_named_field(run, &target, run->args[3])) {
        reply_integer(run->reply, 1);
    }
}

void run_hincrby(struct execution *run) {
    struct target target;
    struct slice value;
    int64_t increment, number = 0;
    if (!parse_integer(run, run->args[3], &increment) || !find_target(run, &target)) return;
    if (hash_find(target.hash, run->args[2], &value) && !decimal_parse(value, &number)) {
        reply_error(run->reply, "ERR hash value is not an integer");
    } else if (add_integers(run, &number, increment)) {
        char digits[MAX_DECIMAL_BYTES];
        value = decimal_spell(digits, number);
        if (set_named_field(run, &target, value)) reply_integer(run->reply, number);
    }
}

void run_hincrbyfloat(struct execution *run) {
    long double increment, number = 0;
    if (!parse_float(run, run->args[3], &increment)) return;
    if (isinf(increment)) {
        reply_error(run->reply, "ERR value is NaN or Infinity");
        return;
    }
    struct target target;
    struct slice value;
    struct float_text room;
    if (!find_target(run, &target)) return;
    if (hash_find(target.hash, run->args[2], &value) && !float_parse(value, &number))
        reply_error(run->reply, "ERR hash value is not a float");
    else if (add_floats(run, number, increment, &room, &value) &&
             set_named_field(run, &target, value))
        reply_bytes(run->reply, value);
}

static int by_address(const void *left, const void *right) {
    const struct pair *a = left, *b = right;
    return (a->value.bytes > b->value.bytes) - (a->value.bytes < b->value.bytes);
}

size_t keep_distinct_pairs(struct pair *pairs, size_t count) {
    if (count < 2) return count;
    qsort(pairs, count, sizeof *pairs, by_address);
    size_t kept = 1;
    for (size_t i = 1; i < count; i++)
        if (by_address(&pairs[i], &pairs[kept - 1])) pairs[kept++] = pairs[i];
    return kept;
}

static void delete_pairs(struct execution *run, struct entry *entry, const struct pair *doomed,
                         size_t count) {
    struct buffer *pairs = &run->turn.dataset->spare_pairs;
    for (size_t i = 0; i < count; i++) pairs_append(pairs, (struct pair){.field = doomed[i].field});
    edit_entry(run, &(struct effect){.kind = EFFECT_DELETE_FIELDS,
                                     .entry = entry,
                                     .value = buffer_slice(pairs)});
    buffer_clear(pairs);
}

/* Returns how many there were. The key goes with its last field. */
static size_t delete_fields(struct execution *run, const struct target *target,
                            const struct slice *fields, size_t field_count) {
    struct buffer *room = &run->turn.dataset->spare_value;
    struct pair *found = (struct pair *)buffer_reserve(room, field_count * sizeof *found);
    size_t count = 0;
    for (size_t i = 0; i < field_count; i++)
        if (hash_find(target->hash, fields[i], &found[count].value))
            found[count++].field = fields[i];
    count = keep_distinct_pairs(found, count);
    run->turn.work += field_count;

    if (count == hash_count(target->hash))
        delete_key(run, &run->keys[0], target->entry);
    else if (count > 0)
        delete_pairs(run, target->entry, found, count);
    buffer_clear(room);
    return count;
}

void run_hdel(struct execution *run) {
    struct target target;
    if (!find_target(run, &target)) return;
    reply_integer(run->reply,
                  (int64_t)delete_fields(run, &target, run->args + 2, run->arg_count - 2));
}
