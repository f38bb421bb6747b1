/* Checks a table that came from a file or a peer: its records tile it, its head adds them up, and
 * its buckets lead to each field once. */
#include <stdlib.h>

#include "server/store/fields.h"

struct audit {
    struct slice table;
    uint8_t *unreached; /* a bit for each offset at which a field's record starts */
    size_t count, size, dead_bytes, segment_count;
};

static bool is_listed_segment(const struct audit *audit, struct pair pair) {
    const struct fields_head *head = head_of(audit->table.bytes);
    size_t offset = (size_t)(pair.value.bytes - audit->table.bytes);
    for (size_t i = 0; i <= segment_of(head->bucket_count - 1); i++)
        if (head->segments[i] == offset)
            return pair.field.length == 0 && pair.value.length == segment_bytes(i);
    return false;
}

static bool records_tile(struct audit *audit, size_t record, size_t end) {
    while (record + LINK_BYTES < end) {
        struct slice rest = {audit->table.bytes + record + LINK_BYTES, end - record - LINK_BYTES};
        struct pair pair;
        if (!pairs_take_checked(&rest, &pair)) return false;
        size_t bytes = end - rest.length - record;
        uint32_t link = link_at(audit->table.bytes, record);
        if (link == DEAD_LINK) {
            audit->dead_bytes += bytes;
        } else if (link == SEGMENT_LINK) {
            if (!is_listed_segment(audit, pair)) return false;
            audit->segment_count++;
        } else {
            audit->unreached[record / 8] |= (uint8_t)(1 << record % 8);
            audit->count++;
            audit->size += bytes;
        }
        record += bytes;
    }
    return record == end;
}

static bool head_is_true(struct audit *audit) {
    const struct fields_head *head = head_of(audit->table.bytes);
    size_t gap_start = head->gap_start, gap_end = head->gap_end;
    if (gap_start == 0 && gap_end == 0) gap_start = gap_end = audit->table.length;
    return head->bucket_count >= MIN_BUCKETS && head->bucket_count <= MAX_BUCKETS &&
           gap_start <= gap_end && gap_end <= audit->table.length &&
           records_tile(audit, sizeof *head, gap_start) &&
           records_tile(audit, gap_end, audit->table.length) && audit->count > 0 &&
           head->count == audit->count && head->size == audit->size &&
           audit->size <= MAX_HASH_BYTES &&
           head->dead_bytes == audit->dead_bytes + gap_end - gap_start &&
           audit->segment_count == segment_of(head->bucket_count - 1) + 1;
}

static bool reach(struct audit *audit, size_t record, size_t bucket) {
    uint8_t bit = (uint8_t)(1 << record % 8);
    if (record >= audit->table.length || !(audit->unreached[record / 8] & bit)) return false;
    audit->unreached[record / 8] ^= bit;
    audit->count--;
    struct pair pair;
    record_read(audit->table.bytes, record, &pair);
    return fields_bucket(audit->table.bytes, pair.field) == bucket;
}

/* Those that are not in use yet must be empty, as a split takes them to be. */
static bool buckets_are_true(struct audit *audit) {
    const char *table = audit->table.bytes;
    for (size_t bucket = 0; bucket < first_bucket_of(audit->segment_count); bucket++)
        for (size_t at = bucket_place(table, bucket); (at = link_at(table, at));)
            if (!reach(audit, at, bucket)) return false;
    return audit->count == 0;
}

bool fields_are_sound(struct slice table) {
    if (table.length < sizeof(struct fields_head)) return false;
    struct audit audit = {table, .unreached = must_allocate_zeroed(table.length / 8 + 1, 1)};
    bool is_sound = head_is_true(&audit) && buckets_are_true(&audit);
    free(audit.unreached);
    return is_sound;
}
