#include "server/data/leases.h"

#include <stdlib.h>

#include "server/data/effect.h"
#include "server/data/waiters.h"

enum { TIDIED_BUCKETS = 1024 };

void leases_init(struct leases *leases) {
    list_init(&leases->loads.oldest_first);
    list_init(&leases->misses.oldest_first);
    list_init(&leases->overtaken);
    for (size_t i = 0; i < HOLDER_BUCKETS; i++) list_init(&leases->held[i]);
}

void leases_free(struct dataset *dataset) {
    struct leases *leases = &dataset->leases;
    for (size_t i = 0; leases->count > 0; i++)
        while (leases->buckets[i]) leases_remove(dataset, leases->buckets[i]);
}

static size_t bucket_of(uint64_t keyspace, struct cache_key key) {
    return (key.hash + keyspace) % LEASE_BUCKETS;
}

bool lease_is_current(const struct leases *leases, const struct lease *lease) {
    return lease->era == leases->eras[slot_of(lease->keyspace)];
}

struct lease *leases_find(const struct leases *leases, uint64_t keyspace, struct cache_key key) {
    for (struct lease *lease = leases->buckets[bucket_of(keyspace, key)]; lease;
         lease = lease->next)
        if (lease->key.hash == key.hash && lease->keyspace == keyspace &&
            lease_is_current(leases, lease) && slice_equals(lease->key.text, key.text))
            return lease;
    return NULL;
}

static struct lease_queue *queue_of(struct leases *leases, const struct lease *lease) {
    return lease->terms.token ? &leases->loads : &leases->misses;
}

static size_t cost_of(const struct lease *lease) {
    return sizeof *lease + lease->key.text.length;
}

static void enlist(struct leases *leases, struct lease *lease) {
    struct lease_queue *queue = queue_of(leases, lease);
    list_append(&queue->oldest_first, &lease->in_order);
    queue->bytes += cost_of(lease);
    if (lease->terms.holder)
        list_append(leases_held_by(leases, lease->terms.holder), &lease->in_held);
}

static void delist(struct dataset *dataset, struct lease *lease) {
    queue_of(&dataset->leases, lease)->bytes -= cost_of(lease);
    list_remove(&lease->in_order);
    list_remove(&lease->in_held);
    waiters_wake(dataset, &lease->waiters);
}

static struct lease *add_lease(struct leases *leases, uint64_t keyspace, struct cache_key key) {
    struct lease *lease = must_allocate(sizeof *lease + key.text.length);
    struct lease **bucket = &leases->buckets[bucket_of(keyspace, key)];
    *lease = (struct lease){.next = *bucket,
                            .keyspace = keyspace,
                            .era = leases->eras[slot_of(keyspace)],
                            .key = {{(const char *)(lease + 1), key.text.length}, key.hash}};
    if (key.text.length) memcpy(lease + 1, key.text.bytes, key.text.length);
    list_init(&lease->in_held);
    list_init(&lease->waiters);
    list_init(&lease->in_overtaken);
    leases->count++;
    return *bucket = lease;
}

void leases_set(struct dataset *dataset, uint64_t keyspace, struct cache_key key,
                struct lease_terms terms) {
    struct lease *lease = leases_find(&dataset->leases, keyspace, key);
    if (lease)
        delist(dataset, lease);
    else
        lease = add_lease(&dataset->leases, keyspace, key);
    lease->terms = terms;
    lease->is_inherited = true; /* until the leader that set it says otherwise */
    enlist(&dataset->leases, lease);
}

void leases_remove(struct dataset *dataset, struct lease *lease) {
    struct lease **link = &dataset->leases.buckets[bucket_of(lease->keyspace, lease->key)];
    while (*link != lease) link = &(*link)->next;
    *link = lease->next;
    dataset->leases.count--;
    delist(dataset, lease);
    list_remove(&lease->in_overtaken);
    free(lease);
}

void leases_end(struct dataset *dataset, uint64_t keyspace, struct cache_key key) {
    struct lease *lease = leases_find(&dataset->leases, keyspace, key);
    if (lease) leases_remove(dataset, lease);
}

void leases_end_all(struct leases *leases, uint64_t keyspace) {
    leases->eras[slot_of(keyspace)]++;
    if (leases->count > 0) leases->untidy_buckets = LEASE_BUCKETS;
}

bool leases_tidy(struct dataset *dataset) {
    struct leases *leases = &dataset->leases;
    for (size_t i = 0; i < TIDIED_BUCKETS && leases->untidy_buckets > 0; i++) {
        leases->untidy_buckets--;
        struct lease *lease = leases->buckets[leases->next_tidied++ % LEASE_BUCKETS];
        for (struct lease *next; lease; lease = next) {
            next = lease->next;
            if (!lease_is_current(leases, lease)) leases_remove(dataset, lease);
        }
    }
    return leases->untidy_buckets > 0;
}

void leases_write(const struct leases *leases, size_t bucket, struct columns *effects) {
    for (const struct lease *lease = leases->buckets[bucket]; lease; lease = lease->next)
        if (lease_is_current(leases, lease))
            effect_write(&(struct effect){.kind = EFFECT_SET_LEASE,
                                          .keyspace = lease->keyspace,
                                          .key = lease->key,
                                          .lease = lease->terms},
                         effects);
}
