#include "server/ops/transactions/undoing.h"

#include "server/store/hash.h"

struct note {
    struct undo_log *undo;
    size_t most_bytes;
    struct slice key;
    struct undo_step step;
};

static bool has_room(const struct note *note, size_t bytes) {
    return note->undo->steps.length + note->undo->texts.length + bytes <= note->most_bytes;
}

static bool add_step(struct note *note, enum effect_kind kind, struct slice value) {
    struct undo_log *undo = note->undo;
    if (!has_room(note, sizeof(struct undo_step) + note->key.length + value.length)) return false;
    struct undo_step *step = buffer_extend(&undo->steps, sizeof *step);
    *step = note->step;
    step->kind = kind;
    step->text_offset = undo->texts.length;
    step->value_length = value.length;
    buffer_reserve(&undo->texts, note->key.length + value.length);
    buffer_append(&undo->texts, note->key);
    buffer_append(&undo->texts, value);
    return true;
}

/* One step that sets the named fields which the hash has, or deletes those which it lacks. */
static bool note_fields(struct note *note, enum effect_kind kind, struct slice hash,
                        struct slice named) {
    struct undo_step *step = NULL;
    for (struct pair pair; pairs_take(&named, &pair);) {
        pair.value = SLICE("");
        if (hash_find(hash, pair.field, &pair.value) != (kind == EFFECT_SET_FIELDS)) continue;
        if (!step && !add_step(note, kind, SLICE(""))) return false;
        if (!has_room(note, pair_bytes(pair))) return false;
        step = (struct undo_step *)step_at(note->undo, step_count(note->undo) - 1);
        step->value_length += pair_bytes(pair);
        pairs_append(&note->undo->texts, pair);
    }
    return true;
}

/* No edit of a packed hash puts a field back in its place, or packs the hash again. */
static bool must_be_copied(struct slice hash, const struct effect *edit) {
    return hash_is_packed(hash) &&
           (edit->kind == EFFECT_DELETE_FIELDS || !hash_forecast(hash, edit->value).is_packed);
}

static bool note_range(struct note *note, struct slice string, const struct effect *edit) {
    struct slice overwritten = slice_after(string, MIN(edit->offset, string.length));
    note->step.offset = (uint32_t)(string.length - overwritten.length);
    note->step.length = (uint32_t)string.length;
    overwritten.length = MIN(overwritten.length, edit->value.length);
    return add_step(note, EFFECT_SET_RANGE, overwritten);
}

bool undo_note(struct undo_log *undo, struct keyspace *keyspace, const struct effect *effect,
               size_t most_bytes) {
    struct cache *cache = keyspace->cache;
    struct cache_key key =
        effect->kind == EFFECT_DELETE ? cache_key(cache, effect->key.text) : effect->key;
    const struct entry *old = effect_has_value(effect) ? cache_find(cache, key) : effect->entry;
    struct note note = {
        undo,
        most_bytes,
        key.text,
        {.keyspace = keyspace, .key_hash = key.hash, .key_length = key.text.length}};
    if (!old) return add_step(&note, EFFECT_DELETE, SLICE(""));

    note.step.is_hash = entry_is_hash(old);
    note.step.expires_wall_ms = entry_expires_wall_ms(old);
    note.step.standing =
        (struct standing){cache_generation(cache, old), cache_touches(cache, old), HOT_END};
    struct slice value = entry_value(old);
    if (effect->kind == EFFECT_RETIME) return add_step(&note, EFFECT_RETIME, SLICE(""));
    if (effect->kind == EFFECT_SET_RANGE) return note_range(&note, value, effect);
    if (!effect_is_edit(effect) || must_be_copied(value, effect))
        return add_step(&note, EFFECT_LOAD, value);
    return note_fields(&note, EFFECT_SET_FIELDS, value, effect->value) &&
           note_fields(&note, EFFECT_DELETE_FIELDS, value, effect->value);
}

static void take_back(struct dataset *dataset, const struct undo_step *step) {
    struct cache *cache = step->keyspace->cache;
    struct effect effect = {.kind = step->kind,
                            .is_hash = step->is_hash,
                            .keyspace = step->keyspace->id,
                            .key = step_key(&dataset->undo, step),
                            .expires_wall_ms = step->expires_wall_ms,
                            .standing = step->standing};
    effect.value = (struct slice){effect.key.text.bytes + step->key_length, step->value_length};
    if (effect.kind == EFFECT_SET_RANGE) {
        effect.offset = step->offset;
        effect.length = step->length;
    }
    if (!effect_has_value(&effect)) effect.entry = cache_find(cache, effect.key);
    effect_apply(&effect, dataset);
    if (effect_is_edit(&effect)) {
        struct entry *entry = cache_find(cache, effect.key);
        cache_set_touches(cache, entry, step->standing.touches);
        cache_set_generation(cache, entry, step->standing.generation);
    }
    keyspace_note_size(dataset, step->keyspace);
}

void undo_all(struct dataset *dataset) {
    for (size_t i = step_count(&dataset->undo); i > 0; i--)
        take_back(dataset, step_at(&dataset->undo, i - 1));
}
