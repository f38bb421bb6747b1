/* Edits of hashes and strings, against a model and a follower. */
#include "proto/base/random.h"
#include "server/data/effect.h"
#include "server/store/hash.h"
#include "tests/unit/ops/leader.h"

enum { FIELDS = 600, MOST_PAIRS = 6, ABSENT = -1, LETTERS = 40000 };

/* A value is a stretch of `letters`. */
struct model {
    int starts[FIELDS], lengths[FIELDS];
};

struct trial {
    struct leader *leader;
    struct dataset *follower;
    uint64_t random;
    struct model model;
    char names[FIELDS][8], letters[LETTERS];
};

static int below(struct trial *trial, int bound) {
    return (int)random_below(&trial->random, (uint64_t)bound);
}

static struct trial *trial_open(void) {
    struct trial *trial = must_allocate_zeroed(1, sizeof *trial);
    trial->leader = leader_open_unbounded();
    trial->follower = follower_of(trial->leader);
    for (int i = 0; i < LETTERS; i++) trial->letters[i] = (char)('a' + below(trial, 26));
    for (int i = 0; i < FIELDS; i++) {
        if (i > 0) snprintf(trial->names[i], sizeof trial->names[i], "f%d", i);
        trial->model.lengths[i] = ABSENT;
    }
    return trial;
}

static void trial_close(struct trial *trial) {
    dataset_close(trial->follower);
    leader_close(trial->leader);
    free(trial);
}

static struct entry *entry_in(struct dataset *dataset, const char *key) {
    struct cache *cache = keyspace_by_id(dataset, DEFAULT_KEYSPACE)->cache;
    return cache_find(cache, cache_key(cache, slice_of(key)));
}

static struct slice modelled(const struct trial *trial, int field) {
    return (struct slice){trial->letters + trial->model.starts[field],
                          (size_t)trial->model.lengths[field]};
}

static void require_model_in(const struct trial *trial, struct dataset *dataset) {
    const struct entry *entry = entry_in(dataset, "h");
    struct slice hash = entry ? entry_value(entry) : EMPTY_HASH, value;
    REQUIRE(!entry || (entry_is_hash(entry) && hash_is_sound(hash)), "the hash is unsound");
    size_t count = 0, listed = 0;
    for (int i = 0; i < FIELDS; i++) {
        bool is_found = hash_find(hash, slice_of(trial->names[i]), &value);
        REQUIRE(is_found == (trial->model.lengths[i] != ABSENT), "field %d is misplaced", i);
        REQUIRE(!is_found || slice_equals(value, modelled(trial, i)), "field %d differs", i);
        count += is_found;
    }
    struct pair pair;
    for (size_t place = 0; hash_next(hash, &place, &pair);) listed++;
    REQUIRE(count == hash_count(hash) && count == listed, "the count differs");
}

/* Fills in an HSET or an HDEL, applies it to the model, and returns the reply that is due. */
static int draw_command(struct trial *trial, int span, int set_percent, struct slice *words,
                        size_t *count) {
    bool sets = below(trial, 100) < set_percent;
    words[(*count)++] = slice_of(sets ? "HSET" : "HDEL");
    words[(*count)++] = SLICE("h");
    int changed = 0;
    for (int left = 1 + below(trial, MOST_PAIRS); left > 0; left--) {
        int field = below(trial, span), *length = &trial->model.lengths[field];
        words[(*count)++] = slice_of(trial->names[field]);
        changed += sets == (*length == ABSENT);
        *length = sets ? below(trial, below(trial, 300) ? 6 : LETTERS / 2) : ABSENT;
        trial->model.starts[field] = below(trial, LETTERS / 2);
        if (sets) words[(*count)++] = modelled(trial, field);
    }
    return changed;
}

/* Runs the words after the first three twice in a script, which then fails. */
static void run_and_roll_back(struct leader *leader, struct slice *words, size_t count) {
    words[0] = SLICE("EVAL");
    words[1] = SLICE("redis.call(unpack(ARGV)) redis.call(unpack(ARGV)) error('undo')");
    words[2] = SLICE("0");
    REQUIRE(strstr(run_words(leader, words, count), "undo"), "the script did not get to its end");
}

