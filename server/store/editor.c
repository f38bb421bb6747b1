#include "server/store/editor.h"

#include "server/store/hash.h"
#include "server/store/pool.h"

void editor_resize(struct editor *editor, size_t length) {
    if (editor->buffer) {
        if (length > editor->length) buffer_reserve(editor->buffer, length - editor->length);
        editor->buffer->length = length;
        editor->bytes = editor->buffer->bytes;
    } else if (length != editor->length) {
        editor->entry = cache_resize_value(editor->cache, editor->entry, length);
        editor->bytes = (char *)entry_value(editor->entry).bytes;
    }
    editor->length = length;
}

static void set_range(struct editor *string, const struct edit *edit) {
    size_t former_length = string->length;
    editor_resize(string, edit->length);
    if (edit->length > former_length)
        memset(string->bytes + former_length, 0, edit->length - former_length);
    if (edit->bytes.length)
        memcpy(string->bytes + edit->offset, edit->bytes.bytes, edit->bytes.length);
}

void cache_edit(struct cache *cache, struct entry *entry, const struct edit *edit) {
    if (entry->is_hash == (edit->kind == EDIT_RANGE)) return;
    cache_touch(cache, entry);
    entry->is_known_json = false;
    struct slice value = entry_value(entry);
    struct editor editor = {(char *)value.bytes, value.length, cache->table.seed, .cache = cache,
                            .entry = entry};
    if (edit->kind == EDIT_SET_FIELDS)
        hash_set(&editor, edit->bytes);
    else if (edit->kind == EDIT_DELETE_FIELDS)
        hash_delete(&editor, edit->bytes);
    else
        set_range(&editor, edit);
    if (pool_has_grown(cache->pool)) pool_offset_growth(cache->pool);
}
