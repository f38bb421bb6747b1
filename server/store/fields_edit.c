#include "proto/base/bounds.h"
#include "server/store/fields.h"

enum {
    DEAD_SHARE = 4,     /* a sweep starts when one byte in so many is dead */
    SWEEP_PER_BYTE = 8, /* of the record that a write adds or removes */
    SPARSE_SHARE = 4,   /* buckets merge when they are so many to a field */
};

_Static_assert(MAX_HASH_BYTES + MAX_BUCKETS * LINK_BYTES + 4 * MIB < MAX_VALUE_BYTES,
               "the fullest table has room to spare, so that it is seldom swept whole");

static void set_link(char *table, size_t offset, size_t link) {
    memcpy(table + offset, &(uint32_t){(uint32_t)link}, LINK_BYTES);
}

static size_t record_bytes(struct pair pair) {
    return LINK_BYTES + pair_bytes(pair);
}

static struct pair segment_pair(size_t segment) {
    return (struct pair){.value.length = segment_bytes(segment)};
}

/* Dead records. */

static void bury(char *table, size_t record, size_t bytes) {
    set_link(table, record, DEAD_LINK);
    head_of(table)->dead_bytes += (uint32_t)bytes;
}

/* Mends what leads to a record that is about to move back. */
static void redirect(char *table, size_t record, struct pair pair, size_t distance) {
    if (link_at(table, record) == SEGMENT_LINK) {
        struct fields_head *head = head_of(table);
        for (size_t i = 0; i < SEGMENTS; i++)
            if (table + head->segments[i] == pair.value.bytes)
                head->segments[i] -= (uint32_t)distance;
        return;
    }
    size_t place = bucket_place(table, fields_bucket(table, pair.field));
    while (link_at(table, place) != record) place = link_at(table, place);
    set_link(table, place, record - distance);
}

/* Takes the gap past one record, and returns the work in bytes. */
static size_t sweep_record(char *table) {
    struct fields_head *head = head_of(table);
    struct pair pair;
    size_t record = head->gap_end, distance = record - head->gap_start;
    head->gap_end = (uint32_t)record_read(table, record, &pair);
    if (link_at(table, record) == DEAD_LINK) return LINK_BYTES;

    size_t bytes = head->gap_end - record;
    if (distance > 0) {
        redirect(table, record, pair, distance);
        memmove(table + head->gap_start, table + record, bytes);
    }
    head->gap_start += (uint32_t)bytes;
    return bytes;
}

/* Starts a sweep or goes on with it, for about `budget` bytes or to its end. */
static void sweep(struct editor *table, size_t budget) {
    struct fields_head *head = head_of(table->bytes);
    if (head->gap_start == 0) head->gap_start = head->gap_end = sizeof *head;
    for (size_t work = 0; head->gap_end < table->length; work += sweep_record(table->bytes))
        if (work >= budget) return;

    size_t length = head->gap_start;
    head->dead_bytes -= head->gap_end - head->gap_start;
    head->gap_start = head->gap_end = 0;
    editor_resize(table, length);
}

static void sweep_for(struct editor *table, size_t changed_bytes) {
    const struct fields_head *head = head_of(table->bytes);
    if (head->gap_start || head->dead_bytes > table->length / DEAD_SHARE)
        sweep(table, SWEEP_PER_BYTE * changed_bytes);
}

/* Returns the offset of room for a record. It may move the others. */
static size_t extend(struct editor *table, size_t bytes) {
    while (table->length + bytes > MAX_VALUE_BYTES) sweep(table, SIZE_MAX);
    size_t record = table->length;
    editor_resize(table, record + bytes);
    return record;
}

/* Buckets. */

static void add_segment(struct editor *table, size_t segment) {
    struct pair pair = segment_pair(segment);
    size_t record = extend(table, record_bytes(pair));
    set_link(table->bytes, record, SEGMENT_LINK);
    char *buckets = pair_write_lengths(table->bytes + record + LINK_BYTES, pair);
    memset(buckets, 0, pair.value.length);
    head_of(table->bytes)->segments[segment] = (uint32_t)(buckets - table->bytes);
}

