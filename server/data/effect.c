#include "server/data/effect.h"

#include "proto/base/bounds.h"
#include "server/store/hash.h"

enum { KIND_BITS = 8 };

/* Added to a delete's cause, unless a client asked for it, this stands in place of the kind. */
enum { REMOVAL_KINDS = 5 };

/* Added to the kind of a put or a load that writes a hash. */
enum { HASH_KINDS = 16 };

struct effect effect_of_entry(uint64_t cache_id, const struct cache *cache,
                              const struct entry *entry, enum cache_end end) {
    return (struct effect){
        .kind = EFFECT_LOAD,
        .is_hash = entry_is_hash(entry),
        .keyspace = cache_id,
        .key.text = entry_key(entry),
        .value = entry_value(entry),
        .expires_wall_ms = entry_expires_wall_ms(entry),
        .standing = {cache_generation(cache, entry), cache_touches(cache, entry), end}};
}

void effect_write(const struct effect *effect, struct columns *columns) {
    unsigned kind = effect->removal ? REMOVAL_KINDS + effect->removal : effect->kind;
    if (effect->is_hash) kind += HASH_KINDS;
    columns_put_number(columns, effect->keyspace << KIND_BITS | kind);
    if (effect_has_key(effect)) columns_put_bytes(columns, effect->key.text);
    if (effect_has_value(effect) || effect_is_edit(effect))
        columns_put_bytes(columns, effect->value);
    switch (effect->kind) {
    case EFFECT_PUT:
    case EFFECT_RETIME:
        columns_put_number(columns, effect->expires_wall_ms + 1);
        break;
    case EFFECT_LOAD:
        columns_put_number(columns, effect->expires_wall_ms + 1);
        columns_put_number(columns, effect->standing.generation);
        columns_put_number(columns, effect->standing.touches);
        columns_put_number(columns, effect->standing.end == HOT_END);
        break;
    case EFFECT_SET_GENERATION:
        columns_put_number(columns, effect->standing.generation);
        break;
    case EFFECT_SET_TOUCHES:
        columns_put_number(columns, effect->standing.touches);
        break;
    case EFFECT_FOUND:
        columns_put_number(columns, effect->hash_seed);
        columns_put_number(columns, effect->version);
        columns_put_number(columns, effect->last_serial);
        break;
    case EFFECT_DEFINE:
        columns_put_number(columns, effect->version);
        columns_put_bytes(columns, effect->value);
        break;
    case EFFECT_DROP:
        columns_put_number(columns, effect->version);
        break;
    case EFFECT_PRESIZE:
        columns_put_number(columns, effect->expected_count);
        break;
    case EFFECT_STORE_PROGRAM:
    case EFFECT_DROP_PROGRAM:
        columns_put_number(columns, effect->program_kind);
        columns_put_number(columns, effect->version);
        columns_put_bytes(columns, effect->key.text);
        if (effect->kind == EFFECT_STORE_PROGRAM) columns_put_bytes(columns, effect->value);
        break;
    case EFFECT_TUNE:
        columns_put_number(columns, effect->tuning.tunable);
        columns_put_number(columns, (uint64_t)effect->tuning.value);
        break;
    case EFFECT_SET_LEASE:
        columns_put_number(columns, effect->lease.token);
        columns_put_number(columns, effect->lease.holder);
        columns_put_number(columns, effect->lease.ends_wall_ms);
        columns_put_number(columns, effect->lease.missed_wall_ms);
        break;
    case EFFECT_SET_RANGE:
        columns_put_number(columns, effect->offset);
        columns_put_number(columns, effect->length);
        break;
    case EFFECT_SET_FIELDS:
    case EFFECT_DELETE_FIELDS:
    case EFFECT_END_LEASE:
    case EFFECT_END_LEASES:
    case EFFECT_DELETE:
    case EFFECT_CLEAR:
    case EFFECT_RESET_TOUCHES:
    case EFFECT_DROP_SCRIPTS:
        break;
    }
}

static bool read_expiry(struct columns_reader *reader, struct effect *effect) {
    effect->expires_wall_ms = columns_take_number(reader) - 1;
    return effect->expires_wall_ms == EXPIRES_NEVER || effect->expires_wall_ms <= INT64_MAX;
}

static bool read_generation(struct columns_reader *reader, struct effect *effect) {
    uint64_t generation = columns_take_number(reader);
    effect->standing.generation = (unsigned)generation;
    return generation < GENERATIONS;
}

static bool read_touches(struct columns_reader *reader, struct effect *effect) {
    effect->standing.touches = columns_take_number(reader);
    return effect->standing.touches <= INT64_MAX;
}

static bool read_end(struct columns_reader *reader, struct effect *effect) {
    uint64_t is_hot = columns_take_number(reader);
    effect->standing.end = is_hot ? HOT_END : COLD_END;
    return is_hot <= 1;
}

