/* libzcache: the C client of a zcache cluster. docs/library.md is its manual.
 *
 * Any number of threads may share a client, and their concurrent calls travel in one batch. Every
 * call ends by its deadline. A call that meets a failover is sent again, and applied at most once.
 * No function keeps a pointer to its arguments, prints, exits or raises a signal. */
#ifndef ZCACHE_H
#define ZCACHE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Only ZC_OK and ZC_MAYBE_APPLIED can mean that the data changed. */
typedef enum {
    ZC_OK,
    ZC_NOT_FOUND,     /* no such key, or field */
    ZC_UNMET,         /* the condition of a set did not hold */
    ZC_INVALID,       /* a bad argument; nothing was sent */
    ZC_REFUSED,       /* the cluster answered with an error, such as "OOM ..." */
    ZC_DENIED,        /* the wrong password, cluster name or protocol version */
    ZC_BUSY,          /* too many asynchronous calls are waiting */
    ZC_NO_RESOURCES,  /* this process is out of memory, threads or descriptors */
    ZC_NOT_APPLIED,   /* no answer in time; it changed nothing, and never will */
    ZC_MAYBE_APPLIED, /* no answer in time; the write may have been applied, or may yet be */
    ZC_LOAD_FAILED    /* this caller's load function failed */
} zc_status;

/* Says why this thread's latest failed call failed. ZC_NOT_FOUND and ZC_UNMET are no failures. */
const char *zc_error(void);
const char *zc_status_name(zc_status status);
const char *zc_version(void);

/* Borrowed bytes, of any value. */
typedef struct {
    const char *data;
    size_t length;
} zc_bytes;

static inline zc_bytes zc_text(const char *text) {
    zc_bytes bytes = {text, strlen(text)};
    return bytes;
}

/* ---- Clients ---- */

typedef struct zc_client zc_client;

/* How a near cache learns that its copies are old. */
typedef enum { ZC_NEAR_BY_KEYS, ZC_NEAR_BY_PREFIX, ZC_NEAR_BY_TTL } zc_near_strategy;

/* Zero or NULL picks a field's default. */
typedef struct {
    size_t size;                    /* sizeof(zc_options) */
    const char *nodes;              /* "HOST:PORT,..."; 127.0.0.1:7420 unless `zookeeper` is set */
    const char *zookeeper;          /* "HOST:PORT,...[/chroot]", to look the nodes up */
    const char *cluster;            /* any cluster; or "default" with `zookeeper` */
    const char *password;           /* none */
    const char *cache;              /* "default" */
    uint64_t timeout_ms;            /* for each call: 10,000 */
    size_t max_queued_bytes;        /* memory for unfinished asynchronous calls: 64 MiB */
    size_t near_max_bytes;          /* keeps what was read in this process; none */
    size_t near_max_entries;        /* no limit but the bytes */
    uint64_t near_max_staleness_ms; /* the hard bound: 1,000 */
    zc_near_strategy near_strategy; /* ZC_NEAR_BY_KEYS */
    const char *const *near_prefixes; /* for ZC_NEAR_BY_PREFIX, ending in NULL; all keys */
    bool tls;                         /* off, unless one of the next four is set */
    const char *tls_ca;   /* a PEM file of those who sign the nodes' certificates; the system's */
    const char *tls_cert; /* a PEM file, for nodes that demand a certificate; none */
    const char *tls_key;  /* its key */
    const char *tls_name; /* that each node's certificate must have; the host that is dialled */
    const char *zookeeper_auth; /* "USER:PASSWORD", if the nodes have it; none */
} zc_options;

/* Checks the options. The first call connects, so the cluster need not be up yet. */
zc_status zc_open(const zc_options *options, zc_client **client);

/* Makes another handle on the same connection. NULL or zero keeps the client's own setting. */
zc_status zc_share(zc_client *client, const char *cache, uint64_t timeout_ms, zc_client **handle);

/* Completes all asynchronous calls, then frees the handle. Not for use in a callback. */
void zc_close(zc_client *client);

/* ---- Operations ---- */

