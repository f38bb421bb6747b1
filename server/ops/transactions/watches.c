#include "server/ops/transactions/watches.h"

#include <stdlib.h>

#include "server/ops/keeping/entries.h"

enum { CLIENT_BUCKETS = 1 << 10, KEY_BUCKETS = 1 << 15 };

struct watch_tables {
    struct list oldest_first, by_client[CLIENT_BUCKETS], by_key[KEY_BUCKETS];
};

struct watcher {
    struct list in_order, in_bucket, watches;
    uint64_t client;
    struct watch_span span;
    bool saw_write;
};

struct watch {
    struct list in_watcher, in_bucket;
    struct watcher *watcher;
    uint64_t keyspace;
    struct cache_key key;
    bool existed;
    char text[];
};

static struct watch_tables *open_tables(void) {
    struct watch_tables *tables = must_allocate(sizeof *tables);
    list_init(&tables->oldest_first);
    for (size_t i = 0; i < CLIENT_BUCKETS; i++) list_init(&tables->by_client[i]);
    for (size_t i = 0; i < KEY_BUCKETS; i++) list_init(&tables->by_key[i]);
    return tables;
}

static struct watcher *find_watcher(const struct watches *watches, uint64_t client) {
    if (!watches->tables) return NULL;
    struct list *bucket = &watches->tables->by_client[client % CLIENT_BUCKETS];
    LIST_EACH (watcher, bucket, struct watcher, in_bucket)
        if (watcher->client == client) return watcher;
    return NULL;
}

static struct watcher *add_watcher(struct watches *watches, uint64_t client, uint64_t first) {
    if (!watches->tables) watches->tables = open_tables();
    struct watcher *watcher = must_allocate(sizeof *watcher);
    *watcher = (struct watcher){.client = client, .span = {first, first}};
    list_init(&watcher->watches);
    list_append(&watches->tables->oldest_first, &watcher->in_order);
    list_append(&watches->tables->by_client[client % CLIENT_BUCKETS], &watcher->in_bucket);
    watches->bytes += sizeof *watcher;
    return watcher;
}

static void remove_watcher(struct watches *watches, struct watcher *watcher) {
    LIST_EACH (watch, &watcher->watches, struct watch, in_watcher) {
        watches->bytes -= sizeof *watch + watch->key.text.length;
        list_remove(&watch->in_bucket);
        free(watch);
    }
    watches->bytes -= sizeof *watcher;
    list_remove(&watcher->in_order);
    list_remove(&watcher->in_bucket);
    free(watcher);
}

static struct list *bucket_of(const struct watches *watches, struct cache_key key) {
    return &watches->tables->by_key[key.hash % KEY_BUCKETS];
}

static bool is_watch_of(const struct watch *watch, uint64_t keyspace, struct cache_key key) {
    return watch->key.hash == key.hash && watch->keyspace == keyspace &&
           slice_equals(watch->key.text, key.text);
}

static bool is_present(const struct turn *turn, const struct keyspace *keyspace,
                       struct cache_key key) {
    const struct entry *entry = cache_find(keyspace->cache, key);
    return entry && !is_due(turn, entry);
}

static void add_watch(struct turn *turn, struct watcher *watcher, const struct keyspace *keyspace,
                      struct slice text) {
    struct cache_key key = cache_key(keyspace->cache, text);
    struct list *bucket = bucket_of(turn->watches, key);
    LIST_EACH (watch, bucket, struct watch, in_bucket)
        if (watch->watcher == watcher && is_watch_of(watch, keyspace->id, key)) return;

    struct watch *watch = must_allocate(sizeof *watch + text.length);
    *watch = (struct watch){.watcher = watcher,
                            .keyspace = keyspace->id,
                            .key = {{watch->text, text.length}, key.hash},
                            .existed = is_present(turn, keyspace, key)};
    if (text.length) memcpy(watch->text, text.bytes, text.length);
    list_append(&watcher->watches, &watch->in_watcher);
    list_append(bucket, &watch->in_bucket);
    turn->watches->bytes += sizeof *watch + text.length;
}

/* False if `watcher` itself had to go. */
static bool keep_to_limit(struct watches *watches, struct watcher *watcher, size_t max_bytes) {
    LIST_EACH (older, &watches->tables->oldest_first, struct watcher, in_order) {
        if (watches->bytes <= max_bytes) return true;
        if (older != watcher) remove_watcher(watches, older);
    }
    if (watches->bytes <= max_bytes) return true;
    remove_watcher(watches, watcher);
    return false;
}

/* NULL if an earlier WATCH of the span is missing, or the client has gone on to a later span. A
 * WATCH that is sent again finds its own number. */
static struct watcher *watcher_for(struct turn *turn, struct watch_span span) {
    struct watcher *watcher = find_watcher(turn->watches, turn->client);
    if (watcher && watcher->span.first >= span.first)
        return watcher->span.first == span.first && watcher->span.last + 1 >= span.last ? watcher
                                                                                        : NULL;
    if (watcher) remove_watcher(turn->watches, watcher);
    return span.first == span.last ? add_watcher(turn->watches, turn->client, span.first) : NULL;
}

bool watches_add(struct turn *turn, struct keyspace *keyspace, struct watch_span span,
                 const struct slice *keys, size_t count) {
    struct watcher *watcher = turn->client ? watcher_for(turn, span) : NULL;
    if (!watcher) return true;
    watcher->span.last = MAX(watcher->span.last, span.last);
    turn->work += count;
    for (size_t i = 0; i < count; i++) {
        add_watch(turn, watcher, keyspace, keys[i]);
        if (!keep_to_limit(turn->watches, watcher, watches_max_bytes(turn))) return false;
    }
    return true;
}

static bool all_are_as_they_were(struct turn *turn, struct watcher *watcher) {
    LIST_EACH (watch, &watcher->watches, struct watch, in_watcher) {
        const struct keyspace *keyspace = keyspace_by_id(turn->dataset, watch->keyspace);
        if (!keyspace || is_present(turn, keyspace, watch->key) != watch->existed) return false;
        turn->work++;
    }
    return true;
}

bool watches_end(struct turn *turn, struct watch_span span) {
    struct watcher *watcher = find_watcher(turn->watches, turn->client);
    if (!watcher || watcher->span.first != span.first) return false;
    bool is_unchanged = watcher->span.last == span.last && !watcher->saw_write &&
                        all_are_as_they_were(turn, watcher);
    remove_watcher(turn->watches, watcher);
    return is_unchanged;
}

void watches_note_write(struct turn *turn, uint64_t keyspace, struct slice text) {
    struct cache_key key = cache_key(keyspace_by_id(turn->dataset, keyspace)->cache, text);
    LIST_EACH (watch, bucket_of(turn->watches, key), struct watch, in_bucket) {
        if (!is_watch_of(watch, keyspace, key)) continue;
        watch->watcher->saw_write = true;
        list_remove(&watch->in_bucket);
    }
}

void watches_forget(struct watches *watches, uint64_t client) {
    struct watcher *watcher = find_watcher(watches, client);
    if (watcher) remove_watcher(watches, watcher);
}

void watches_clear(struct watches *watches) {
    if (!watches->tables) return;
    LIST_EACH (watcher, &watches->tables->oldest_first, struct watcher, in_order)
        remove_watcher(watches, watcher);
    free(watches->tables);
    watches->tables = NULL;
}