static bool read_program(struct columns_reader *reader, struct effect *effect) {
    uint64_t kind = columns_take_number(reader);
    effect->program_kind = (enum program_kind)kind;
    effect->version = columns_take_number(reader);
    effect->key.text = columns_take_bytes(reader);
    if (effect->kind == EFFECT_STORE_PROGRAM) effect->value = columns_take_bytes(reader);
    return kind < PROGRAM_KINDS && effect->key.text.length <= MAX_NAME_BYTES &&
           effect->value.length <= MAX_PROGRAM_BYTES;
}

static bool read_lease(struct columns_reader *reader, struct lease_terms *terms) {
    terms->token = columns_take_number(reader);
    terms->holder = columns_take_number(reader);
    terms->ends_wall_ms = columns_take_number(reader);
    terms->missed_wall_ms = columns_take_number(reader);
    return terms->ends_wall_ms <= INT64_MAX;
}

static bool read_tuning(struct columns_reader *reader, struct effect *effect) {
    uint64_t tunable = columns_take_number(reader);
    effect->tuning.tunable = (enum tunable)tunable;
    effect->tuning.value = (int64_t)columns_take_number(reader);
    return tunable < TUNABLE_COUNT;
}

static bool read_range(struct columns_reader *reader, struct effect *effect) {
    effect->offset = columns_take_number(reader);
    effect->length = columns_take_number(reader);
    return effect->length <= MAX_VALUE_BYTES && effect->offset <= effect->length &&
           effect->value.length <= effect->length - effect->offset;
}

static bool read_fields(struct columns_reader *reader, struct effect *effect) {
    switch (effect->kind) {
    case EFFECT_PUT:
    case EFFECT_RETIME:
        return read_expiry(reader, effect);
    case EFFECT_LOAD:
        return read_expiry(reader, effect) && read_generation(reader, effect) &&
               read_touches(reader, effect) && read_end(reader, effect);
    case EFFECT_SET_GENERATION:
        return read_generation(reader, effect);
    case EFFECT_SET_TOUCHES:
        return read_touches(reader, effect);
    case EFFECT_FOUND:
        effect->hash_seed = columns_take_number(reader);
        effect->version = columns_take_number(reader);
        effect->last_serial = columns_take_number(reader);
        return effect->last_serial <= UINT64_MAX >> (KIND_BITS + SLOT_BITS);
    case EFFECT_DEFINE:
        effect->version = columns_take_number(reader);
        effect->value = columns_take_bytes(reader);
        return true;
    case EFFECT_DROP:
        effect->version = columns_take_number(reader);
        return effect->keyspace != DEFAULT_KEYSPACE;
    case EFFECT_PRESIZE:
        effect->expected_count = columns_take_number(reader);
        return effect->expected_count <= POOL_MAX_BYTES / entry_cost_of(0, 0, EXPIRES_NEVER);
    case EFFECT_STORE_PROGRAM:
    case EFFECT_DROP_PROGRAM:
        return read_program(reader, effect);
    case EFFECT_TUNE:
        return read_tuning(reader, effect);
    case EFFECT_SET_LEASE:
        return read_lease(reader, &effect->lease);
    case EFFECT_SET_FIELDS:
    case EFFECT_DELETE_FIELDS:
        return pairs_are_sound(effect->value);
    case EFFECT_SET_RANGE:
        return read_range(reader, effect);
    case EFFECT_END_LEASE:
    case EFFECT_END_LEASES:
    case EFFECT_DELETE:
    case EFFECT_CLEAR:
    case EFFECT_RESET_TOUCHES:
    case EFFECT_DROP_SCRIPTS:
        return true;
    }
    return false;
}

bool effect_read(struct columns_reader *reader, struct effect *effect) {
    uint64_t head = columns_take_number(reader);
    unsigned kind = head % (1 << KIND_BITS);
    effect->is_hash = kind == HASH_KINDS + EFFECT_PUT || kind == HASH_KINDS + EFFECT_LOAD;
    if (effect->is_hash) kind -= HASH_KINDS;
    bool has_cause = kind > REMOVAL_KINDS && kind <= REMOVAL_KINDS + REMOVAL_EVICTION;
    effect->kind = has_cause ? EFFECT_DELETE : (enum effect_kind)kind;
    effect->removal = has_cause ? (enum removal_cause)(kind - REMOVAL_KINDS) : REMOVAL_ASKED;
    effect->keyspace = head >> KIND_BITS;
    effect->entry = NULL;
    effect->key.text = effect_has_key(effect) ? columns_take_bytes(reader) : SLICE("");
    bool has_bytes = effect_has_value(effect) || effect_is_edit(effect);
    effect->value = has_bytes ? columns_take_bytes(reader) : SLICE("");
    return effect->key.text.length <= MAX_KEY_BYTES && effect->value.length <= MAX_VALUE_BYTES &&
           read_fields(reader, effect) && !reader->broken;
}

