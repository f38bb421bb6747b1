#include "server/data/definition.h"

#include <ctype.h>

#include "proto/base/bounds.h"
#include "server/query/index/indexer.h"

const char *policy_name(enum policy policy) {
    return policy == POLICY_GENERATIONAL ? "generational" : "lru";
}

const char *saving_name(enum saving save) {
    static const char *const names[] = {"all", "gen1", "gen2", "none"};
    return names[save];
}

static bool is_in_range(const Stored__Definition *definition) {
    size_t name_length = strlen(definition->name);
    return name_length > 0 && name_length <= MAX_NAME_BYTES &&
           definition->policy <= POLICY_GENERATIONAL && definition->save <= SAVE_NONE &&
           definition->promote_after <= MAX_PROMOTE_AFTER &&
           definition->n_params <= RULE_MAX_PARAMS &&
           indexes_can_be(definition->indexes, definition->n_indexes);
}

Stored__Definition *definition_unpack(struct slice packed) {
    Stored__Definition *definition =
        stored__definition__unpack(NULL, packed.length, (const uint8_t *)packed.bytes);
    if (!definition || is_in_range(definition)) return definition;
    definition_free(definition);
    return NULL;
}

void definition_free(Stored__Definition *definition) {
    stored__definition__free_unpacked(definition, NULL);
}

struct buffer definition_pack(const Stored__Definition *definition) {
    struct buffer packed = {0};
    size_t size = stored__definition__get_packed_size(definition);
    stored__definition__pack(definition, buffer_extend(&packed, size));
    return packed;
}

Stored__Definition definition_of(const char *name, struct cache_settings settings) {
    Stored__Definition definition = STORED__DEFINITION__INIT;
    definition.name = (char *)name;
    definition.max_memory = settings.max_memory;
    definition.max_entries = settings.max_entries;
    definition.default_ttl_ms = settings.default_ttl_ms;
    definition.policy = settings.policy;
    definition.promote_after = settings.promote_after;
    definition.gen0_age_ms = settings.gen0_age_ms;
    definition.save = settings.save;
    return definition;
}

struct cache_settings definition_settings(const Stored__Definition *definition) {
    return (struct cache_settings){.max_entries = definition->max_entries,
                                   .max_memory = definition->max_memory,
                                   .default_ttl_ms = definition->default_ttl_ms,
                                   .policy = (enum policy)definition->policy,
                                   .promote_after = definition->promote_after,
                                   .gen0_age_ms = definition->gen0_age_ms,
                                   .save = (enum saving)definition->save};
}

bool name_is_numbered(struct slice name) {
    if (name.length == 1) return isdigit((unsigned char)name.bytes[0]);
    if (name.length == 2)
        return name.bytes[0] == '1' && name.bytes[1] >= '0' &&
               name.bytes[1] < '0' + NUMBERED_CACHES - 10;
    return slice_equals(name, SLICE(DEFAULT_CACHE_NAME));
}

struct rule *definition_compile_rule(const Stored__Definition *definition,
                                     struct rule_engine *engine, struct rule_message *error) {
    struct rule_param params[RULE_MAX_PARAMS];
    for (size_t i = 0; i < definition->n_params; i++)
        params[i] = (struct rule_param){slice_of(definition->params[i]->name),
                                        slice_of(definition->params[i]->text)};
    return rule_compile(engine, slice_of(definition->ttl_rule), params, definition->n_params,
                        error);
}