typedef enum {
    /*                    reads these fields           result                                    */
    ZC_GET,            /* key                          bytes, or ZC_NOT_FOUND                    */
    ZC_SET,            /* key, value, ttl_ms                                                     */
    ZC_SET_IF_ABSENT,  /* key, value, ttl_ms           may be ZC_UNMET                           */
    ZC_SET_IF_PRESENT, /* key, value, ttl_ms           may be ZC_UNMET                           */
    ZC_SET_IF_EQUAL,   /* key, value, ttl_ms, expected may be ZC_UNMET                           */
    ZC_DELETE,         /* key                          may be ZC_NOT_FOUND                       */
    ZC_INCREMENT,      /* key, amount                  integer: the new value                    */
    ZC_EXPIRE,         /* key, ttl_ms (not 0)          may be ZC_NOT_FOUND                       */
    ZC_PERSIST,        /* key                          integer: 1 if a TTL was removed           */
    ZC_TTL,            /* key                          integer: ms, -1 for none; or ZC_NOT_FOUND */
    ZC_SCAN,           /* key (prefix), cursor, amount items: keys; integer: next cursor, or 0   */
    ZC_STATISTICS,     /*                              bytes: the text of INFO                   */
    ZC_CLUSTER_STATUS, /*                              bytes: the JSON of ZC.STATUS              */
    ZC_COMMAND,        /* words, word_count            whatever that Redis command answers       */
    ZC_LIST_CACHES,    /* key (a name; empty for all)  bytes: JSON, with settings and statistics */
    ZC_HOT_KEYS,       /* amount                       items, hottest first: see zc_hot_key_at   */
    ZC_HOT_KEYS_RESET, /* amount                       the same; then a new period starts        */
    ZC_DUMP,           /* cursor, generation (least)   items: see zc_entry_at; integer: as scan  */
    ZC_RESTORE,        /* all that a zc_entry has      integer: 1, or 0 if it has expired        */

    /* Here `words` are the arguments; where there is an `amount`, that many keys come first. */
    ZC_PUT_PROCESSOR,   /* key (a name), value (Lua)                                             */
    ZC_GET_PROCESSOR,   /* key (a name)                bytes: the Lua, or ZC_NOT_FOUND           */
    ZC_DROP_PROCESSOR,  /* key (a name)                may be ZC_NOT_FOUND                       */
    ZC_LIST_PROCESSORS, /*                             items: names                              */
    ZC_PROCESS,         /* value (a name), key, words  bytes: JSON                               */
    ZC_PROCESS_KEYS,    /* value, amount, words        items: see zc_processed_at                */
    ZC_PROCESS_WHERE,   /* value, key (SQL), words     the same, for keys that meet a condition  */
    ZC_EVAL,            /* value (Lua), amount, words  whatever that Redis script answers        */
    ZC_QUERY,           /* value (SQL), words          bytes: JSON, the first page               */
    ZC_QUERY_MORE,      /* key (a page's "cursor")     bytes: JSON, the next page                */
    ZC_QUERY_STATS,     /*                             bytes: JSON                               */
    ZC_QUERY_RESET,     /*                             the same; then they start afresh          */
    ZC_QUERY_THRESHOLD, /* amount (ms)                 the same, with this threshold from now on */

    ZC_GET_WITH_TTL, /* key: as ZC_GET, and integer: ms, -1 for none */

    /* On a hash. Here `words` are fields and their values in turn. */
    ZC_GET_FIELD,       /* key, field          bytes, or ZC_NOT_FOUND                 */
    ZC_GET_FIELDS,      /* key                 items: a map of all; or ZC_NOT_FOUND   */
    ZC_SET_FIELD,       /* key, field, value   integer: 1 if the field is new         */
    ZC_SET_FIELDS,      /* key, words          integer: how many are new              */
    ZC_DELETE_FIELD,    /* key, field          may be ZC_NOT_FOUND                    */
    ZC_INCREMENT_FIELD, /* key, field, amount  integer: the new value                 */
    ZC_RESTORE_HASH     /* as ZC_RESTORE, with `words` in place of `value`            */
} zc_kind;

typedef struct {
    zc_kind kind;
    zc_bytes key, value, expected;
    uint64_t ttl_ms; /* for a set, 0 means the cache's default */
    int64_t amount;  /* for a scan, about how many entries to look at; 0 means 1,000 */
    int64_t cursor;  /* 0 starts a scan or a dump */
    const zc_bytes *words;
    size_t word_count;
    uint64_t expires_unix_ms; /* 0 means never */
    unsigned generation;
    zc_bytes field;
} zc_op;

