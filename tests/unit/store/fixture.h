/* A pool with one cache for each test, and numbered keys. */
#pragma once

#include <stdlib.h>

#include "proto/base/bounds.h"
#include "server/store/cache.h"
#include "tests/unit/test.h"

/* Cheaper than ck_assert, which writes down every check that passes. */
#define REQUIRE(condition) ((condition) ? (void)0 : ck_abort_msg("%s", #condition))

enum { SEED = 7, KEY_BYTES = 16 };

static struct pool *pool;
static struct cache *cache;
static char filler[MAX_VALUE_BYTES];

static void open_store(void) {
    pool = pool_open();
    cache = cache_open(pool, SEED);
}

static void close_store(void) {
    cache_close(cache);
    ck_assert_uint_eq(pool_used_bytes(pool), 0);
    pool_close(pool);
}

/* Good until the next call. */
static inline struct cache_key numbered(uint64_t number) {
    static uint64_t words[KEY_BYTES / sizeof number];
    words[0] = number;
    return cache_key(cache, (struct slice){(const char *)words, KEY_BYTES});
}

static inline uint64_t number_of(const struct entry *entry) {
    uint64_t number;
    memcpy(&number, entry_key(entry).bytes, sizeof number);
    return number;
}

static inline void put_numbered(uint64_t number, size_t value_length, uint64_t expires_wall_ms) {
    cache_put(cache, numbered(number), (struct slice){filler, value_length}, expires_wall_ms);
}

static inline void tidy_fully(void) {
    while (pool_tidy(pool)) continue;
}
