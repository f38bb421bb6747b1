#include "server/ops/table.h"

#include "server/ops/arguments.h"
#include "server/ops/handlers.h"
#include "server/ops/transactions/multi.h"

#define NAME(literal) \
    { literal, sizeof(literal) - 1 }
#define ONE_KEY .first_key = 1
#define ALL_KEYS .first_key = 1, .key_step = 1
#define TWO_KEYS .first_key = 1, .key_step = 1, .last_key = 2
#define KEY_VALUE_PAIRS .first_key = 1, .key_step = 2
#define KEY_AFTER_SUBCOMMAND .first_key = 2
#define LIKELY_KEY .first_key = 3 /* a script's first: only for prefetching, and of any length */
#define NO_KEY .first_key = 0
#define SURVEY .only_surveys = true
#define SCRIPTED .runs_scripts = true
#define WRITES .writes = true

static const struct op ops[] = {
    /* strings */
    {NAME("get"), run_get, 2, ONE_KEY},
    {NAME("mget"), run_mget, -2, ALL_KEYS},
    {NAME("getex"), run_getex, -2, ONE_KEY, WRITES},
    {NAME("getdel"), run_getdel, 2, ONE_KEY, WRITES},
    {NAME("strlen"), run_strlen, 2, ONE_KEY},
    {NAME("getrange"), run_getrange, 4, ONE_KEY},
    {NAME("substr"), run_getrange, 4, ONE_KEY},
    {NAME("set"), run_set, -3, ONE_KEY, WRITES},
    {NAME("setex"), run_setex, 4, ONE_KEY, WRITES},
    {NAME("psetex"), run_psetex, 4, ONE_KEY, WRITES},
    {NAME("setnx"), run_setnx, 3, ONE_KEY, WRITES},
    {NAME("getset"), run_getset, 3, ONE_KEY, WRITES},
    {NAME("mset"), run_mset, -3, KEY_VALUE_PAIRS, WRITES},
    {NAME("msetnx"), run_msetnx, -3, KEY_VALUE_PAIRS, WRITES},
    {NAME("delifeq"), run_delifeq, 3, ONE_KEY, WRITES},
    {NAME("incr"), run_incr, 2, ONE_KEY, WRITES},
    {NAME("incrby"), run_incrby, 3, ONE_KEY, WRITES},
    {NAME("incrbyfloat"), run_incrbyfloat, 3, ONE_KEY, WRITES},
    {NAME("decr"), run_decr, 2, ONE_KEY, WRITES},
    {NAME("decrby"), run_decrby, 3, ONE_KEY, WRITES},
    {NAME("append"), run_append, 3, ONE_KEY, WRITES},
    {NAME("setrange"), run_setrange, 4, ONE_KEY, WRITES},

    /* hashes */
    {NAME("hget"), run_hget, 3, ONE_KEY},
    {NAME("hmget"), run_hmget, -3, ONE_KEY},
    {NAME("hgetall"), run_hgetall, 2, ONE_KEY},
    {NAME("hkeys"), run_hkeys, 2, ONE_KEY},
    {NAME("hvals"), run_hvals, 2, ONE_KEY},
    {NAME("hlen"), run_hlen, 2, ONE_KEY},
    {NAME("hstrlen"), run_hstrlen, 3, ONE_KEY},
    {NAME("hexists"), run_hexists, 3, ONE_KEY},
    {NAME("hrandfield"), run_hrandfield, -2, ONE_KEY},
    {NAME("hscan"), run_hscan, -3, ONE_KEY},
    {NAME("hset"), run_hset, -4, ONE_KEY, WRITES},
    {NAME("hmset"), run_hmset, -4, ONE_KEY, WRITES},
    {NAME("hsetnx"), run_hsetnx, 4, ONE_KEY, WRITES},
    {NAME("hincrby"), run_hincrby, 4, ONE_KEY, WRITES},
    {NAME("hincrbyfloat"), run_hincrbyfloat, 4, ONE_KEY, WRITES},
    {NAME("hdel"), run_hdel, -3, ONE_KEY, WRITES},

    /* keys */
    {NAME("del"), run_del, -2, ALL_KEYS, WRITES},
    {NAME("unlink"), run_del, -2, ALL_KEYS, WRITES},
    {NAME("exists"), run_exists, -2, ALL_KEYS},
    {NAME("touch"), run_touch, -2, ALL_KEYS},
    {NAME("type"), run_type, 2, ONE_KEY},
    {NAME("rename"), run_rename, 3, TWO_KEYS, WRITES},
    {NAME("renamenx"), run_renamenx, 3, TWO_KEYS, WRITES},
    {NAME("copy"), run_copy, -3, TWO_KEYS, WRITES},
    {NAME("move"), run_move, 3, ONE_KEY, WRITES},
    {NAME("randomkey"), run_randomkey, 1, SURVEY},
    {NAME("memory"), run_memory, -2, KEY_AFTER_SUBCOMMAND},
    {NAME("object"), run_object, -2, KEY_AFTER_SUBCOMMAND},
    {NAME("scan"), run_scan, -2, SURVEY},
    {NAME("zc.scan"), run_prefix_scan, 4, SURVEY},
    {NAME("keys"), run_keys, 2, SURVEY},

    /* expiry */
    {NAME("expire"), run_expire, -3, ONE_KEY, WRITES},
    {NAME("pexpire"), run_pexpire, -3, ONE_KEY, WRITES},
    {NAME("expireat"), run_expireat, -3, ONE_KEY, WRITES},
    {NAME("pexpireat"), run_pexpireat, -3, ONE_KEY, WRITES},
    {NAME("persist"), run_persist, 2, ONE_KEY, WRITES},
    {NAME("ttl"), run_ttl, 2, ONE_KEY},
    {NAME("pttl"), run_pttl, 2, ONE_KEY},
    {NAME("expiretime"), run_expiretime, 2, ONE_KEY},
    {NAME("pexpiretime"), run_pexpiretime, 2, ONE_KEY},

    /* caches */
    {NAME("dbsize"), run_dbsize, 1, SURVEY},
    {NAME("flushdb"), run_flushdb, -1, NO_KEY, WRITES},
    {NAME("flushall"), run_flushall, -1, NO_KEY, WRITES},
    {NAME("wait"), run_wait, 3, NO_KEY},
    {NAME("zc.cache"), run_cache, -2, NO_KEY, WRITES, .only_reads = cache_only_reads,
     .needs_no_cache = true},
    {NAME("zc.hotkeys"), run_hotkeys, -2, NO_KEY, WRITES, .only_reads = hotkeys_only_reads},
    {NAME("zc.dump"), run_dump, -2, NO_KEY},
    {NAME("zc.restore"), run_restore, -5, ONE_KEY, WRITES},

    /* scripts and processors */
    {NAME("eval"), run_eval, -3, LIKELY_KEY, WRITES, SCRIPTED},
    {NAME("evalsha"), run_evalsha, -3, LIKELY_KEY, WRITES, SCRIPTED},
    {NAME("eval_ro"), run_eval, -3, LIKELY_KEY, SCRIPTED},
    {NAME("evalsha_ro"), run_evalsha, -3, LIKELY_KEY, SCRIPTED},
    {NAME("script"), run_script, -2, NO_KEY, WRITES, SCRIPTED, .only_reads = script_only_reads},
    {NAME("zc.process"), run_process, -4, NO_KEY, WRITES, SCRIPTED},
    {NAME("zc.processor"), run_processor, -2, NO_KEY, WRITES, SCRIPTED,
     .only_reads = processor_only_reads, .needs_no_cache = true},

    /* near caches, loads and events */
    {NAME("zc.lookup"), run_lookup, 2, ONE_KEY},
    {NAME("zc.touched"), run_touched, -1, KEY_VALUE_PAIRS},
    {NAME("zc.fetch"), run_fetch, -2, ONE_KEY, .may_sleep = true},
    {NAME("zc.fill"), run_fill, -4, ONE_KEY, WRITES},
    {NAME("zc.abandon"), run_abandon, -3, ONE_KEY, WRITES},
    {NAME("zc.overtake"), run_overtake, 2, NO_KEY, WRITES},
    {NAME("publish"), run_publish, 3, SURVEY, WRITES},
    {NAME("pubsub"), run_pubsub, -2, SURVEY},
    {NAME("zc.events"), run_events, -2, NO_KEY, .may_sleep = true, .needs_no_cache = true},

    /* queries */
    {NAME("zc.query"), run_query, -2, NO_KEY, WRITES, .only_reads = query_only_reads},
    {NAME("zc.query.more"), run_query_more, 2, NO_KEY},
    {NAME("zc.querystats"), run_query_stats, -1, NO_KEY, WRITES,
     .only_reads = query_stats_only_reads},

    /* administration */
    {NAME("slowlog"), run_slowlog, -2, NO_KEY},
    {NAME("zc.config"), run_config, -2, NO_KEY, WRITES, .hides_words = true},
    {NAME("zc.figures"), run_figures, 1, NO_KEY},
    {NAME("zc.stats"), run_stats, 1, NO_KEY},
};