START_TEST(random_changes_agree_with_a_model_on_the_leader_and_a_follower) {
    static const int spans[] = {3, 100, FIELDS, 140};
    struct trial *trial = trial_open();
    struct dataset *dataset = trial->leader->context.dataset;
    bool rolls_back = _i;
    int rounds_by_form[2] = {0};
    for (int round = 0; round < 6000; round++) {
        struct slice words[3 + 2 + 2 * MOST_PAIRS];
        struct model before = trial->model;
        size_t count = 3;
        int due =
            draw_command(trial, spans[round / 1500], round % 1500 < 600 ? 85 : 1, words, &count);
        if (rolls_back && below(trial, 4) == 0) {
            run_and_roll_back(trial->leader, words, count);
            trial->model = before;
        } else {
            REQUIRE(integer_in(run_words(trial->leader, words + 3, count - 3)) == due,
                    "miscounted");
        }
        if (round % 500 == 100)
            run(trial->leader, round % 1000 == 100 ? "EXPIRE h 99" : "PERSIST h");
        ship_effects(trial->leader, trial->follower);
        const struct entry *entry = entry_in(dataset, "h");
        if (entry) rounds_by_form[hash_is_packed(entry_value(entry))]++;
        if (round % 25) continue;
        require_model_in(trial, dataset);
        require_model_in(trial, trial->follower);
        if (!rolls_back) assert_same_data(dataset, trial->follower);
    }
    ck_assert(rounds_by_form[false] > 500 && rounds_by_form[true] > 500);
    trial_close(trial);
}
END_TEST

START_TEST(random_ranges_agree_with_a_model_on_the_leader_and_a_follower) {
    struct trial *trial = trial_open();
    struct dataset *dataset = trial->leader->context.dataset;
    struct buffer model = {0};
    while (model.length < 5 * MIB) {
        struct slice bytes = {trial->letters + below(trial, 99), (size_t)(1 + below(trial, 50))};
        bool appends = below(trial, 2);
        size_t offset =
            appends ? model.length : (size_t)below(trial, (int)(model.length * 3 / 2 + 9));
        char digits[24];
        snprintf(digits, sizeof digits, "%zu", offset);
        struct slice words[] = {{0},        {0},
                                {0},        slice_of(appends ? "APPEND" : "SETRANGE"),
                                SLICE("s"), appends ? bytes : slice_of(digits),
                                bytes};
        size_t count = COUNT_OF(words) - appends;
        if (model.length && below(trial, 3) == 0) {
            run_and_roll_back(trial->leader, words, count);
        } else {
            size_t added = MAX(offset + bytes.length, model.length) - model.length;
            memset(buffer_extend(&model, added), 0, added);
            memcpy(model.bytes + offset, bytes.bytes, bytes.length);
            REQUIRE(integer_in(run_words(trial->leader, words + 3, count - 3)) ==
                        (long long)model.length,
                    "wrong length");
        }
        REQUIRE(columns_size(&trial->leader->effects) < 2 * KIB, "the log took the whole value");
        ship_effects(trial->leader, trial->follower);
        REQUIRE(slice_equals(entry_value(entry_in(dataset, "s")), buffer_slice(&model)), "differs");
        assert_same_data(dataset, trial->follower);
    }
    buffer_free(&model);
    trial_close(trial);
}
END_TEST

START_TEST(a_rollback_keeps_a_small_hashs_order_and_type) {
    struct leader *leader = leader_open_unbounded();
    EXPECT(leader, "HSET h a 1 b 2 c 3", ":3");
    EXPECT_PART(leader,
                "EVAL redis.call('HSET','h','b','long','d','4');redis.call('HDEL','h','a');"
                "redis.call('SET','h','x');error('undo') 0",
                "undo");
    EXPECT(leader, "HVALS h", "*3\r\n$1\r\n1\r\n$1\r\n2\r\n$1\r\n3");
    leader_close(leader);
}
END_TEST

static const char *set_field(struct leader *leader, const char *field, struct slice value) {
    return run_words(leader, WORDS(SLICE("HSET"), SLICE("h"), slice_of(field), value));
}

START_TEST(a_hash_is_limited_and_a_field_costs_only_itself) {
    struct leader *leader = leader_open_unbounded();
    leader->context.effects = NULL;
    struct slice large = filler(23 * MIB);
    ck_assert_str_eq(set_field(leader, "a", large), ":1\r\n");
    ck_assert_str_eq(set_field(leader, "b", large), ":1\r\n");
    ck_assert_str_eq(set_field(leader, "c", large),
                     "-ERR the hash would be over the limit of 48 MiB\r\n");
    large.length--;
    ck_assert_str_eq(set_field(leader, "a", large), ":0\r\n");
    ck_assert(hash_is_sound(entry_value(entry_in(leader->context.dataset, "h"))));
    EXPECT_PART(leader, "HMGET h a a a a a a a a a a a a", "ask for fewer fields");
    EXPECT_PART(leader, "HRANDFIELD h -12 WITHVALUES", "ask for fewer fields");
    EXPECT_PART(leader, "HRANDFIELD h -1000001", "out of range");

    /* Two copies of this hash would be more than a transaction may keep. */
    leader->context.effects = &leader->effects;
    EXPECT(leader,
           "EVAL redis.call('HSET','h','c','1');redis.call('HDEL','h','c');"
           "return(redis.call('HSET','h','d','2')) 0",
           ":1");
    ck_assert_uint_lt(columns_size(&leader->effects), KIB);
    free((char *)large.bytes);
    leader_close(leader);
}
END_TEST

