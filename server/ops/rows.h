/* Every command that reads or changes the data. handlers.h reads these rows to declare the
 * functions that they name, and table.c to fill the table.
 *
 *   OP(name, handler, arity, traits...)
 *   MIXED_OP(name, handler, only_reads, arity, traits...)  READS whenever only_reads(request)
 *
 * The arity counts the name too; -N means at least N. table.c lists the traits. The read-only
 * password runs only what READS. */

/* strings */
OP("get", run_get, 2, ONE_KEY, READS)
OP("mget", run_mget, -2, ALL_KEYS, READS)
OP("getex", run_getex, -2, ONE_KEY, WRITES)
OP("getdel", run_getdel, 2, ONE_KEY, WRITES)
OP("strlen", run_strlen, 2, ONE_KEY, READS)
OP("getrange", run_getrange, 4, ONE_KEY, READS)
OP("substr", run_getrange, 4, ONE_KEY, READS)
OP("set", run_set, -3, ONE_KEY, WRITES)
OP("setex", run_setex, 4, ONE_KEY, WRITES)
OP("psetex", run_psetex, 4, ONE_KEY, WRITES)
OP("setnx", run_setnx, 3, ONE_KEY, WRITES)
OP("getset", run_getset, 3, ONE_KEY, WRITES)
OP("mset", run_mset, -3, KEY_VALUE_PAIRS, WRITES)
OP("msetnx", run_msetnx, -3, KEY_VALUE_PAIRS, WRITES)
OP("delifeq", run_delifeq, 3, ONE_KEY, WRITES)
OP("incr", run_incr, 2, ONE_KEY, WRITES)
OP("incrby", run_incrby, 3, ONE_KEY, WRITES)
OP("incrbyfloat", run_incrbyfloat, 3, ONE_KEY, WRITES)
OP("decr", run_decr, 2, ONE_KEY, WRITES)
OP("decrby", run_decrby, 3, ONE_KEY, WRITES)
OP("append", run_append, 3, ONE_KEY, WRITES)
OP("setrange", run_setrange, 4, ONE_KEY, WRITES)

/* hashes */
OP("hget", run_hget, 3, ONE_KEY, READS)
OP("hmget", run_hmget, -3, ONE_KEY, READS)
OP("hgetall", run_hgetall, 2, ONE_KEY, READS)
OP("hkeys", run_hkeys, 2, ONE_KEY, READS)
OP("hvals", run_hvals, 2, ONE_KEY, READS)
OP("hlen", run_hlen, 2, ONE_KEY, READS)
OP("hstrlen", run_hstrlen, 3, ONE_KEY, READS)
OP("hexists", run_hexists, 3, ONE_KEY, READS)
OP("hrandfield", run_hrandfield, -2, ONE_KEY, READS)
OP("hscan", run_hscan, -3, ONE_KEY, READS)
OP("hset", run_hset, -4, ONE_KEY, WRITES)
OP("hmset", run_hmset, -4, ONE_KEY, WRITES)
OP("hsetnx", run_hsetnx, 4, ONE_KEY, WRITES)
OP("hincrby", run_hincrby, 4, ONE_KEY, WRITES)
OP("hincrbyfloat", run_hincrbyfloat, 4, ONE_KEY, WRITES)
OP("hdel", run_hdel, -3, ONE_KEY, WRITES)

/* keys */
OP("del", run_del, -2, ALL_KEYS, WRITES)
OP("unlink", run_del, -2, ALL_KEYS, WRITES)
OP("exists", run_exists, -2, ALL_KEYS, READS)
OP("touch", run_touch, -2, ALL_KEYS, READS)
OP("type", run_type, 2, ONE_KEY, READS)
OP("rename", run_rename, 3, TWO_KEYS, WRITES)
OP("renamenx", run_renamenx, 3, TWO_KEYS, WRITES)
OP("copy", run_copy, -3, TWO_KEYS, WRITES)
OP("move", run_move, 3, ONE_KEY, WRITES)
OP("randomkey", run_randomkey, 1, SURVEY, READS)
OP("memory", run_memory, -2, KEY_AFTER_SUBCOMMAND, READS)
OP("object", run_object, -2, KEY_AFTER_SUBCOMMAND, READS)
OP("scan", run_scan, -2, SURVEY, READS)
OP("zc.scan", run_prefix_scan, 4, SURVEY, READS)
OP("keys", run_keys, 2, SURVEY, READS)

