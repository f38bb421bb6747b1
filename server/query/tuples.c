#include "server/query/tuples.h"

static size_t text_bytes(const struct value *values, size_t count) {
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        if (kind_is_text(values[i].kind)) bytes += values[i].text.length;
    return bytes;
}

static void copy_tuple(struct value *copy, char *texts, const struct value *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        copy[i] = values[i];
        if (!kind_is_text(values[i].kind)) continue;
        if (values[i].text.length) memcpy(texts, values[i].text.bytes, values[i].text.length);
        copy[i].text.bytes = texts;
        texts += values[i].text.length;
    }
}

bool tuple_keep(struct kept_tuple *kept, const struct value *values, size_t count,
                struct progress *progress) {
    size_t bytes = count * sizeof *values + text_bytes(values, count);
    progress->work += bytes / COMPARED_BYTES_PER_WORK;
    if (bytes > kept->capacity_bytes) {
        /* What is outgrown is never freed, so it must not be outgrown often. */
        size_t capacity_bytes = MAX(bytes, 2 * kept->capacity_bytes);
        struct value *room = progress_allocate(progress, capacity_bytes);
        if (!room) return false;
        *kept = (struct kept_tuple){room, capacity_bytes};
    }
    copy_tuple(kept->values, (char *)(kept->values + count), values, count);
    return true;
}

static bool are_equal(const struct value *a, const struct value *b, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (value_compare(&a[i], &b[i]) != 0) return false;
    return true;
}

struct member *tuple_set_enter(struct tuple_set *set, const struct value *values, size_t count,
                               size_t extra_bytes, struct progress *progress) {
    uint64_t hash = (uintptr_t)set; /* so that no data is bad for every query */
    for (size_t i = 0; i < count; i++) hash = value_hash(&values[i], hash);
    size_t texts = text_bytes(values, count), depth = 0;

    struct member **link = &set->root;
    for (uint64_t rest = hash; *link; rest >>= BRANCH_BITS, depth++) {
        if ((*link)->hash == hash && are_equal((*link)->values, values, count)) break;
        link = &(*link)->branches[rest % (1 << BRANCH_BITS)];
    }
    progress->work += depth / 2 + texts / COMPARED_BYTES_PER_WORK;
    if (*link) return *link;

    size_t fixed_bytes = sizeof(struct member) + count * sizeof *values + extra_bytes;
    struct member *member = progress_allocate(progress, fixed_bytes + texts);
    if (!member) return NULL;
    member->hash = hash;
    member->older = set->newest;
    copy_tuple(member->values, (char *)member + fixed_bytes, values, count);
    return *link = set->newest = member;
}

bool tuple_set_add(struct tuple_set *set, const struct value *values, size_t count,
                   struct progress *progress) {
    const struct member *newest = set->newest;
    tuple_set_enter(set, values, count, 0, progress);
    return set->newest != newest;
}
