#include "server/store/entry.h"

#include "server/store/filling.h"

/* Buckets, their overflow and the expiry bounds come to between 9 and 12 bytes an entry. A flat
 * charge makes a put's cost known beforehand, and the same on every node. */
enum { TABLE_SHARE_BYTES = 10 };

struct lengths {
    uint32_t key, value;
};

static bool are_long(struct lengths lengths) {
    return lengths.key >= LONG_KEY || lengths.value > MAX_SHORT_VALUE;
}

static bool needs_blob(size_t length) {
    return UNLIKELY(length >= MIN_BLOB_BYTES);
}

/* A field is a key or a value as the slot holds it. */
static size_t field_bytes(size_t length) {
    return needs_blob(length) ? sizeof(struct blob *) : length;
}

static struct blob *field_blob(const char *field) {
    struct blob *blob;
    memcpy(&blob, field, sizeof(struct blob *));
    return blob;
}

static char *field_text(char *field, size_t length) {
    return needs_blob(length) ? field_blob(field)->bytes : field;
}

/* `text` is how the field begins. */
static void write_field(struct blobs *blobs, char *field, size_t length, struct slice text) {
    if (needs_blob(length)) {
        struct blob *blob = blobs_allocate(blobs, length);
        memcpy(field, &blob, sizeof(struct blob *));
    }
    fill(field_text(field, length), text);
}

/* The body is all that follows the expiry time. */
static char *body_of(const struct entry *entry) {
    return (char *)(entry + 1) + entry->has_expiry * sizeof(uint64_t);
}

static size_t body_bytes(struct lengths lengths) {
    return (are_long(lengths) ? sizeof lengths : 0) + field_bytes(lengths.key) +
           field_bytes(lengths.value);
}

static struct size_class size_class_of(struct lengths lengths, bool has_expiry) {
    return size_class_for(sizeof(struct entry) + has_expiry * sizeof(uint64_t) +
                          body_bytes(lengths));
}

struct fields {
    struct lengths lengths;
    char *key, *value;
};

static inline struct fields fields_of(const struct entry *entry) {
    struct lengths lengths = {entry->short_key_length, entry->short_value_length};
    char *key = body_of(entry);
    if (LIKELY(lengths.key != LONG_KEY)) return (struct fields){lengths, key, key + lengths.key};
    memcpy(&lengths, key, sizeof lengths);
    key += sizeof lengths;
    return (struct fields){lengths, key, key + field_bytes(lengths.key)};
}

struct slice entry_key(const struct entry *entry) {
    struct fields fields = fields_of(entry);
    return (struct slice){field_text(fields.key, fields.lengths.key), fields.lengths.key};
}

struct slice entry_value(const struct entry *entry) {
    struct fields fields = fields_of(entry);
    return (struct slice){field_text(fields.value, fields.lengths.value), fields.lengths.value};
}

bool entry_is_hash(const struct entry *entry) {
    return entry->is_hash;
}

void entry_note_json(const struct entry *entry) {
    ((struct entry *)entry)->is_known_json = true;
}

bool entry_is_known_json(const struct entry *entry) {
    return entry->is_known_json;
}

uint64_t entry_expires_wall_ms(const struct entry *entry) {
    uint64_t expires_wall_ms = EXPIRES_NEVER;
    if (entry->has_expiry) memcpy(&expires_wall_ms, entry + 1, sizeof expires_wall_ms);
    return expires_wall_ms;
}

uint64_t entry_hash(const struct entry *entry, uint64_t seed) {
    struct fields fields = fields_of(entry);
    if (needs_blob(fields.lengths.key)) return field_blob(fields.key)->key_hash;
    return hash_key((struct slice){fields.key, fields.lengths.key}, seed);
}

bool entry_has_key(const struct entry *entry, struct slice key) {
    return slice_equals(entry_key(entry), key);
}

static uint64_t cost_of(struct lengths lengths, bool has_expiry) {
    uint64_t cost = size_class_of(lengths, has_expiry).slot_bytes + TABLE_SHARE_BYTES;
    if (needs_blob(lengths.key)) cost += blob_capacity_for(lengths.key);
    if (needs_blob(lengths.value)) cost += blob_capacity_for(lengths.value);
    return cost;
}

uint64_t entry_cost(const struct entry *entry) {
    return cost_of(fields_of(entry).lengths, entry->has_expiry);
}

uint64_t entry_cost_of(size_t key_length, size_t value_length, uint64_t expires_wall_ms) {
    return cost_of((struct lengths){(uint32_t)key_length, (uint32_t)value_length},
                   expires_wall_ms != EXPIRES_NEVER);
}

bool entry_overwrite_expiry(struct entry *entry, uint64_t expires_wall_ms) {
    if (entry->has_expiry != (expires_wall_ms != EXPIRES_NEVER)) return false;
    if (entry->has_expiry) memcpy(entry + 1, &expires_wall_ms, sizeof expires_wall_ms);
    return true;
}

