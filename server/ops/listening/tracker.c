#include "server/ops/listening/tracker.h"

#include <stdlib.h>

#include "proto/base/bounds.h"
#include "server/data/effect.h"
#include "server/ops/slots.h"

/* Both tables are caches whose values are arrays of these. A client that has gone stays in a key's
 * array until that is next written. */
struct holder {
    uint64_t handle;
    uint64_t group; /* as in struct notices */
};

enum { KEYS_SHED_PER_SLICE = 2048 };

struct tracker {
    struct pool *pool;
    struct cache *keys, *prefixes;
    uint64_t max_bytes, max_keys;
    uint64_t key_holder_bytes; /* of all the arrays in `keys` */
    struct slots clients;
    size_t client_count;
    struct list with_news;
    struct buffer holders; /* an array in the making */

    /* A key is looked up once for each length that some prefix has. */
    uint32_t prefixes_by_length[MAX_PREFIX_BYTES + 1];
    uint16_t prefix_lengths[MAX_PREFIX_BYTES + 1];
    size_t prefix_length_count;

    const struct columns *effects;
    size_t seen_numbers, seen_bytes;
    struct tracked_client *author;
    size_t told_bytes; /* since tracker_begin */
};

struct tracker *tracker_open(uint64_t hash_seed, uint64_t max_bytes) {
    struct tracker *tracker = must_allocate_zeroed(1, sizeof *tracker);
    tracker->pool = pool_open();
    pool_forgo_huge_pages(tracker->pool);
    tracker->keys = cache_open(tracker->pool, hash_seed);
    tracker->prefixes = cache_open(tracker->pool, hash_seed);
    tracker->max_bytes = max_bytes;
    list_init(&tracker->with_news);
    return tracker;
}

void tracker_close(struct tracker *tracker) {
    cache_close(tracker->keys);
    cache_close(tracker->prefixes);
    pool_close(tracker->pool);
    slots_free(&tracker->clients);
    buffer_free(&tracker->holders);
    free(tracker);
}

static bool take_holder(struct slice *holders, struct holder *holder) {
    if (holders->length == 0) return false;
    memcpy(holder, holders->bytes, sizeof *holder);
    *holders = slice_after(*holders, sizeof *holder);
    return true;
}

/* Rewrites the array without the client and those who have gone, and then with `added`, if any. */
static void set_holder(struct tracker *tracker, struct cache *table, struct cache_key key,
                       const struct tracked_client *client, const struct holder *added) {
    struct entry *entry = cache_find(table, key);
    struct slice old = entry ? entry_value(entry) : SLICE("");
    size_t old_bytes = old.length;
    tracker->holders.length = 0;
    for (struct holder holder; take_holder(&old, &holder);)
        if (holder.handle != client->handle && slots_find(&tracker->clients, holder.handle))
            *(struct holder *)buffer_extend(&tracker->holders, sizeof holder) = holder;
    if (added) *(struct holder *)buffer_extend(&tracker->holders, sizeof *added) = *added;
    if (table == tracker->keys) tracker->key_holder_bytes += tracker->holders.length - old_bytes;

    if (tracker->holders.length)
        cache_put(table, key, buffer_slice(&tracker->holders), EXPIRES_NEVER);
    else if (entry)
        cache_remove(table, entry);
}

static void set_prefixes(struct tracker *tracker, const struct tracked_client *client, bool holds) {
    struct columns_reader prefixes = columns_read(&client->interest.prefixes);
    if (prefixes.number_count == 0) return;
    for (struct holder holder = {client->handle, 1}; prefixes.number_count > 0; holder.group++) {
        struct cache_key prefix = cache_key(tracker->prefixes, columns_take_bytes(&prefixes));
        set_holder(tracker, tracker->prefixes, prefix, client, holds ? &holder : NULL);
        tracker->prefixes_by_length[prefix.text.length] += holds ? 1 : UINT32_MAX;
    }
    tracker->prefix_length_count = 0;
    for (size_t length = 0; length <= MAX_PREFIX_BYTES; length++)
        if (tracker->prefixes_by_length[length])
            tracker->prefix_lengths[tracker->prefix_length_count++] = (uint16_t)length;
}

static void forget_keys(struct tracker *tracker) {
    cache_clear(tracker->keys);
    tracker->key_holder_bytes = 0;
}

static void forget_client(struct tracker *tracker, struct tracked_client *client) {
    slots_remove(&tracker->clients, client->handle);
    list_remove(&client->in_news);
    columns_free(&client->interest.prefixes);
    columns_free(&client->news.keys);
    *client = (struct tracked_client){0};
    if (--tracker->client_count == 0) forget_keys(tracker);
}

void tracker_set_interest(struct tracker *tracker, struct tracked_client *client,
                          const struct interest *interest) {
    set_prefixes(tracker, client, false);
    if (interest_is_empty(interest)) {
        if (client->handle) forget_client(tracker, client);
        return;
    }
    if (!client->handle) {
        client->handle = slots_add(&tracker->clients, client);
        list_init(&client->in_news);
        tracker->client_count++;
    }
    interest_copy(&client->interest, interest);
    set_prefixes(tracker, client, true);
}

bool tracker_has_clients(const struct tracker *tracker) {
    return tracker->client_count > 0;
}

static void mark_news(struct tracker *tracker, struct tracked_client *client) {
    if (list_is_empty(&client->in_news)) list_append(&tracker->with_news, &client->in_news);
}

void tracker_void_all(struct tracker *tracker, struct tracked_client *client) {
    if (!client->handle) return;
    notices_void_all(&client->news);
    mark_news(tracker, client);
}

