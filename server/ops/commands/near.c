/* The commands behind libzcache's near cache. */
#include "server/ops/arguments.h"
#include "server/ops/handlers.h"
#include "server/ops/keeping/entries.h"

/* A report stands for this many uses at most in the policy, which is enough to reach the top. */
enum { MAX_POLICY_HITS = GENERATIONS * MAX_PROMOTE_AFTER };

void run_lookup(struct execution *run) {
    const struct entry *entry = read_entry(run, &run->keys[0]);
    if (!entry) {
        reply_nil(run->reply);
        return;
    }
    if (!accept_string(run, entry)) return;
    uint64_t expires_wall_ms = entry_expires_wall_ms(entry);
    reply_array(run->reply, 2);
    reply_value(run->reply, entry);
    reply_integer(run->reply, expires_wall_ms == EXPIRES_NEVER
                                  ? -1
                                  : (int64_t)(expires_wall_ms - run->turn.now_wall_ms));
}

static bool parse_hits(struct execution *run, size_t key_index, int64_t *hits) {
    return parse_integer_up_to(run, run->args[2 + 2 * key_index], "a count of hits", UINT32_MAX,
                               hits);
}

static void count_hits(struct keyspace *keyspace, struct entry *entry, uint64_t hits) {
    struct cache *cache = keyspace->cache;
    uint64_t uses = MIN(hits, keyspace->settings.policy == POLICY_LRU ? 1 : MAX_POLICY_HITS);
    for (uint64_t i = 0; i < uses; i++) cache_touch(cache, entry);
    if (hits > uses) cache_set_touches(cache, entry, cache_touches(cache, entry) + hits - uses);
}

void run_touched(struct execution *run) {
    int64_t hits;
    if (run->arg_count % 2 == 0) {
        refuse_arity(run);
        return;
    }
    for (size_t i = 0; i < run->key_count; i++)
        if (!parse_hits(run, i, &hits)) return;
    for (size_t i = 0; i < run->key_count; i++) {
        struct entry *entry = find_entry(run, execution_key(run, i));
        if (entry && parse_hits(run, i, &hits)) count_hits(run->keyspace, entry, (uint64_t)hits);
    }
    reply_ok(run->reply);
}
