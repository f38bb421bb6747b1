/* The table of a large hash, for hash.c. It is a head and then records, which name each other by
 * their offsets. A record is a link and a pair, and the link says which of three kinds it is:
 *
 *     a field    the next record of its bucket, or 0
 *     a segment  SEGMENT_LINK: its value holds buckets, each a link to its first record
 *     dead       DEAD_LINK
 *
 * Buckets split and merge one at a time (linear hashing). New records go at the end. Once a quarter
 * is dead, writes sweep a gap from the front to the end, a little each, and there cut it off. So a
 * write costs about its own bytes, and nothing is ever rebuilt. */
#pragma once

#include "server/store/editor.h"
#include "server/store/hash.h"

enum {
    TABLE_TAG = 0xff, /* in place of a packed hash's count */
    LINK_BYTES = sizeof(uint32_t),
    DEAD_LINK = 1,
    SEGMENT_LINK = 2,
    MIN_BUCKETS = 16, /* the first segment's; each later one doubles the number */
    SEGMENTS = 18,
    MAX_BUCKETS = MIN_BUCKETS << (SEGMENTS - 1),
};

/* Saved files hold this. */
struct __attribute__((packed, may_alias)) fields_head {
    uint8_t tag;
    uint64_t seed;
    uint32_t count, size, bucket_count;
    uint32_t dead_bytes;         /* with the gap */
    uint32_t gap_start, gap_end; /* both 0 between sweeps */
    uint32_t segments[SEGMENTS]; /* where their buckets start, or 0 */
};

static inline struct fields_head *head_of(const char *table) {
    return (struct fields_head *)table;
}

static inline uint32_t link_at(const char *table, size_t offset) {
    uint32_t link;
    memcpy(&link, table + offset, sizeof link);
    return link;
}

/* Returns the offset at which the record ends. */
static inline size_t record_read(const char *table, size_t record, struct pair *pair) {
    return (size_t)(pair_read(table + record + LINK_BYTES, pair) - table);
}

static inline size_t past_gap(const char *table, size_t offset) {
    return offset == head_of(table)->gap_start ? head_of(table)->gap_end : offset;
}

static inline size_t first_bucket_of(size_t segment) {
    return segment ? (size_t)MIN_BUCKETS << (segment - 1) : 0;
}

static inline size_t segment_of(size_t bucket) {
    return bucket < MIN_BUCKETS ? 0 : 64 - (size_t)__builtin_clzl(bucket / MIN_BUCKETS);
}

static inline size_t segment_bytes(size_t segment) {
    return MAX(first_bucket_of(segment), MIN_BUCKETS) * LINK_BYTES;
}

/* The offset of the bucket's link. */
static inline size_t bucket_place(const char *table, size_t bucket) {
    size_t segment = segment_of(bucket);
    return head_of(table)->segments[segment] + (bucket - first_bucket_of(segment)) * LINK_BYTES;
}

/* fields.c reads. */
size_t fields_bucket(const char *table, struct slice field);
/* The offset of the link to the field's record, or of the 0 that ends its bucket. */
size_t fields_locate(const char *table, struct slice field, struct pair *pair);
bool fields_find(struct slice table, struct slice field, struct pair *pair);
bool fields_next(struct slice table, size_t *place, struct pair *pair);
uint64_t fields_scan(struct slice table, uint64_t cursor, pair_visitor *visit, void *context);

/* fields_edit.c writes. Starting replaces the bytes with an empty table. */
void fields_start(struct editor *table);
/* False, with nothing changed, if that would pass MAX_HASH_BYTES. */
bool fields_set(struct editor *table, struct pair pair);
void fields_delete(struct editor *table, struct slice field);
/* The length of a hash, packed or not, as a table with buckets for `count` fields. */
size_t fields_length_with(struct slice hash, size_t count);

/* fields_check.c */
bool fields_are_sound(struct slice table);
