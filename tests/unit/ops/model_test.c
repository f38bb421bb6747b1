/* Seeded random commands, against an array that keeps exact LRU order by brute force. */
#include "tests/unit/ops/leader.h"

enum { KEYS = 150, MAX_ENTRIES = 70, STEPS = 15000 };

struct item {
    bool present;
    long long value;
    uint64_t expires_wall_ms, used_at, touches;
};

struct model {
    struct leader *leader;
    uint64_t random, clock;
    int max_entries;
    struct item items[KEYS];
    struct buffer expected;
};

static int pick(struct model *model, int bound) {
    return (int)random_below(&model->random, bound);
}

static uint64_t now(const struct model *model) {
    return model->leader->context.now_wall_ms;
}

static struct item *look_up(struct model *model, int key) {
    struct item *item = &model->items[key];
    if (item->expires_wall_ms <= now(model)) item->present = false;
    return item;
}

static void touch(struct model *model, struct item *item) {
    item->used_at = ++model->clock;
    item->touches++;
}

static void put(struct model *model, struct item *item, long long value, uint64_t expires_wall_ms) {
    *item =
        (struct item){true, value, expires_wall_ms, .touches = item->present ? item->touches : 0};
    touch(model, item);
}

static int evict_to_limit(struct model *model) {
    for (;;) {
        struct item *oldest = NULL;
        int count = 0;
        for (struct item *item = model->items; item < model->items + KEYS; item++) {
            count += item->present;
            if (item->present && (!oldest || item->used_at < oldest->used_at)) oldest = item;
        }
        if (count <= model->max_entries) return count;
        oldest->present = false;
    }
}

static void expect_value(struct model *model, const struct item *item) {
    if (item->present)
        buffer_printf(&model->expected, "$%d\r\n%lld\r\n", snprintf(NULL, 0, "%lld", item->value),
                      item->value);
    else
        buffer_printf(&model->expected, "$-1\r\n");
}

static void expect_integer(struct model *model, long long number) {
    buffer_printf(&model->expected, ":%lld\r\n", number);
}

static void expect_read(struct model *model, int key) {
    struct item *item = look_up(model, key);
    expect_value(model, item);
    if (item->present) touch(model, item);
}

static const char *step_get(struct model *model, int key) {
    expect_read(model, key);
    return run(model->leader, "GET k%d", key);
}

static const char *step_mget(struct model *model, int key) {
    int other = pick(model, KEYS);
    buffer_printf(&model->expected, "*2\r\n");
    expect_read(model, key);
    expect_read(model, other);
    return run(model->leader, "MGET k%d k%d", key, other);
}

static const char *step_set(struct model *model, int key) {
    struct item *item = look_up(model, key);
    int condition = pick(model, 4), timing = pick(model, 3), value = pick(model, 3);
    const char *conditions[] = {"", " NX", " XX", " IFEQ 1"};
    bool holds[] = {true, !item->present, item->present, item->present && item->value == 1};
    const char *timings[] = {"", " PX 40", " KEEPTTL"};
    uint64_t times[] = {EXPIRES_NEVER, now(model) + 40,
                        item->present ? item->expires_wall_ms : EXPIRES_NEVER};
    bool gets = pick(model, 2);

    if (gets)
        expect_value(model, item);
    else
        buffer_printf(&model->expected, holds[condition] ? "+OK\r\n" : "$-1\r\n");
    if (holds[condition])
        put(model, item, value, times[timing]);
    else if (item->present)
        touch(model, item);
    return run(model->leader, "SET k%d %d%s%s%s", key, value, conditions[condition],
               timings[timing], gets ? " GET" : "");
}

static const char *step_mset(struct model *model, int key) {
    int other = pick(model, KEYS);
    put(model, look_up(model, key), 1, EXPIRES_NEVER);
    put(model, look_up(model, other), 2, EXPIRES_NEVER);
    buffer_printf(&model->expected, "+OK\r\n");
    return run(model->leader, "MSET k%d 1 k%d 2", key, other);
}

static const char *step_incrby(struct model *model, int key) {
    struct item *item = look_up(model, key);
    long long addend = (long long)random_next(&model->random) >> (20 + pick(model, 44));
    if (item->present)
        put(model, item, item->value + addend, item->expires_wall_ms);
    else
        put(model, item, addend, EXPIRES_NEVER);
    expect_integer(model, item->value);
    return run(model->leader, "INCRBY k%d %lld", key, addend);
}

static const char *step_del(struct model *model, int key) {
    struct item *item = look_up(model, key);
    expect_integer(model, item->present);
    item->present = false;
    return run(model->leader, "DEL k%d", key);
}

