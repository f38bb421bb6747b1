#include "server/data/effect.h"

#include "proto/base/bounds.h"

enum { KIND_BITS = 3 };

void effect_write(const struct effect *effect, struct columns *columns) {
    columns_put_number(columns, (uint64_t)effect->keyspace << KIND_BITS | effect->kind);
    if (effect_has_key(effect)) columns_put_bytes(columns, effect->key.text);
    switch (effect->kind) {
    case EFFECT_PUT:
        columns_put_bytes(columns, effect->value);
        columns_put_number(columns, effect->expires_wall_ms + 1);
        break;
    case EFFECT_RETIME:
        columns_put_number(columns, effect->expires_wall_ms + 1);
        break;
    case EFFECT_DELETE:
    case EFFECT_CLEAR:
        break;
    case EFFECT_DEFINE:
        columns_put_number(columns, effect->settings.max_entries);
        columns_put_number(columns, effect->settings.default_ttl_ms);
        break;
    case EFFECT_PRESIZE:
        columns_put_number(columns, effect->expected_count);
        break;
    case EFFECT_FOUND:
        columns_put_number(columns, effect->hash_seed);
        break;
    }
}

static bool read_expiry(struct columns_reader *reader, struct effect *effect) {
    effect->expires_wall_ms = columns_take_number(reader) - 1;
    return effect->expires_wall_ms == EXPIRES_NEVER || effect->expires_wall_ms <= INT64_MAX;
}

static bool read_fields(struct columns_reader *reader, struct effect *effect) {
    if (effect_has_key(effect)) {
        effect->key.text = columns_take_bytes(reader);
        if (effect->key.text.length > MAX_KEY_BYTES) return false;
    }
    switch (effect->kind) {
    case EFFECT_PUT:
        effect->value = columns_take_bytes(reader);
        return effect->value.length <= MAX_VALUE_BYTES && read_expiry(reader, effect);
    case EFFECT_RETIME:
        return read_expiry(reader, effect);
    case EFFECT_DELETE:
    case EFFECT_CLEAR:
        return true;
    case EFFECT_DEFINE:
        effect->settings.max_entries = columns_take_number(reader);
        effect->settings.default_ttl_ms = columns_take_number(reader);
        return true;
    case EFFECT_PRESIZE:
        effect->expected_count = columns_take_number(reader);
        return effect->expected_count <= POOL_MAX_BYTES / entry_cost_of(0, 0, EXPIRES_NEVER);
    case EFFECT_FOUND:
        effect->hash_seed = columns_take_number(reader);
        return true;
    }
    return false;
}

bool effect_read(struct columns_reader *reader, struct effect *effect) {
    uint64_t head = columns_take_number(reader);
    if (head >> KIND_BITS >= MAX_KEYSPACES) return false;
    effect->kind = (enum effect_kind)(head % (1 << KIND_BITS));
    effect->keyspace = (uint32_t)(head >> KIND_BITS);
    return read_fields(reader, effect) && !reader->broken;
}