typedef enum { ZC_NIL, ZC_TEXT, ZC_ERROR, ZC_INTEGER, ZC_BYTES, ZC_ARRAY, ZC_MAP } zc_type;

/* A failed operation's result is a ZC_ERROR, with the reason in `bytes`. */
typedef struct zc_result {
    zc_status status;
    zc_type type;
    int64_t integer;
    zc_bytes bytes;                /* a NUL follows them */
    const struct zc_result *items; /* a map's keys and values alternate */
    size_t item_count;
    void *memory; /* the library's own */
} zc_result;

/* Frees what the results hold, not the array. Results are always filled in, and safe to free. */
void zc_results_free(zc_result *results, size_t count);

/* Runs one operation, and returns its status. `result` may be NULL. */
zc_status zc_run(zc_client *client, const zc_op *op, zc_result *result);

/* Runs operations in order, not atomically. Returns ZC_OK if none failed; else ZC_MAYBE_APPLIED if
 * any ended so; else the first failure. If one is invalid, none is sent. `results` may be NULL. */
zc_status zc_batch(zc_client *client, const zc_op *ops, size_t count, zc_result *results);

/* Runs on the client's own thread, and borrows the results. It may make further calls. */
typedef void zc_callback(void *context, const zc_result *results, size_t count);

/* Queues a batch, behind this thread's earlier calls. If and only if it returns ZC_OK, `done`
 * (which may be NULL) is called, once. */
zc_status zc_submit(zc_client *client, const zc_op *ops, size_t count, zc_callback *done,
                    void *context);

/* Waits until every callback has returned, and none is due. Not for use in a callback. */
void zc_wait(zc_client *client);

/* ---- Shorthands for zc_run ---- */

zc_status zc_get(zc_client *client, zc_bytes key, zc_result *value);
zc_status zc_set(zc_client *client, zc_bytes key, zc_bytes value, uint64_t ttl_ms);
zc_status zc_delete(zc_client *client, zc_bytes key);
zc_status zc_increment(zc_client *client, zc_bytes key, int64_t amount, int64_t *value);
zc_status zc_get_field(zc_client *client, zc_bytes key, zc_bytes field, zc_result *value);
zc_status zc_get_fields(zc_client *client, zc_bytes key, zc_result *map);
zc_status zc_set_field(zc_client *client, zc_bytes key, zc_bytes field, zc_bytes value);
zc_status zc_command(zc_client *client, const zc_bytes *words, size_t count, zc_result *result);

/* ---- The near cache ---- */

typedef struct {
    size_t size; /* sizeof(zc_near_stats), set by the caller */
    uint64_t hits, misses, invalidations, evictions, flushes;
    uint64_t entries, bytes;
} zc_near_stats;

/* Of all the handles on the client's connection. ZC_INVALID if it has no near cache. */
zc_status zc_near_statistics(zc_client *client, zc_near_stats *stats);

/* ---- Loading on demand ---- */

typedef struct zc_load zc_load;

/* Reads `keys` from their source, on the caller's thread, and may use the client. It reports each
 * that it finds with zc_load_found. Any result but 0 means that the others failed. */
typedef int zc_load_function(void *context, const zc_bytes *keys, size_t count, zc_load *load);

/* Copies the value of `keys[index]`. A `ttl_ms` of 0 leaves that to the cache. */
zc_status zc_load_found(zc_load *load, size_t index, zc_bytes value, uint64_t ttl_ms);

typedef struct {
    size_t size; /* sizeof(zc_loader) */
    zc_load_function *load;
    void *context;
    uint64_t lease_ms;         /* after which another caller loads instead: 5,000 */
    uint64_t refresh_ahead_ms; /* one caller reloads an entry that has less time left; never */
    uint64_t not_found_ms; /* how long the cluster remembers that the source has none; no time */
} zc_loader;

/* As zc_get, but of all the callers in the cluster that miss a key, one loads and stores it while
 * the others wait. Results are as for zc_batch. The deadline is put off by the time that this
 * caller spends in its load function, which nothing interrupts. */
zc_status zc_get_or_load(zc_client *client, zc_bytes key, const zc_loader *loader,
                         zc_result *value);
zc_status zc_get_or_load_many(zc_client *client, const zc_bytes *keys, size_t count,
                              const zc_loader *loader, zc_result *values);

