#include "server/ops/keeping/lifetime.h"

#include "server/ops/keeping/entries.h"
#include "server/ops/keeping/room.h"

#include "proto/json/json.h"
#include "server/query/hash_fields.h"

enum { RULE_WORK_PER_WORK = RULE_WORK_PER_MS / WORK_PER_MS, COMPILING_WORK = WORK_PER_MS / 10 };

struct lifetime lifetime_by_rule(struct execution *run, struct slice key, struct slice value) {
    struct keyspace *keyspace = run->keyspace;
    struct rule_message *error = &keyspace->last_rule_error;
    if (!keyspace->rule) {
        keyspace->rule =
            definition_compile_rule(keyspace->definition, run->turn.dataset->rule_engine, error);
        run->turn.work += COMPILING_WORK;
    }

    /* A rule that another release accepted may not compile here. */
    uint64_t default_ttl_ms = keyspace->settings.default_ttl_ms;
    struct rule_result result = {.verdict = RULE_FAILED, .ttl_ms = default_ttl_ms};
    if (keyspace->rule) result = rule_evaluate(keyspace->rule, key, value, default_ttl_ms, error);
    run->turn.work += 1 + result.work / RULE_WORK_PER_WORK;

    if (result.verdict == RULE_DO_NOT_CACHE) return (struct lifetime){.expires_wall_ms = 0};
    return (struct lifetime){expiry_after(&run->turn, result.ttl_ms),
                             result.verdict == RULE_FAILED};
}

struct lifetime lifetime_of_hash(struct execution *run, struct slice key, const struct slice *words,
                                 size_t word_count) {
    if (LIKELY(!run->keyspace->has_rule)) return default_lifetime(run);
    struct buffer document = {0};
    struct json_writer *json = json_writer_new(&document);
    json_begin_object(json);
    for (size_t i = 0; i < word_count; i += 2)
        field_write_json((struct pair){words[i], words[i + 1]}, json);
    json_end_object(json);
    json_writer_free(json);
    run->turn.work += document.length / BYTES_PER_WORK;
    struct lifetime lifetime = lifetime_by_rule(run, key, buffer_slice(&document));
    buffer_free(&document);
    return lifetime;
}

bool put_for_lifetime(struct execution *run, struct entry *old, struct slice value, bool is_hash,
                      struct lifetime lifetime) {
    if (lifetime.expires_wall_ms <= run->turn.now_wall_ms) {
        delete_key(run, &run->keys[0], old);
        return true;
    }
    if (!room_admit_one(run, old, value.length, lifetime.expires_wall_ms)) return false;
    count_rule_error(run, lifetime);
    put_typed_entry(run, &run->keys[0], value, is_hash, lifetime.expires_wall_ms);
    return true;
}

bool put_changed_string(struct execution *run, struct entry *old, struct slice value) {
    struct lifetime lifetime = old ? (struct lifetime){entry_expires_wall_ms(old), false}
                                   : lifetime_of(run, run->keys[0].text, value);
    return put_for_lifetime(run, old, value, false, lifetime);
}