/* expiry */
OP("expire", run_expire, -3, ONE_KEY, WRITES)
OP("pexpire", run_pexpire, -3, ONE_KEY, WRITES)
OP("expireat", run_expireat, -3, ONE_KEY, WRITES)
OP("pexpireat", run_pexpireat, -3, ONE_KEY, WRITES)
OP("persist", run_persist, 2, ONE_KEY, WRITES)
OP("ttl", run_ttl, 2, ONE_KEY, READS)
OP("pttl", run_pttl, 2, ONE_KEY, READS)
OP("expiretime", run_expiretime, 2, ONE_KEY, READS)
OP("pexpiretime", run_pexpiretime, 2, ONE_KEY, READS)

/* caches */
OP("dbsize", run_dbsize, 1, SURVEY, READS)
OP("flushdb", run_flushdb, -1, NO_KEY, WRITES)
OP("flushall", run_flushall, -1, NO_KEY, WRITES)
OP("wait", run_wait, 3, NO_KEY, READS)
MIXED_OP("zc.cache", run_cache, cache_only_reads, -2, NO_KEY, WRITES, NEEDS_NO_CACHE)
MIXED_OP("zc.hotkeys", run_hotkeys, hotkeys_only_reads, -2, NO_KEY, WRITES)
OP("zc.dump", run_dump, -2, NO_KEY, READS)
OP("zc.restore", run_restore, -5, ONE_KEY, WRITES)

/* scripts and processors */
OP("eval", run_eval, -3, LIKELY_KEY, WRITES, SCRIPTED)
OP("evalsha", run_evalsha, -3, LIKELY_KEY, WRITES, SCRIPTED)
OP("eval_ro", run_eval, -3, LIKELY_KEY, READS, SCRIPTED)
OP("evalsha_ro", run_evalsha, -3, LIKELY_KEY, READS, SCRIPTED)
MIXED_OP("script", run_script, script_only_reads, -2, NO_KEY, WRITES, SCRIPTED)
OP("zc.process", run_process, -4, NO_KEY, WRITES, SCRIPTED)
MIXED_OP("zc.processor", run_processor, processor_only_reads, -2, NO_KEY, WRITES, SCRIPTED,
         NEEDS_NO_CACHE)

/* near caches, loads and events */
OP("zc.lookup", run_lookup, 2, ONE_KEY, READS)
OP("zc.touched", run_touched, -1, KEY_VALUE_PAIRS, READS)
OP("zc.fetch", run_fetch, -2, ONE_KEY, MAY_SLEEP) /* not READS: others wait for its lease */
OP("zc.fill", run_fill, -4, ONE_KEY, WRITES)
OP("zc.abandon", run_abandon, -3, ONE_KEY, WRITES)
OP("zc.overtake", run_overtake, 2, NO_KEY, WRITES)
OP("publish", run_publish, 3, SURVEY, WRITES)
OP("pubsub", run_pubsub, -2, SURVEY, READS)
OP("zc.events", run_events, -2, NO_KEY, READS, MAY_SLEEP, NEEDS_NO_CACHE)

/* queries */
MIXED_OP("zc.query", run_query, query_only_reads, -2, NO_KEY, WRITES)
OP("zc.query.more", run_query_more, 2, NO_KEY, READS)
MIXED_OP("zc.querystats", run_query_stats, query_stats_only_reads, -1, NO_KEY, WRITES)

/* administration */
MIXED_OP("slowlog", run_slowlog, slowlog_only_reads, -2, NO_KEY)
OP("zc.config", run_config, -2, NO_KEY, WRITES, HIDES_WORDS)
OP("zc.figures", run_figures, 1, NO_KEY, READS)
OP("zc.stats", run_stats, 1, NO_KEY, READS)