/* The rows by the hash of their names. It is filled before main, and never changes. */
enum { NAME_SLOTS = 512 };
static const struct op *by_name[NAME_SLOTS];
_Static_assert(COUNT_OF(ops) <= NAME_SLOTS / 3, "a fuller index has long runs of taken slots");

/* Four letters tell most names apart. Their case does not count. */
static inline size_t first_slot(struct slice name) {
    const unsigned char *letters = (const unsigned char *)name.bytes;
    uint32_t sample = (uint32_t)letters[0] << 24 | (uint32_t)letters[1] << 16 |
                      (uint32_t)letters[name.length / 2] << 8 | letters[name.length - 1];
    return ((sample | 0x20202020) + (uint32_t)name.length) * 0x9e3779b1 /
           (UINT32_MAX / NAME_SLOTS + 1);
}

__attribute__((constructor)) static void index_names(void) {
    for (const struct op *op = ops; op < ops + COUNT_OF(ops); op++) {
        size_t slot = first_slot(op->name);
        while (by_name[slot]) slot = (slot + 1) % NAME_SLOTS;
        by_name[slot] = op;
    }
}

const struct op *op_find(struct slice name) {
    if (UNLIKELY(name.length < 2)) return NULL;
    size_t slot = first_slot(name);
    while (by_name[slot] && !word_is(name, by_name[slot]->name)) slot = (slot + 1) % NAME_SLOTS;
    return by_name[slot];
}

const struct op *op_at(size_t index) {
    return index < COUNT_OF(ops) ? &ops[index] : NULL;
}

bool batch_runs_scripts(const struct batch *batch) {
    for (size_t i = 0; i < batch->count; i++)
        if (batch->requests[i].op && batch->requests[i].op->runs_scripts) return true;
    return false;
}

bool batch_may_sleep(const struct batch *batch) {
    for (size_t i = 0; i < batch->count; i++)
        if (batch->requests[i].op && batch->requests[i].op->may_sleep) return true;
    return false;
}

bool batch_needs_client(const struct batch *batch) {
    return batch->requests->op == &watch_marker || batch_may_sleep(batch);
}

bool request_writes(const struct request *request) {
    const struct op *op = request->op;
    return op && op->writes && !(UNLIKELY(op->only_reads) && op->only_reads(request));
}