bool entry_overwrite(struct entry *entry, struct slice value, uint64_t expires_wall_ms) {
    struct fields fields = fields_of(entry);
    if (fields.lengths.value != value.length) return false;
    if (!entry_overwrite_expiry(entry, expires_wall_ms)) return false;
    entry->is_known_json = false;
    fill(field_text(fields.value, value.length), value);
    return true;
}

static void set_value_blob(struct entry *entry, struct blob *blob, uint32_t length) {
    struct fields fields = fields_of(entry);
    fields.lengths.value = length;
    memcpy(body_of(entry), &fields.lengths, sizeof fields.lengths);
    memcpy(fields.value, &blob, sizeof(struct blob *));
    entry->short_value_length = length & MAX_SHORT_VALUE;
    entry->is_known_json = false;
}

void entry_swap_values(struct entry *a, struct entry *b) {
    struct fields of_a = fields_of(a), of_b = fields_of(b);
    struct blob *blob_of_a = field_blob(of_a.value);
    set_value_blob(a, field_blob(of_b.value), of_b.lengths.value);
    set_value_blob(b, blob_of_a, of_a.lengths.value);
}

/* Writes all but the body. */
static uint32_t allocate(struct slabs *slabs, struct entry header, struct lengths lengths,
                         uint64_t expires_wall_ms) {
    header.has_expiry = expires_wall_ms != EXPIRES_NEVER;
    uint32_t handle = slabs_allocate(slabs, size_class_of(lengths, header.has_expiry));
    struct entry *entry = entry_at(slabs, handle);
    *entry = header;
    entry_overwrite_expiry(entry, expires_wall_ms);
    return handle;
}

static inline uint32_t create(struct slabs *slabs, struct blobs *blobs, struct cache_key key,
                              struct slice value, size_t value_length, uint64_t expires_wall_ms) {
    struct lengths lengths = {(uint32_t)key.text.length, (uint32_t)value_length};
    struct entry header = {.short_key_length =
                               are_long(lengths) ? LONG_KEY : lengths.key & LONG_KEY,
                           .short_value_length = lengths.value & MAX_SHORT_VALUE};
    uint32_t handle = allocate(slabs, header, lengths, expires_wall_ms);
    struct entry *entry = entry_at(slabs, handle);
    if (are_long(lengths)) memcpy(body_of(entry), &lengths, sizeof lengths);

    struct fields fields = fields_of(entry);
    write_field(blobs, fields.key, lengths.key, key.text);
    write_field(blobs, fields.value, lengths.value, value);
    if (needs_blob(lengths.key)) field_blob(fields.key)->key_hash = key.hash;
    return handle;
}

uint32_t entry_create(struct slabs *slabs, struct blobs *blobs, struct cache_key key,
                      struct slice value, uint64_t expires_wall_ms) {
    return create(slabs, blobs, key, value, value.length, expires_wall_ms);
}

bool entry_can_resize(const struct entry *entry, size_t length) {
    struct lengths old = fields_of(entry).lengths, new = {old.key, (uint32_t)length};
    return are_long(old) == are_long(new) && needs_blob(old.value) == needs_blob(new.value) &&
           size_class_of(old, entry->has_expiry).index ==
               size_class_of(new, entry->has_expiry).index;
}

void entry_resize(struct blobs *blobs, struct entry *entry, size_t length) {
    struct fields fields = fields_of(entry);
    if (needs_blob(length)) {
        struct blob *blob =
            blobs_resize(blobs, field_blob(fields.value), fields.lengths.value, length);
        memcpy(fields.value, &blob, sizeof(struct blob *));
    }
    fields.lengths.value = (uint32_t)length;
    entry->short_value_length = length & MAX_SHORT_VALUE;
    if (are_long(fields.lengths)) memcpy(body_of(entry), &fields.lengths, sizeof fields.lengths);
}

uint32_t entry_copy_resized(struct slabs *slabs, struct blobs *blobs, const struct entry *entry,
                            uint64_t key_hash, size_t length) {
    struct slice kept = entry_value(entry);
    kept.length = MIN(kept.length, length);
    return create(slabs, blobs, (struct cache_key){entry_key(entry), key_hash}, kept, length,
                  entry_expires_wall_ms(entry));
}

uint32_t entry_copy_with_expiry(struct slabs *slabs, const struct entry *entry,
                                uint64_t expires_wall_ms) {
    struct lengths lengths = fields_of(entry).lengths;
    uint32_t handle = allocate(slabs, *entry, lengths, expires_wall_ms);
    fill(body_of(entry_at(slabs, handle)), (struct slice){body_of(entry), body_bytes(lengths)});
    return handle;
}

void entry_destroy(struct slabs *slabs, struct blobs *blobs, uint32_t handle) {
    struct fields fields = fields_of(entry_at(slabs, handle));
    if (needs_blob(fields.lengths.key)) blobs_free(blobs, field_blob(fields.key));
    if (needs_blob(fields.lengths.value)) blobs_free(blobs, field_blob(fields.value));
    slabs_free(slabs, handle);
}