static const char *step_pexpire(struct model *model, int key) {
    struct item *item = look_up(model, key);
    int ttl_ms = pick(model, 100) - 5;
    expect_integer(model, item->present);
    touch(model, item);
    item->expires_wall_ms = now(model) + ttl_ms;
    look_up(model, key);
    return run(model->leader, "PEXPIRE k%d %d", key, ttl_ms);
}

static const char *step_persist(struct model *model, int key) {
    struct item *item = look_up(model, key);
    expect_integer(model, item->present && item->expires_wall_ms != EXPIRES_NEVER);
    touch(model, item);
    item->expires_wall_ms = EXPIRES_NEVER;
    return run(model->leader, "PERSIST k%d", key);
}

static const char *step_pttl(struct model *model, int key) {
    const struct item *item = look_up(model, key);
    long long ttl_ms = item->expires_wall_ms == EXPIRES_NEVER
                           ? -1
                           : (long long)(item->expires_wall_ms - now(model));
    expect_integer(model, item->present ? ttl_ms : -2);
    return run(model->leader, "PTTL k%d", key);
}

static const char *step_frequency(struct model *model, int key) {
    const struct item *item = look_up(model, key);
    if (item->present)
        expect_integer(model, (long long)item->touches);
    else
        expect_value(model, item);
    return run(model->leader, "OBJECT FREQ k%d", key);
}

static const char *step_time(struct model *model, int key) {
    model->leader->context.now_wall_ms += key % 4;
    if (pick(model, 4) == 0) {
        while (ops_reclaim(&model->leader->context)) continue;
        dataset_tidy(model->leader->context.dataset);
        for (int i = 0; i < KEYS; i++) look_up(model, i);
    }
    expect_integer(model, evict_to_limit(model));
    return run(model->leader, "DBSIZE");
}

static const char *step_restore(struct model *model, int key) {
    put(model, look_up(model, key), 7, now(model) + 30);
    expect_integer(model, 1);
    return run(model->leader, "ZC.RESTORE k%d 7 %llu 0", key, (unsigned long long)now(model) + 30);
}

/* Ties fall either way, so only the count is compared. */
static const char *step_hottest(struct model *model, int key) {
    leader_wait(model->leader, 0);
    bool resets = key < 10;
    uint64_t most = 0;
    for (int i = 0; i < KEYS; i++) {
        struct item *item = look_up(model, i);
        if (item->present) most = MAX(most, item->touches);
        if (resets) item->touches = 0;
    }
    const char *reply = run(model->leader, resets ? "ZC.HOTKEYS 1 RESET" : "ZC.HOTKEYS 1");
    if (most == 0) {
        buffer_printf(&model->expected, "*0\r\n");
        return reply;
    }
    expect_integer(model, (long long)most);
    return strchr(reply, ':');
}

static const char *step_limit(struct model *model, int key) {
    model->max_entries = MAX_ENTRIES - key % 10;
    run(model->leader, "ZC.CACHE SET default MAX-ENTRIES %d", model->max_entries);
    leader_wait(model->leader, 0);
    for (int i = 0; i < KEYS; i++) look_up(model, i);
    expect_integer(model, evict_to_limit(model));
    return run(model->leader, "DBSIZE");
}

START_TEST(replies_match_the_model_and_a_follower_matches_the_leader) {
    static const char *(*const steps[])(struct model *, int) = {
        step_get,       step_mget, step_set,     step_set,     step_mset,
        step_incrby,    step_del,  step_pexpire, step_persist, step_pttl,
        step_frequency, step_time, step_restore, step_hottest, step_limit,
    };
    struct model model = {leader_open(MIB, (struct cache_settings){.max_entries = MAX_ENTRIES}),
                          .random = _i, .max_entries = MAX_ENTRIES};
    struct dataset *follower = follower_of(model.leader);

    for (int step = 0; step < STEPS; step++) {
        model.expected.length = 0;
        int kind = pick(&model, COUNT_OF(steps));
        const char *reply = steps[kind](&model, pick(&model, KEYS));
        REQUIRE(strcmp(reply, model.expected.bytes) == 0, "step %d, kind %d: %s, not %s", step,
                kind, reply, model.expected.bytes);
        evict_to_limit(&model);
        if (pick(&model, 200) > 0) continue;
        ship_effects(model.leader, follower);
        assert_same_data(model.leader->context.dataset, follower);
    }
    ck_assert_uint_gt(leader_stats(model.leader).evictions, 100);
    ck_assert_uint_gt(leader_stats(model.leader).expiries, 100);
    buffer_free(&model.expected);
    dataset_close(follower);
    leader_close(model.leader);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, replies_match_the_model_and_a_follower_matches_the_leader, 0, 6);
}
