/* A dataset that runs commands as a leader does, and a follower that takes its effects. */
#pragma once

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "server/data/keyspace.h"
#include "server/ops/run.h"
#include "server/ops/table.h"
#include "tests/unit/test.h"

/* Unlike check's own, it reports nothing when it holds, which a long loop cannot afford. */
#define REQUIRE(condition, ...) ((condition) ? (void)0 : ck_abort_msg(__VA_ARGS__))

#define START_WALL_MS ((uint64_t)1700000000000)

struct leader {
    struct op_context context;
    struct columns effects;
    struct slice cache;
    struct reply reply;
    size_t turns; /* that the latest command took */
};

static inline struct leader *leader_open(uint64_t memory_limit, struct cache_settings settings) {
    struct leader *leader = must_allocate_zeroed(1, sizeof *leader);
    leader->context = (struct op_context){.dataset = dataset_open(),
                                          .effects = &leader->effects,
                                          .memory_limit = memory_limit,
                                          .now_wall_ms = START_WALL_MS};
    leader->reply.form = REPLY_RESP2;
    dataset_found(leader->context.dataset, 42, settings);
    return leader;
}

static inline struct leader *leader_open_unbounded(void) {
    return leader_open(UINT64_MAX, (struct cache_settings){0});
}

static inline void leader_close(struct leader *leader) {
    dataset_close(leader->context.dataset);
    columns_free(&leader->effects);
    columns_free(&leader->reply.columns);
    free(leader);
}

static inline struct dataset_stats leader_stats(const struct leader *leader) {
    return dataset_stats(leader->context.dataset);
}

static inline struct request request_of(const struct slice *words, size_t count) {
    return (struct request){op_find(words[0]), words, count};
}

/* One turn, into an empty reply. Returns how many requests were answered. */
static inline size_t leader_turn(struct leader *leader, const struct request *requests,
                                 size_t count, struct task **task) {
    columns_clear(&leader->reply.columns);
    return ops_run(&leader->context, &(struct batch){leader->cache, requests, count},
                   &leader->reply, task);
}

/* Runs one command to its end. The reply is a string that lasts until the next command. */
static inline const char *run_words(struct leader *leader, const struct slice *words,
                                    size_t count) {
    struct request request = request_of(words, count);
    struct task *task = NULL;
    for (leader->turns = 1; leader_turn(leader, &request, 1, &task) == 0; leader->turns++)
        REQUIRE(columns_size(&leader->reply.columns) == 0, "an unfinished command replied");
    REQUIRE(!task, "a finished command kept its task");
    *buffer_reserve(&leader->reply.columns.bytes, 1) = '\0';
    return leader->reply.columns.bytes.bytes;
}

#define WORDS(...) (struct slice[]){__VA_ARGS__}, COUNT_OF(((struct slice[]){__VA_ARGS__}))

/* The command's words lie between spaces. */
PRINTF_LIKE(2, 3) static inline const char *run(struct leader *leader, const char *format, ...) {
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);

    struct slice words[32] = {0};
    size_t count = 0;
    for (char *rest = line; rest;) words[count++] = slice_of(strsep(&rest, " "));
    return run_words(leader, words, count);
}

#define EXPECT(leader, command, reply) ck_assert_str_eq(run(leader, "%s", command), reply "\r\n")

#define EXPECT_PART(leader, command, part)               \
    do {                                                 \
        const char *whole = run(leader, "%s", command);  \
        ck_assert_msg(strstr(whole, part), "%s", whole); \
    } while (0)

/* Moves the clock, and does all the upkeep that is then due. */
static inline void leader_wait(struct leader *leader, uint64_t duration_ms) {
    leader->context.now_wall_ms += duration_ms;
    while (dataset_tick(leader->context.dataset, leader->context.now_wall_ms - START_WALL_MS))
        continue;
    while (ops_reclaim(&leader->context)) continue;
}

static inline long long integer_in(const char *reply) {
    REQUIRE(reply[0] == ':', "not an integer: %s", reply);
    return strtoll(reply + 1, NULL, 10);
}

/* Sets PREFIX0, PREFIX1 and so on. */
static inline void fill(struct leader *leader, const char *prefix, int count, const char *options) {
    for (int i = 0; i < count; i++)
        REQUIRE(run(leader, "SET %s%d v%s", prefix, i, options)[0] == '+', "SET failed");
}

/* The caller frees the bytes. */
static inline struct slice filler(size_t length) {
    return (struct slice){memset(must_allocate(length), 'x', length), length};
}

static inline void ship_effects(struct leader *leader, struct dataset *follower) {
    REQUIRE(dataset_apply(follower, columns_read(&leader->effects)), "the effects were refused");
    columns_clear(&leader->effects);
}

static inline struct dataset *follower_of(const struct leader *leader) {
    struct dataset *follower = dataset_open();
    const struct dataset *source = leader->context.dataset;
    dataset_found(follower, source->hash_seed, dataset_default_settings(source));
    return follower;
}

static inline void require_entry_in(void *cache, const struct entry *entry) {
    const struct entry *twin = cache_find(cache, cache_key(cache, entry_key(entry)));
    REQUIRE(twin && slice_equals(entry_value(twin), entry_value(entry)) &&
                entry_is_hash(twin) == entry_is_hash(entry) &&
                entry_expires_wall_ms(twin) == entry_expires_wall_ms(entry),
            "the copy differs at %.*s", (int)entry_key(entry).length, entry_key(entry).bytes);
}

static inline void assert_same_definitions(const struct dataset *source,
                                           const struct dataset *copy) {
    struct columns ours = {0}, theirs = {0};
    dataset_write_definitions(source, &ours);
    dataset_write_definitions(copy, &theirs);
    ck_assert(slice_equals(buffer_slice(&ours.numbers), buffer_slice(&theirs.numbers)) &&
              slice_equals(buffer_slice(&ours.bytes), buffer_slice(&theirs.bytes)));
    columns_free(&ours);
    columns_free(&theirs);
}

static inline void assert_same_data(const struct dataset *source, const struct dataset *copy) {
    assert_same_definitions(source, copy);
    ck_assert_uint_eq(dataset_stats(source).entries, dataset_stats(copy).entries);
    ck_assert_uint_eq(dataset_stats(source).used_bytes, dataset_stats(copy).used_bytes);
    KEYSPACES_EACH (keyspace, source) {
        const struct keyspace *twin = keyspace_by_id(copy, keyspace->id);
        uint64_t cursor = 0;
        do cursor = cache_scan(keyspace->cache, cursor, 1000, require_entry_in, twin->cache);
        while (cursor);
    }
}