static void drop_segment(char *table, size_t segment) {
    struct fields_head *head = head_of(table);
    size_t bytes = record_bytes(segment_pair(segment));
    bury(table, head->segments[segment] + segment_bytes(segment) - bytes, bytes);
    head->segments[segment] = 0;
}

static void enter(char *table, size_t record, struct slice field) {
    size_t place = bucket_place(table, fields_bucket(table, field));
    set_link(table, record, link_at(table, place));
    set_link(table, place, record);
}

/* Enters a bucket's records anew, after the number of buckets has changed. */
static void deal_out(char *table, size_t bucket) {
    size_t place = bucket_place(table, bucket), record = link_at(table, place);
    set_link(table, place, 0);
    while (record) {
        size_t next = link_at(table, record);
        struct pair pair;
        record_read(table, record, &pair);
        enter(table, record, pair.field);
        record = next;
    }
}

static void split(struct editor *table) {
    size_t added = head_of(table->bytes)->bucket_count, segment = segment_of(added);
    if (added == first_bucket_of(segment)) add_segment(table, segment);
    head_of(table->bytes)->bucket_count++;
    deal_out(table->bytes, added - first_bucket_of(segment));
}

static void merge(char *table) {
    size_t removed = --head_of(table)->bucket_count, segment = segment_of(removed);
    deal_out(table, removed);
    if (removed == first_bucket_of(segment)) drop_segment(table, segment);
}

/* Fields. */

void fields_start(struct editor *table) {
    editor_resize(table, sizeof(struct fields_head));
    *head_of(table->bytes) = (struct fields_head){
        .tag = TABLE_TAG, .seed = table->hash_seed, .bucket_count = MIN_BUCKETS};
    add_segment(table, 0);
}

/* `place` holds the link to the record. */
static void remove_record(char *table, size_t place, size_t bytes) {
    size_t record = link_at(table, place);
    set_link(table, place, link_at(table, record));
    bury(table, record, bytes);
    head_of(table)->count--;
    head_of(table)->size -= (uint32_t)bytes;
}

bool fields_set(struct editor *table, struct pair pair) {
    struct pair old;
    size_t place = fields_locate(table->bytes, pair.field, &old);
    bool is_present = link_at(table->bytes, place) != 0;
    if (is_present && pair_overwrite(old, pair.value)) return true;

    size_t old_bytes = is_present ? record_bytes(old) : 0, bytes = record_bytes(pair);
    if (head_of(table->bytes)->size - old_bytes + bytes > MAX_HASH_BYTES) return false;
    if (is_present) remove_record(table->bytes, place, old_bytes);
    sweep_for(table, MAX(old_bytes, bytes));

    size_t record = extend(table, bytes);
    pair_write(table->bytes + record + LINK_BYTES, pair);
    enter(table->bytes, record, pair.field);
    struct fields_head *head = head_of(table->bytes);
    head->size += (uint32_t)bytes;
    if (++head->count > head->bucket_count && head->bucket_count < MAX_BUCKETS) split(table);
    return true;
}

void fields_delete(struct editor *table, struct slice field) {
    struct pair old;
    size_t place = fields_locate(table->bytes, field, &old);
    if (link_at(table->bytes, place) == 0) return;
    size_t bytes = record_bytes(old);
    remove_record(table->bytes, place, bytes);
    const struct fields_head *head = head_of(table->bytes);
    while (head->bucket_count > MAX(MIN_BUCKETS, SPARSE_SHARE * head->count)) merge(table->bytes);
    sweep_for(table, bytes);
}

size_t fields_length_with(struct slice hash, size_t count) {
    bool is_packed = hash_is_packed(hash);
    size_t length = is_packed ? sizeof(struct fields_head) + hash_size(hash) : hash.length;
    size_t segment = is_packed ? 0 : segment_of(head_of(hash.bytes)->bucket_count - 1) + 1;
    for (; segment < SEGMENTS && first_bucket_of(segment) < count; segment++)
        length += record_bytes(segment_pair(segment));
    return length;
}
