#include "server/ops/keeping/names.h"

#include "proto/base/bounds.h"
#include "proto/base/text.h"
#include "server/ops/keeping/entries.h"
#include "server/ops/keeping/upkeep.h"

enum {
    MAX_NAMED_CACHES = MAX_CACHES - NUMBERED_CACHES,
    LISTED_NAMES_BYTES = 600, /* what an error has room for */
};

uint64_t next_definitions_version(const struct turn *turn) {
    return MAX(turn->dataset->definitions_version + 1, turn->now_wall_ms);
}

void define_keyspace(struct turn *turn, uint64_t id, const Stored__Definition *definition) {
    struct buffer packed = definition_pack(definition);
    turn_perform(turn, &(struct effect){.kind = EFFECT_DEFINE,
                                        .keyspace = id,
                                        .version = next_definitions_version(turn),
                                        .value = buffer_slice(&packed)});
    buffer_free(&packed);
    upkeep_request(turn->dataset, keyspace_by_id(turn->dataset, id));
}

void drop_keyspace(struct turn *turn, const struct keyspace *keyspace) {
    turn_perform(turn, &(struct effect){.kind = EFFECT_DROP,
                                        .keyspace = keyspace->id,
                                        .version = next_definitions_version(turn)});
}

struct keyspace *open_keyspace(struct turn *turn, struct slice name) {
    struct dataset *dataset = turn->dataset;
    if (name.length == 0 || slice_equals(name, SLICE("0")))
        return keyspace_by_id(dataset, DEFAULT_KEYSPACE);
    struct keyspace *keyspace = keyspace_by_name(dataset, name);
    if (LIKELY(keyspace) || !name_is_numbered(name)) return keyspace;

    char digits[sizeof DEFAULT_CACHE_NAME] = {0};
    memcpy(digits, name.bytes, name.length);
    Stored__Definition definition = definition_of(digits, (struct cache_settings){0});
    uint64_t id = keyspace_next_id(dataset);
    define_keyspace(turn, id, &definition);
    return keyspace_by_id(dataset, id);
}

void refuse_cache_name(const struct dataset *dataset, struct slice name, struct reply *reply) {
    struct buffer names = {0};
    buffer_printf(&names, DEFAULT_CACHE_NAME " (or 0)");
    KEYSPACES_EACH (keyspace, dataset) {
        struct slice listed = slice_of(keyspace->definition->name);
        if (name_is_numbered(listed)) continue;
        if (names.length + listed.length > LISTED_NAMES_BYTES) {
            buffer_printf(&names, ", more that ZC.CACHE LIST shows,");
            break;
        }
        buffer_printf(&names, ", %s", listed.bytes);
    }
    reply_error(reply, "ERR no cache is named '%s'; the caches are %s and 1 to %d",
                text_excerpt(name).text, names.bytes, NUMBERED_CACHES - 1);
    buffer_free(&names);
}

bool is_plain_name(struct slice name) {
    if (name.length == 0 || name.length > MAX_NAME_BYTES) return false;
    while (name.length > 0) {
        uint32_t code;
        size_t length = text_decode(name, &code);
        if (length == 0 || code == ' ' || text_is_control(code)) return false;
        name = slice_after(name, length);
    }
    return true;
}

static bool looks_like_a_number(struct slice name) {
    for (size_t i = 0; i < name.length; i++)
        if (!strchr(i == 0 ? "+-0123456789" : "0123456789", name.bytes[i])) return false;
    return true;
}

static size_t count_named_caches(const struct dataset *dataset) {
    size_t count = 0;
    KEYSPACES_EACH (keyspace, dataset)
        count += !name_is_numbered(slice_of(keyspace->definition->name));
    return count;
}

bool admit_new_name(struct execution *run, struct slice name) {
    if (name_is_numbered(name)) return true;
    if (!is_plain_name(name))
        reply_error(run->reply,
                    "ERR '%s' cannot name a cache; use 1 to %d bytes of printable text, with no "
                    "spaces",
                    text_excerpt(name).text, MAX_NAME_BYTES);
    else if (looks_like_a_number(name))
        reply_error(run->reply,
                    "ERR '%s' cannot name a cache: the numbered ones are 0 to %d; add a letter",
                    text_excerpt(name).text, NUMBERED_CACHES - 1);
    else if (count_named_caches(run->turn.dataset) >= MAX_NAMED_CACHES)
        reply_error(run->reply,
                    "ERR a cluster holds at most %d caches, %d of them the numbered ones; drop one "
                    "first",
                    MAX_CACHES, NUMBERED_CACHES);
    else
        return true;
    return false;
}
