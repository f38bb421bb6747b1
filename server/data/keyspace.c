#include "server/data/keyspace.h"

#include <assert.h>
#include <stdlib.h>

#include "server/query/stats.h"

static int compare_name(const struct keyspace *keyspace, struct slice name) {
    return slice_compare(slice_of(keyspace->definition->name), name);
}

/* Where the name is in by_name, or would go. */
static size_t place_of(const struct dataset *dataset, struct slice name) {
    size_t low = 0, high = dataset->keyspace_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (compare_name(dataset->by_name[middle], name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct keyspace *keyspace_by_name(const struct dataset *dataset, struct slice name) {
    size_t place = place_of(dataset, name);
    bool found =
        place < dataset->keyspace_count && compare_name(dataset->by_name[place], name) == 0;
    return found ? dataset->by_name[place] : NULL;
}

static void enter_name(struct dataset *dataset, struct keyspace *keyspace) {
    size_t place = place_of(dataset, slice_of(keyspace->definition->name));
    for (size_t i = dataset->keyspace_count++; i > place; i--)
        dataset->by_name[i] = dataset->by_name[i - 1];
    dataset->by_name[place] = keyspace;
}

static void forget_definition(struct dataset *dataset, struct keyspace *keyspace) {
    size_t place = place_of(dataset, slice_of(keyspace->definition->name));
    while (dataset->by_name[place] != keyspace) place++;
    for (dataset->keyspace_count--; place < dataset->keyspace_count; place++)
        dataset->by_name[place] = dataset->by_name[place + 1];

    definition_free(keyspace->definition);
    rule_free(keyspace->rule);
    keyspace->rule = NULL;
}

uint64_t keyspace_next_id(const struct dataset *dataset) {
    assert(dataset->keyspace_count < MAX_CACHES);
    size_t slot = 0;
    while (dataset->by_slot[slot]) slot++;
    return (dataset->last_serial + 1) << SLOT_BITS | slot;
}

static struct keyspace *create(struct dataset *dataset, uint64_t id) {
    struct keyspace *keyspace = must_allocate_zeroed(1, sizeof *keyspace);
    keyspace->id = id;
    keyspace->cache = cache_open(dataset->pool, dataset->hash_seed);
    list_init(&keyspace->in_ticking);
    list_init(&keyspace->in_tending);
    cache_tick(keyspace->cache, dataset->ticked_boot_ms);
    dataset->last_serial = MAX(dataset->last_serial, id >> SLOT_BITS);
    return dataset->by_slot[slot_of(id)] = keyspace;
}

static void set_policy(struct keyspace *keyspace) {
    const struct cache_settings *settings = &keyspace->settings;
    uint64_t own_limit = settings->max_memory, node_limit = keyspace->node_memory_limit;
    struct cache_policy policy = {
        .is_generational = settings->policy == POLICY_GENERATIONAL,
        .reports_changes = keyspace->keeps_log,
        .promote_after = settings->promote_after,
        .gen0_age_ms = settings->gen0_age_ms,
        .max_entries = settings->max_entries,
        .max_bytes = own_limit && node_limit ? MIN(own_limit, node_limit) : own_limit + node_limit,
    };
    cache_set_policy(keyspace->cache, &policy);
}

void keyspace_define(struct dataset *dataset, uint64_t id, struct slice packed_definition) {
    struct keyspace *keyspace = keyspace_by_id(dataset, id);
    if (keyspace)
        forget_definition(dataset, keyspace);
    else
        keyspace = create(dataset, id);

    keyspace->definition = definition_unpack(packed_definition);
    if (!keyspace->definition) out_of_memory(packed_definition.length);
    keyspace->settings = definition_settings(keyspace->definition);
    keyspace->has_rule = keyspace->definition->ttl_rule[0] != '\0';
    keyspace->indexes =
        indexes_define(dataset->indexer, keyspace->indexes, keyspace->cache, dataset->hash_seed,
                       keyspace->definition->indexes, keyspace->definition->n_indexes);
    keyspace_note_size(dataset, keyspace);
    set_policy(keyspace);
    enter_name(dataset, keyspace);
    dataset->definition_changes++;
}

void keyspace_clear(struct dataset *dataset, struct keyspace *keyspace) {
    leases_end_all(&dataset->leases, keyspace->id);
    if (cache_count(keyspace->cache) == 0) return;
    if (keyspace->indexes)
        indexes_clear(keyspace->indexes);
    else
        cache_clear(keyspace->cache);
    keyspace->shared.counts.length = 0;
    keyspace_note_size(dataset, keyspace);
}

/* The leaves of the tournament are the slots, each with its bytes above its number. Every other
 * node is the greater of its two children. */
static void set_size(struct dataset *dataset, size_t slot, uint64_t bytes) {
    uint64_t *sizes = dataset->sizes, leaf = bytes << SLOT_BITS | slot;
    size_t at = MAX_CACHES + slot;
    if (sizes[at] == leaf) return;
    for (sizes[at] = leaf; at > 1; at /= 2) sizes[at / 2] = MAX(sizes[at], sizes[at ^ 1]);
}

void keyspace_note_size(struct dataset *dataset, const struct keyspace *keyspace) {
    set_size(dataset, slot_of(keyspace->id), cache_used_bytes(keyspace->cache));
}

struct keyspace *keyspace_largest(const struct dataset *dataset, const struct keyspace *except) {
    uint64_t winner = except ? 0 : dataset->sizes[1];
    if (except)
        for (size_t at = MAX_CACHES + slot_of(except->id); at > 1; at /= 2)
            winner = MAX(winner, dataset->sizes[at ^ 1]);
    return winner >> SLOT_BITS ? dataset->by_slot[slot_of(winner)] : NULL;
}

static struct counters add_generations(struct counters sum, const struct keyspace *keyspace) {
    for (size_t i = 0; i < GENERATIONS; i++) {
        sum.hits += keyspace->counters[i].hits;
        sum.misses += keyspace->counters[i].misses;
        sum.evictions += keyspace->counters[i].evictions;
        sum.expiries += keyspace->counters[i].expiries;
    }
    return sum;
}

struct counters keyspace_counters(const struct keyspace *keyspace) {
    return add_generations((struct counters){0}, keyspace);
}

void keyspace_drop(struct dataset *dataset, struct keyspace *keyspace) {
    dataset->retired = add_generations(dataset->retired, keyspace);
    dataset->reserved_bytes -= keyspace->reserved_bytes;
    dataset->definition_changes++;

    leases_end_all(&dataset->leases, keyspace->id);
    forget_definition(dataset, keyspace);
    dataset->by_slot[slot_of(keyspace->id)] = NULL;
    set_size(dataset, slot_of(keyspace->id), 0);
    list_remove(&keyspace->in_ticking);
    list_remove(&keyspace->in_tending);
    indexes_close(keyspace->indexes);
    cache_close(keyspace->cache);
    buffer_free(&keyspace->shared.counts);
    query_stats_reset(&keyspace->query_stats);
    free(keyspace);
}

void keyspace_lead(struct keyspace *keyspace, uint64_t memory_limit, bool keeps_log) {
    if (keyspace->node_memory_limit == memory_limit && keyspace->keeps_log == keeps_log) return;
    keyspace->node_memory_limit = memory_limit;
    keyspace->keeps_log = keeps_log;
    set_policy(keyspace);
}

void keyspace_follow(struct keyspace *keyspace) {
    keyspace->shared.counts.length = 0;
    keyspace_lead(keyspace, keyspace->node_memory_limit, false);
}
