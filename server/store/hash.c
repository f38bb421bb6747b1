#include "server/store/hash.h"

#include "proto/base/bounds.h"
#include "server/store/fields.h"

bool hash_is_packed(struct slice hash) {
    return (uint8_t)hash.bytes[0] != TABLE_TAG;
}

size_t hash_count(struct slice hash) {
    return hash_is_packed(hash) ? (uint8_t)hash.bytes[0] : head_of(hash.bytes)->count;
}

size_t hash_size(struct slice hash) {
    if (!hash_is_packed(hash)) return head_of(hash.bytes)->size;
    return hash.length - 1 + hash_count(hash) * LINK_BYTES;
}

/* Where the field's pair starts, or 0. Fields that are alike mostly differ at the end. */
static inline size_t find_packed(struct slice hash, struct slice field, struct pair *pair) {
    size_t last = field.length - 1;
    for (const char *at = hash.bytes + 1, *end; at < hash.bytes + hash.length; at = end) {
        end = pair_read(at, pair);
        if (pair->field.length != field.length) continue;
        if (field.length == 0 ||
            (pair->field.bytes[last] == field.bytes[last] && slice_equals(pair->field, field)))
            return (size_t)(at - hash.bytes);
    }
    return 0;
}

bool hash_find(struct slice hash, struct slice field, struct slice *value) {
    struct pair pair;
    bool is_found = hash_is_packed(hash) ? find_packed(hash, field, &pair) != 0
                                         : fields_find(hash, field, &pair);
    if (is_found) *value = pair.value;
    return is_found;
}

bool hash_next(struct slice hash, size_t *place, struct pair *pair) {
    if (!hash_is_packed(hash)) return fields_next(hash, place, pair);
    struct slice rest = slice_after(hash, MAX(*place, 1));
    if (!pairs_take(&rest, pair)) return false;
    *place = hash.length - rest.length;
    return true;
}

uint64_t hash_scan(struct slice hash, uint64_t cursor, pair_visitor *visit, void *context) {
    if (!hash_is_packed(hash)) return fields_scan(hash, cursor, visit, context);
    struct pair pair;
    for (size_t place = 0; hash_next(hash, &place, &pair);) visit(context, pair);
    return 0;
}

bool hash_is_sound(struct slice bytes) {
    if (bytes.length < 2) return false;
    if (!hash_is_packed(bytes)) return fields_are_sound(bytes);
    size_t count = 0;
    struct slice rest = slice_after(bytes, 1);
    for (struct pair pair; count < MAX_PACKED_PAIRS && pairs_take_checked(&rest, &pair);) count++;
    return rest.length == 0 && count == hash_count(bytes) && bytes.length <= MAX_PACKED_BYTES;
}

static bool can_be_packed(size_t count, size_t length) {
    return count <= MAX_PACKED_PAIRS && length <= MAX_PACKED_BYTES;
}

struct hash_forecast hash_forecast(struct slice hash, struct slice pairs) {
    size_t new_fields = 0, growth = 0, rewritten = 0;
    for (struct pair pair; pairs_take(&pairs, &pair);) {
        struct pair old = {.field = pair.field};
        bool is_new = !hash_find(hash, pair.field, &old.value);
        if (!is_new && old.value.length == pair.value.length) continue;
        size_t bytes = pair_bytes(pair);
        new_fields += is_new;
        growth += is_new ? bytes : bytes - MIN(pair_bytes(old), bytes);
        rewritten += LINK_BYTES + bytes;
    }
    size_t count = hash_count(hash) + new_fields;
    struct hash_forecast forecast = {.new_fields = new_fields,
                                     .size = hash_size(hash) + growth + new_fields * LINK_BYTES,
                                     .length = hash.length + growth,
                                     .is_packed = hash_is_packed(hash) &&
                                                  can_be_packed(count, hash.length + growth)};
    if (!forecast.is_packed)
        forecast.length = MIN(fields_length_with(hash, count) + rewritten, MAX_VALUE_BYTES);
    return forecast;
}

/* Makes the `old_bytes` at `offset` into `new_bytes`, for the caller to fill. */
static void splice(struct editor *hash, size_t offset, size_t old_bytes, size_t new_bytes) {
    size_t tail_bytes = hash->length - offset - old_bytes, length = offset + new_bytes + tail_bytes;
    if (new_bytes > old_bytes) editor_resize(hash, length);
    memmove(hash->bytes + offset + new_bytes, hash->bytes + offset + old_bytes, tail_bytes);
    editor_resize(hash, length);
}

/* False, with nothing changed, if the hash would be too large to stay packed. */
static bool set_packed(struct editor *hash, struct pair pair) {
    struct pair old;
    size_t offset = find_packed(editor_slice(hash), pair.field, &old);
    if (offset && pair_overwrite(old, pair.value)) return true;

    size_t count = hash_count(editor_slice(hash)) + (offset == 0);
    size_t old_bytes = offset ? pair_bytes(old) : 0, new_bytes = pair_bytes(pair);
    if (!can_be_packed(count, hash->length - old_bytes + new_bytes)) return false;
    if (offset == 0) offset = hash->length;
    splice(hash, offset, old_bytes, new_bytes);
    pair_write(hash->bytes + offset, pair);
    hash->bytes[0] = (char)count;
    return true;
}

static void unpack(struct editor *hash) {
    char copy[MAX_PACKED_BYTES];
    struct slice pairs = {memcpy(copy, hash->bytes + 1, hash->length - 1), hash->length - 1};
    fields_start(hash);
    for (struct pair pair; pairs_take(&pairs, &pair);) fields_set(hash, pair);
}

static bool set_pair(struct editor *hash, struct pair pair) {
    if (hash_is_packed(editor_slice(hash))) {
        if (set_packed(hash, pair)) return true;
        unpack(hash);
    }
    return fields_set(hash, pair);
}

void hash_set(struct editor *hash, struct slice pairs) {
    for (struct pair pair; pairs_take(&pairs, &pair);) set_pair(hash, pair);
}

static void delete_packed(struct editor *hash, struct slice field) {
    struct pair old;
    size_t offset = find_packed(editor_slice(hash), field, &old);
    if (offset == 0) return;
    hash->bytes[0] = (char)(hash_count(editor_slice(hash)) - 1);
    splice(hash, offset, pair_bytes(old), 0);
}

void hash_delete(struct editor *hash, struct slice pairs) {
    for (struct pair pair; hash_count(editor_slice(hash)) > 1 && pairs_take(&pairs, &pair);)
        if (hash_is_packed(editor_slice(hash)))
            delete_packed(hash, pair.field);
        else
            fields_delete(hash, pair.field);
}

bool hash_build(struct buffer *hash, struct slice pairs, uint64_t seed) {
    struct editor editor = {.hash_seed = seed, .buffer = hash};
    editor_resize(&editor, 1);
    editor.bytes[0] = 0;
    for (struct pair pair; pairs_take(&pairs, &pair);)
        if (!set_pair(&editor, pair)) return false;
    return true;
}
