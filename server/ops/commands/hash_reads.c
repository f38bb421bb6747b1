/* Commands that read a hash. */
#include "server/ops/arguments.h"
#include "server/ops/commands/hashes.h"
#include "server/ops/handlers.h"
#include "server/ops/keeping/entries.h"

bool read_hash(struct execution *run, struct slice *hash) {
    const struct entry *entry = read_entry(run, &run->keys[0]);
    *hash = entry ? entry_value(entry) : EMPTY_HASH;
    return accept_hash(run, entry);
}

static void reply_field(struct reply *reply, struct slice hash, struct slice field) {
    struct slice value;
    if (hash_find(hash, field, &value))
        reply_bytes(reply, value);
    else
        reply_nil(reply);
}

static size_t value_length(struct slice hash, struct slice field) {
    struct slice value;
    return hash_find(hash, field, &value) ? value.length : 0;
}

static void reply_fields(struct execution *run, struct slice hash, const struct slice *fields,
                         size_t count) {
    size_t bytes = count * RESULT_OVERHEAD_BYTES;
    if (bytes + count * hash.length > most_reply_bytes(run))
        for (size_t i = 0; i < count; i++) bytes += value_length(hash, fields[i]);
    if (bytes > most_reply_bytes(run)) {
        refuse_large_reply(run->reply, most_reply_bytes(run), "ask for fewer fields");
        return;
    }
    run->turn.work += count;
    reply_array(run->reply, count);
    for (size_t i = 0; i < count; i++) reply_field(run->reply, hash, fields[i]);
}

void run_hget(struct execution *run) {
    struct slice hash;
    if (read_hash(run, &hash)) reply_field(run->reply, hash, run->args[2]);
}

void run_hmget(struct execution *run) {
    struct slice hash;
    if (read_hash(run, &hash)) reply_fields(run, hash, run->args + 2, run->arg_count - 2);
}

void run_hlen(struct execution *run) {
    struct slice hash;
    if (read_hash(run, &hash)) reply_integer(run->reply, (int64_t)hash_count(hash));
}

void run_hstrlen(struct execution *run) {
    struct slice hash;
    if (read_hash(run, &hash)) reply_integer(run->reply, (int64_t)value_length(hash, run->args[2]));
}

void run_hexists(struct execution *run) {
    struct slice hash, value;
    if (read_hash(run, &hash)) reply_integer(run->reply, hash_find(hash, run->args[2], &value));
}

static void list_hash(struct execution *run, bool with_fields, bool with_values) {
    struct slice hash;
    if (!read_hash(run, &hash)) return;
    size_t count = hash_count(hash);
    run->turn.work += count / 4 + hash.length / BYTES_PER_WORK;
    if (with_fields && with_values)
        reply_map(run->reply, count);
    else
        reply_array(run->reply, count);
    struct pair pair;
    for (size_t place = 0; hash_next(hash, &place, &pair);) {
        if (with_fields) reply_bytes(run->reply, pair.field);
        if (with_values) reply_bytes(run->reply, pair.value);
    }
}

void run_hkeys(struct execution *run) {
    list_hash(run, true, false);
}

void run_hvals(struct execution *run) {
    list_hash(run, false, true);
}

void run_hgetall(struct execution *run) {
    list_hash(run, true, true);
}
