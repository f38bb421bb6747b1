/* The handlers that the table's rows name, by the file that holds them. */
#pragma once

#include "server/ops/execution.h"

typedef void handler(struct execution *run);

/* reads.c */
handler run_get, run_getdel, run_mget, run_strlen, run_getrange;

/* writes.c */
handler run_set, run_setex, run_psetex, run_setnx, run_getset, run_mset, run_msetnx, run_delifeq;

/* counters.c */
handler run_incr, run_incrby, run_decr, run_decrby, run_incrbyfloat;

/* ranges.c */
handler run_append, run_setrange;

/* hash_reads.c */
handler run_hget, run_hmget, run_hlen, run_hstrlen, run_hexists, run_hkeys, run_hvals, run_hgetall;

/* hash_writes.c */
handler run_hset, run_hmset, run_hsetnx, run_hincrby, run_hincrbyfloat, run_hdel;

/* hash_samples.c */
handler run_hrandfield;

/* expiry.c */
handler run_expire, run_pexpire, run_expireat, run_pexpireat, run_persist, run_getex;
handler run_ttl, run_pttl, run_expiretime, run_pexpiretime;

/* keys.c */
handler run_del, run_exists, run_touch, run_type, run_randomkey, run_memory, run_object;

/* moves.c */
handler run_rename, run_renamenx, run_copy, run_move;

/* copies.c */
handler run_wait;

/* scans.c */
handler run_keys, run_scan, run_prefix_scan, run_hscan;

/* caches.c */
handler run_dbsize, run_flushdb, run_flushall, run_cache;
bool cache_only_reads(const struct request *request);

/* hot_keys.c */
handler run_hotkeys;
bool hotkeys_only_reads(const struct request *request);

/* queries.c */
handler run_query, run_query_more;
bool query_only_reads(const struct request *request);

/* query_stats.c */
handler run_query_stats;
bool query_stats_only_reads(const struct request *request);

/* processors.c */
handler run_processor;
bool processor_only_reads(const struct request *request);

/* processing.c */
handler run_process;

/* scripts.c */
handler run_eval, run_evalsha, run_script;
bool script_only_reads(const struct request *request);

/* near.c */
handler run_lookup, run_touched;

/* loading.c */
handler run_fetch, run_fill, run_abandon, run_overtake;

/* events.c */
handler run_events;

/* publishing.c */
handler run_publish, run_pubsub;

/* slow_log.c */
handler run_slowlog;

/* tuning.c */
handler run_config, run_figures, run_stats;

/* dump.c */
handler run_dump, run_restore;
