#include "server/ops/commands/description.h"

#include "proto/json/json.h"

#define TURN_TEXT_BYTES (96 * KIB)

static void describe_optional(struct json_writer *json, uint64_t number) {
    if (number)
        json_unsigned(json, number);
    else
        json_null(json);
}

static void describe_settings(struct json_writer *json, const struct cache_settings *settings) {
    uint64_t usual_hits = settings->policy == POLICY_GENERATIONAL ? DEFAULT_PROMOTE_AFTER : 0;
    json_text(json_key(json, "policy"), policy_name(settings->policy));
    describe_optional(json_key(json, "max_memory"), settings->max_memory);
    describe_optional(json_key(json, "max_entries"), settings->max_entries);
    describe_optional(json_key(json, "default_ttl_ms"), settings->default_ttl_ms);
    describe_optional(json_key(json, "promote_after"),
                      settings->promote_after ? settings->promote_after : usual_hits);
    describe_optional(json_key(json, "gen0_age_ms"), settings->gen0_age_ms);
    json_text(json_key(json, "save"), saving_name(settings->save));
}

static void describe_param(struct json_writer *json, const char *text) {
    struct rule_param_value value = rule_param_read(slice_of(text));
    switch (value.kind) {
    case RULE_PARAM_TEXT:
        json_text(json, text);
        break;
    case RULE_PARAM_BOOLEAN:
        json_bool(json, value.boolean);
        break;
    case RULE_PARAM_INTEGER:
        json_integer(json, value.integer);
        break;
    case RULE_PARAM_REAL:
        json_double(json, value.real);
        break;
    }
}

static void describe_rule(struct json_writer *json, const struct keyspace *keyspace) {
    const Stored__Definition *definition = keyspace->definition;
    json_text(json_key(json, "ttl_rule"), keyspace->has_rule ? definition->ttl_rule : NULL);
    json_begin_object(json_key(json, "params"));
    for (size_t i = 0; i < definition->n_params; i++)
        describe_param(json_key(json, definition->params[i]->name), definition->params[i]->text);
    json_end_object(json);
}

static void describe_tally(struct json_writer *json, struct tally tally) {
    json_unsigned(json_key(json, "entries"), tally.entries);
    json_unsigned(json_key(json, "used_memory"), tally.bytes);
}

static void describe_removals(struct json_writer *json, struct counters counters) {
    json_unsigned(json_key(json, "evictions"), counters.evictions);
    json_unsigned(json_key(json, "expiries"), counters.expiries);
}

static void describe_generations(struct json_writer *json, const struct keyspace *keyspace) {
    if (keyspace->settings.policy != POLICY_GENERATIONAL) {
        json_null(json);
        return;
    }
    json_begin_array(json);
    for (unsigned generation = 0; generation < GENERATIONS; generation++) {
        json_begin_object(json);
        describe_tally(json, cache_generation_tally(keyspace->cache, generation));
        json_unsigned(json_key(json, "hits"), keyspace->counters[generation].hits);
        describe_removals(json, keyspace->counters[generation]);
        json_end_object(json);
    }
    json_end_array(json);
}

static void describe_statistics(struct json_writer *json, const struct keyspace *keyspace) {
    const struct cache *cache = keyspace->cache;
    struct counters counters = keyspace_counters(keyspace);
    describe_tally(json, (struct tally){cache_count(cache), cache_used_bytes(cache)});
    json_unsigned(json_key(json, "hits"), counters.hits);
    json_unsigned(json_key(json, "misses"), counters.misses);
    describe_removals(json, counters);
    describe_generations(json_key(json, "generations"), keyspace);
    json_unsigned(json_key(json, "rule_errors"), keyspace->rule_errors);
    json_text(json_key(json, "last_rule_error"),
              keyspace->rule_errors ? keyspace->last_rule_error.text : NULL);
}

void describe_keyspace(const struct keyspace *keyspace, struct buffer *text) {
    struct json_writer *json = json_writer_new(text);
    json_begin_object(json);
    json_text(json_key(json, "name"), keyspace->definition->name);
    describe_settings(json, &keyspace->settings);
    describe_rule(json, keyspace);
    describe_statistics(json, keyspace);
    json_end_object(json);
    json_writer_free(json);
}

static void postpone(struct execution *run, struct buffer *text, const struct keyspace *next) {
    struct task *task = execution_postpone(run);
    task->described = *text;
    *text = (struct buffer){0};
    task->next_name.length = 0;
    buffer_append(&task->next_name, slice_of(next->definition->name));
}

bool describe_keyspaces(struct execution *run, struct buffer *text) {
    struct task *earlier = *run->task;
    struct slice first_name = earlier ? buffer_slice(&earlier->next_name) : SLICE("");
    *text = (struct buffer){0};
    if (earlier) {
        *text = earlier->described;
        earlier->described = (struct buffer){0};
    }
    size_t start = text->length;
    KEYSPACES_EACH (keyspace, run->turn.dataset) {
        if (slice_compare(slice_of(keyspace->definition->name), first_name) < 0) continue;
        /* A command whose own cache is gone cannot be postponed. */
        if (text->length - start >= TURN_TEXT_BYTES && run->keyspace) {
            postpone(run, text, keyspace);
            return false;
        }
        buffer_append(text, text->length ? SLICE(",") : SLICE("["));
        describe_keyspace(keyspace, text);
    }
    buffer_append(text, SLICE("]"));
    run->turn.work += (text->length - start) / FORMATTED_BYTES_PER_WORK;
    return true;
}
