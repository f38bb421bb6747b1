/* Bytes that are changed where they lie: an entry's value, or a buffer. */
#pragma once

#include "proto/base/buffer.h"
#include "server/store/cache.h"

struct editor {
    char *bytes;
    size_t length;
    uint64_t hash_seed;
    struct buffer *buffer; /* or NULL, and then these: */
    struct cache *cache;
    struct entry *entry;
};

/* Keeps the bytes that fit both lengths, and may move them. The caller fills any new ones. Growing
 * by many small steps takes linear time in all. */
void editor_resize(struct editor *editor, size_t length);

static inline struct slice editor_slice(const struct editor *editor) {
    return (struct slice){editor->bytes, editor->length};
}