/* ---- Change events ---- */

typedef enum {
    ZC_EVENT_PUT,
    ZC_EVENT_DELETE,
    ZC_EVENT_EXPIRE,
    ZC_EVENT_EVICT,
    ZC_EVENT_CLEAR, /* the cache was cleared or dropped */
    ZC_EVENT_MISSED /* some events before the next were lost */
} zc_event_kind;

typedef struct {
    zc_event_kind kind;
    zc_bytes key;
    zc_bytes value;
    int has_value; /* only a put, if values were asked for, and never one that changed a hash */
} zc_event;

/* For one thread at a time. It has its own connection, and may outlive the client. */
typedef struct zc_watch zc_watch;

/* Follows the keys under `prefix` in the client's cache, from the moment that this returns. */
zc_status zc_watch_open(zc_client *client, zc_bytes prefix, int with_values, zc_watch **watch);

/* The next event, which lasts until the next call; or ZC_NOT_FOUND if none came in `wait_ms`. After
 * a failure, the watch goes on where it was. */
zc_status zc_watch_next(zc_watch *watch, uint64_t wait_ms, zc_event *event);
void zc_watch_close(zc_watch *watch);

/* ---- Hot keys and dumps ---- */

typedef struct {
    zc_bytes key;
    uint64_t count;
} zc_hot_key;

typedef struct {
    zc_bytes key, value;
    uint64_t expires_unix_ms; /* 0 means never */
    unsigned generation;
    const zc_result *hash; /* NULL for a string; its items are fields and their values in turn */
} zc_entry;

/* Each borrows one item of a result. At or past `item_count`, it is all zeros. */
zc_hot_key zc_hot_key_at(const zc_result *hot_keys, size_t index);
zc_entry zc_entry_at(const zc_result *page, size_t index);

/* ---- Named caches ---- */

typedef enum { ZC_POLICY_LRU = 1, ZC_POLICY_GENERATIONAL } zc_policy;
typedef enum { ZC_SAVE_ALL = 1, ZC_SAVE_GEN1, ZC_SAVE_GEN2, ZC_SAVE_NONE } zc_save;

typedef struct {
    const char *name, *value; /* an empty value removes the parameter */
} zc_param;

/* As a number in the settings, it removes a limit, the default TTL or the age. */
#define ZC_NONE UINT64_MAX

/* Zero or NULL leaves a setting as it is, which for a new cache is its default. */
typedef struct {
    size_t size; /* sizeof(zc_cache_settings) */
    uint64_t max_memory, max_entries, default_ttl_ms;
    zc_policy policy;
    zc_save save;           /* what a warm restart brings back; GEN1 includes generation 2 */
    uint64_t promote_after; /* hits */
    uint64_t gen0_age_ms;
    const char *ttl_rule; /* a Lua expression; "" removes it */
    const zc_param *params;
    size_t param_count;
} zc_cache_settings;

/* Succeeds also if the cache exists, and then leaves it as it is and sets `created` to 0.
 * `settings` and `created` may be NULL. */
zc_status zc_cache_create(zc_client *client, const char *name, const zc_cache_settings *settings,
                          int *created);

/* Changes all that the settings name, or nothing. */
zc_status zc_cache_change(zc_client *client, const char *name, const zc_cache_settings *settings);
zc_status zc_cache_clear(zc_client *client, const char *name);
zc_status zc_cache_drop(zc_client *client, const char *name);

/* Runs ZC_LIST_CACHES. A NULL name lists all. */
zc_status zc_cache_list(zc_client *client, const char *name, zc_result *json);

/* ---- Processors and queries ---- */

/* Shorthands for zc_run. An argument that is JSON is taken as that, and any other as text. */
zc_status zc_processor_put(zc_client *client, const char *name, zc_bytes source);
zc_status zc_process(zc_client *client, const char *name, zc_bytes key, const zc_bytes *arguments,
                     size_t count, zc_result *json);
zc_status zc_query(zc_client *client, const char *sql, const zc_bytes *arguments, size_t count,
                   zc_result *page);
zc_status zc_query_more(zc_client *client, zc_bytes cursor, zc_result *page);

typedef struct {
    zc_bytes key, json;
} zc_processed;

/* Borrows one item of a result. At or past `item_count`, it is all zeros. */
zc_processed zc_processed_at(const zc_result *result, size_t index);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