bool effect_is_sound(const struct effect *effect) {
    return !effect->is_hash || hash_is_sound(effect->value);
}

bool effects_visit_invalidations(struct columns_reader effects, invalidation_visitor *visit,
                                 void *context) {
    while (effects.number_count > 0) {
        struct effect effect;
        if (!effect_read(&effects, &effect)) return false;
        struct invalidation invalidation = {KEY_CHANGED, effect.keyspace, effect.key.text,
                                            effect.removal != REMOVAL_ASKED};
        switch (effect.kind) {
        case EFFECT_PUT:
        case EFFECT_DELETE:
        case EFFECT_RETIME:
        case EFFECT_LOAD:
        case EFFECT_SET_FIELDS:
        case EFFECT_DELETE_FIELDS:
        case EFFECT_SET_RANGE:
            break;
        case EFFECT_CLEAR:
            invalidation.kind = CACHE_CLEARED;
            break;
        case EFFECT_DROP:
            invalidation.kind = CACHE_DROPPED;
            break;
        case EFFECT_SET_GENERATION:
        case EFFECT_SET_TOUCHES:
        case EFFECT_SET_LEASE:
        case EFFECT_END_LEASE:
        case EFFECT_END_LEASES:
        case EFFECT_FOUND:
        case EFFECT_DEFINE:
        case EFFECT_PRESIZE:
        case EFFECT_RESET_TOUCHES:
        case EFFECT_STORE_PROGRAM:
        case EFFECT_DROP_PROGRAM:
        case EFFECT_DROP_SCRIPTS:
        case EFFECT_TUNE:
            continue;
        }
        visit(context, &invalidation);
    }
    return columns_read_exactly(&effects);
}

void effect_apply_edit(const struct effect *effect, const struct keyspace *keyspace) {
    struct edit edit = {effect->kind == EFFECT_SET_FIELDS      ? EDIT_SET_FIELDS
                        : effect->kind == EFFECT_DELETE_FIELDS ? EDIT_DELETE_FIELDS
                                                               : EDIT_RANGE,
                        effect->value, effect->offset, effect->length};
    cache_edit(keyspace->cache, effect->entry, &edit);
    if (UNLIKELY(keyspace->indexes))
        indexes_refresh(keyspace->indexes, cache_find(keyspace->cache, effect->key));
}

static void apply_to_programs(const struct effect *effect, struct dataset *dataset) {
    struct programs *programs = &dataset->programs[effect->program_kind];
    if (effect->kind == EFFECT_STORE_PROGRAM)
        programs_store(programs, effect->key.text, effect->value);
    else
        programs_drop(programs, effect->key.text);
    if (effect->program_kind != PROGRAM_PROCESSOR) return;
    dataset->definitions_version = MAX(dataset->definitions_version, effect->version);
    dataset->definition_changes++;
}

void effect_apply_to_caches(const struct effect *effect, struct dataset *dataset) {
    struct keyspace *keyspace = keyspace_by_id(dataset, effect->keyspace);
    switch (effect->kind) {
    case EFFECT_FOUND:
        dataset->founded = true;
        dataset->hash_seed = effect->hash_seed;
        dataset->definitions_version = effect->version;
        dataset->last_serial = effect->last_serial;
        break;
    case EFFECT_DEFINE:
        keyspace_define(dataset, effect->keyspace, effect->value);
        dataset->definitions_version = MAX(dataset->definitions_version, effect->version);
        break;
    case EFFECT_DROP:
        keyspace_drop(dataset, keyspace);
        dataset->definitions_version = MAX(dataset->definitions_version, effect->version);
        break;
    case EFFECT_CLEAR:
        keyspace_clear(dataset, keyspace);
        break;
    case EFFECT_END_LEASES:
        leases_end_all(&dataset->leases, effect->keyspace);
        break;
    case EFFECT_PRESIZE:
        if (cache_count(keyspace->cache) == 0)
            cache_reserve(keyspace->cache, effect->expected_count);
        break;
    case EFFECT_RESET_TOUCHES:
        cache_reset_touches(keyspace->cache);
        keyspace->shared.counts.length = 0;
        break;
    case EFFECT_STORE_PROGRAM:
    case EFFECT_DROP_PROGRAM:
        apply_to_programs(effect, dataset);
        break;
    case EFFECT_DROP_SCRIPTS:
        programs_clear(&dataset->programs[PROGRAM_SCRIPT]);
        break;
    case EFFECT_TUNE:
        dataset->tunables.of[effect->tuning.tunable] = effect->tuning.value;
        break;
    default: /* effect_apply does those that have a key */
        break;
    }
}