/* `author` is NULL for a change that no client asked for. */
static void tell_holders(struct tracker *tracker, const struct entry *entry, struct slice key,
                         const struct tracked_client *author) {
    struct slice holders = entry_value(entry);
    for (struct holder holder; take_holder(&holders, &holder);) {
        struct tracked_client *client = slots_find(&tracker->clients, holder.handle);
        if (!client || (client == author && client->interest.ignores_own)) continue;
        if (holder.group == 0 && !client->interest.by_keys) continue;
        mark_news(tracker, client);
        if (client->news.all) continue;
        uint64_t numbers[] = {holder.group, key.length};
        tracker->told_bytes += sizeof numbers + key.length;
        notices_merge(&client->news, tracker->told_bytes > MAX_FAN_OUT_BYTES,
                      (struct columns_reader){numbers, COUNT_OF(numbers), key, false});
    }
}

static void retire_key(struct tracker *tracker, struct entry *entry,
                       const struct tracked_client *author) {
    tell_holders(tracker, entry, entry_key(entry), author);
    tracker->key_holder_bytes -= entry_value(entry).length;
    cache_remove(tracker->keys, entry);
}

static void announce_key(struct tracker *tracker, struct slice key,
                         const struct tracked_client *author) {
    struct entry *entry = cache_find(tracker->keys, cache_key(tracker->keys, key));
    if (entry) retire_key(tracker, entry, author);
    for (size_t i = 0; i < tracker->prefix_length_count; i++) {
        struct slice prefix = {key.bytes, tracker->prefix_lengths[i]};
        if (prefix.length > key.length) break;
        entry = cache_find(tracker->prefixes, cache_key(tracker->prefixes, prefix));
        if (entry) tell_holders(tracker, entry, key, author);
    }
}

static uint64_t bit_of_cache(uint64_t cache_id) {
    return (uint64_t)1 << cache_id % 64;
}

static void announce_cache(struct tracker *tracker, uint64_t cache_id) {
    bool copies_remain = false;
    struct tracked_client *client;
    for (size_t position = 0; (client = slots_next(&tracker->clients, &position));)
        if (client->read_caches & bit_of_cache(cache_id) ||
            client->interest.prefixes.numbers.length)
            tracker_void_all(tracker, client);
        else
            copies_remain |= client->read_caches != 0;
    if (!copies_remain) forget_keys(tracker);
}

static void announce(void *context, const struct invalidation *change) {
    struct tracker *tracker = context;
    if (change->kind == KEY_CHANGED)
        announce_key(tracker, change->key, change->is_reclaimed ? NULL : tracker->author);
    else
        announce_cache(tracker, change->cache_id);
}

static void mark_seen(struct tracker *tracker) {
    tracker->seen_numbers = columns_number_count(tracker->effects);
    tracker->seen_bytes = tracker->effects->bytes.length;
}

void tracker_begin(struct tracker *tracker, const struct columns *effects,
                   struct tracked_client *author) {
    tracker->effects = effects;
    tracker->author = author;
    tracker->told_bytes = 0;
    mark_seen(tracker);
}

void tracker_catch_up(struct tracker *tracker) {
    struct columns_reader unseen = columns_read(tracker->effects);
    if (unseen.number_count == tracker->seen_numbers) return;
    unseen.numbers += tracker->seen_numbers;
    unseen.number_count -= tracker->seen_numbers;
    unseen.bytes = slice_after(unseen.bytes, tracker->seen_bytes);
    effects_visit_invalidations(unseen, announce, tracker);
    mark_seen(tracker);
}

void tracker_end(struct tracker *tracker) {
    tracker_catch_up(tracker);
    tracker->author = NULL;
}

static bool is_holder(const struct entry *entry, const struct tracked_client *client) {
    struct slice holders = entry_value(entry);
    for (struct holder holder; take_holder(&holders, &holder);)
        if (holder.handle == client->handle) return true;
    return false;
}

static bool has_too_many_keys(const struct tracker *tracker) {
    return tracker->max_keys && cache_count(tracker->keys) > tracker->max_keys;
}

bool tracker_limit_keys(struct tracker *tracker, uint64_t max_keys) {
    tracker->max_keys = max_keys;
    tracker->told_bytes = 0;
    for (size_t i = 0; i < KEYS_SHED_PER_SLICE && has_too_many_keys(tracker); i++)
        retire_key(tracker, cache_victim(tracker->keys), NULL);
    return has_too_many_keys(tracker);
}

void tracker_note_reads(struct tracker *tracker, uint64_t cache_id, const struct cache_key *keys,
                        size_t count) {
    struct tracked_client *client = tracker->author;
    client->read_caches |= bit_of_cache(cache_id);
    for (size_t i = 0; i < count; i++) {
        struct entry *entry = cache_find(tracker->keys, keys[i]);
        if (entry && is_holder(entry, client))
            cache_touch(tracker->keys, entry);
        else
            set_holder(tracker, tracker->keys, keys[i], client,
                       &(struct holder){client->handle, 0});

        if (has_too_many_keys(tracker)) retire_key(tracker, cache_victim(tracker->keys), NULL);
        while (cache_used_bytes(tracker->keys) > tracker->max_bytes)
            retire_key(tracker, cache_victim(tracker->keys), NULL);
    }
}

struct tracked_client *tracker_next_with_news(struct tracker *tracker) {
    struct tracked_client *client = LIST_FRONT(&tracker->with_news, struct tracked_client, in_news);
    if (client) list_remove(&client->in_news);
    return client;
}

bool tracker_tidy(struct tracker *tracker) {
    return pool_tidy(tracker->pool);
}

struct tracker_stats tracker_stats(const struct tracker *tracker) {
    return (struct tracker_stats){tracker->client_count, cache_count(tracker->keys),
                                  cache_count(tracker->prefixes), pool_used_bytes(tracker->pool),
                                  tracker->key_holder_bytes / sizeof(struct holder)};
}
