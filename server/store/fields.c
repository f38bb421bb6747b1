#include "server/store/fields.h"

#include "server/store/entry.h"

enum { PICKED_DEPTH = 8 }; /* very few buckets hold more */

static uint32_t hash_field(const char *table, struct slice field) {
    return (uint32_t)hash_key(field, head_of(table)->seed);
}

/* The bits of a hash that choose among the buckets that have split. */
static uint32_t wide_mask(const char *table) {
    return UINT32_MAX >> __builtin_clz(head_of(table)->bucket_count - 1);
}

static uint32_t bucket_for(const char *table, uint32_t hash) {
    uint32_t mask = wide_mask(table);
    return hash & ((hash & mask) < head_of(table)->bucket_count ? mask : mask / 2);
}

size_t fields_bucket(const char *table, struct slice field) {
    return bucket_for(table, hash_field(table, field));
}

size_t fields_locate(const char *table, struct slice field, struct pair *pair) {
    size_t place = bucket_place(table, fields_bucket(table, field));
    for (size_t record; (record = link_at(table, place)); place = record) {
        record_read(table, record, pair);
        if (slice_equals(pair->field, field)) break;
    }
    return place;
}

bool fields_find(struct slice table, struct slice field, struct pair *pair) {
    return link_at(table.bytes, fields_locate(table.bytes, field, pair)) != 0;
}

bool fields_next(struct slice table, size_t *place, struct pair *pair) {
    size_t record = MAX(*place, sizeof(struct fields_head));
    for (; (record = past_gap(table.bytes, record)) < table.length; record = *place) {
        *place = record_read(table.bytes, record, pair);
        uint32_t link = link_at(table.bytes, record);
        if (link != DEAD_LINK && link != SEGMENT_LINK) return true;
    }
    return false;
}

static uint32_t reverse_bits(uint32_t bits) {
    bits = (bits & 0x55555555) << 1 | (bits >> 1 & 0x55555555);
    bits = (bits & 0x33333333) << 2 | (bits >> 2 & 0x33333333);
    bits = (bits & 0x0f0f0f0f) << 4 | (bits >> 4 & 0x0f0f0f0f);
    return __builtin_bswap32(bits);
}

/* A cursor is a hash with its bits reversed. In that order each bucket holds one range, at every
 * size of the table. */
uint64_t fields_scan(struct slice table, uint64_t cursor, pair_visitor *visit, void *context) {
    if (cursor > UINT32_MAX) return 0;
    uint32_t bucket = bucket_for(table.bytes, reverse_bits((uint32_t)cursor));
    uint32_t mask = wide_mask(table.bytes);
    bool has_split = (bucket | (mask / 2 + 1)) < head_of(table.bytes)->bucket_count;
    uint32_t within = ~reverse_bits(has_split ? mask : mask / 2);

    struct pair pair;
    for (size_t at = bucket_place(table.bytes, bucket); (at = link_at(table.bytes, at));) {
        record_read(table.bytes, at, &pair);
        if ((cursor & within) == 0 || reverse_bits(hash_field(table.bytes, pair.field)) >= cursor)
            visit(context, pair);
    }
    return (uint32_t)((cursor | within) + 1);
}

bool hash_pick(struct slice hash, uint64_t random, struct pair *pair) {
    size_t first = bucket_place(hash.bytes, (random >> 32) % head_of(hash.bytes)->bucket_count);
    size_t depth = 0;
    for (size_t at = first; (at = link_at(hash.bytes, at));) depth++;
    size_t picked = (uint32_t)random % MAX(depth, PICKED_DEPTH);
    if (picked >= depth) return false;

    size_t record = link_at(hash.bytes, first);
    while (picked--) record = link_at(hash.bytes, record);
    record_read(hash.bytes, record, pair);
    return true;
}