START_TEST(a_growing_hash_evicts_others_and_is_refused_once_it_cannot_fit) {
    struct leader *leader = leader_open(100 * KIB, (struct cache_settings){0});
    fill(leader, "k", 2000, "");
    int count = 0;
    while (run(leader, "HSET h field%d value", count)[0] == ':') {
        REQUIRE(leader_stats(leader).used_bytes <= 100 * KIB, "over the limit");
        count++;
    }
    EXPECT_PART(leader, "HSET h one-field-more value", "-OOM");
    ck_assert_int_gt(count, 3000);
    ck_assert_int_eq(integer_in(run(leader, "HLEN h")), count);
    EXPECT(leader, "HSET h field1 other", ":0");
    leader_close(leader);
}
END_TEST

START_TEST(a_new_hash_takes_the_default_ttl_and_keeps_it) {
    struct leader *leader = leader_open(UINT64_MAX, (struct cache_settings){.default_ttl_ms = 900});
    EXPECT(leader, "HINCRBY h a 2", ":2");
    leader_wait(leader, 400);
    EXPECT(leader, "HSET h b 1", ":1");
    EXPECT(leader, "HDEL h a a", ":1");
    EXPECT(leader, "PTTL h", ":500");
    leader_wait(leader, 500);
    EXPECT(leader, "HLEN h", ":0");
    leader_close(leader);
}
END_TEST

static bool takes(struct dataset *dataset, struct effect effect) {
    struct columns effects = {0};
    effect_write(&effect, &effects);
    bool is_taken = dataset_apply(dataset, columns_read(&effects));
    columns_free(&effects);
    return is_taken;
}

START_TEST(a_follower_skips_edits_of_what_it_lacks_and_refuses_malformed_ones) {
    struct leader *leader = leader_open_unbounded();
    struct dataset *dataset = leader->context.dataset;
    EXPECT(leader, "HSET h a 1", ":1");
    EXPECT(leader, "SET s text", "+OK");
    struct cache_key h = {.text = SLICE("h")}, s = {.text = SLICE("s")},
                     absent = {.text = SLICE("x")};
    ck_assert(takes(dataset,
                    (struct effect){EFFECT_SET_FIELDS, .key = absent, .value = SLICE("\1\1bb")}));
    ck_assert(
        takes(dataset, (struct effect){EFFECT_SET_FIELDS, .key = s, .value = SLICE("\1\1bb")}));
    ck_assert(takes(
        dataset, (struct effect){EFFECT_SET_RANGE, .key = h, .value = SLICE("\xff"), .length = 1}));
    ck_assert(
        !takes(dataset, (struct effect){EFFECT_SET_FIELDS, .key = h, .value = SLICE("\1\2bb")}));
    ck_assert(!takes(dataset, (struct effect){EFFECT_SET_RANGE, .key = s, .value = SLICE("ab"),
                                              .offset = 1, .length = 2}));
    ck_assert(!takes(dataset, (struct effect){EFFECT_PUT, .is_hash = true, .key = h,
                                              .value = SLICE("\2\1\1bb")}));
    EXPECT(leader, "DBSIZE", ":2");
    EXPECT(leader, "GET s", "$4\r\ntext");
    EXPECT(leader, "HVALS h", "*1\r\n$1\r\n1");
    leader_close(leader);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, random_changes_agree_with_a_model_on_the_leader_and_a_follower, 0,
                        2);
    tcase_add_test(tests, random_ranges_agree_with_a_model_on_the_leader_and_a_follower);
    tcase_add_test(tests, a_rollback_keeps_a_small_hashs_order_and_type);
    tcase_add_test(tests, a_hash_is_limited_and_a_field_costs_only_itself);
    tcase_add_test(tests, a_growing_hash_evicts_others_and_is_refused_once_it_cannot_fit);
    tcase_add_test(tests, a_new_hash_takes_the_default_ttl_and_keeps_it);
    tcase_add_test(tests, a_follower_skips_edits_of_what_it_lacks_and_refuses_malformed_ones);
}
