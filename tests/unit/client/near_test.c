#include <stdlib.h>

#include "tests/unit/client/script.h"

#define SCRIPT                         \
    {                                  \
        ZC_EVAL, .value = { "...", 3 } \
    }

static void begin_with(zc_near_strategy strategy) {
    static const char *const prefixes[] = {"k", "user:", NULL};
    script.near = (struct near_config){MIB, 0, 1000000, strategy, prefixes};
    begin(1, A);
}

/* Answers the whole Request: each lookup with `value`, and anything else with 1. */
static void reply(const char *value, int64_t left_ms) {
    struct columns results = {0};
    for (const char *words = script.last.words; *words; words = strchr(words, ';') + 1) {
        bool looks_up = slice_starts_with(slice_of(words), SLICE("ZC.LOOKUP"));
        if (looks_up) {
            columns_put_number(&results, WIRE__KIND__ARRAY);
            columns_put_number(&results, 2);
            columns_put_number(&results, WIRE__KIND__BYTES);
            columns_put_bytes(&results, slice_of(value));
        }
        columns_put_number(&results, WIRE__KIND__INTEGER);
        columns_put_number(&results, looks_up ? (uint64_t)left_ms : 1);
    }
    respond_with(WIRE__VERDICT__ANSWERED, script.last.count, results);
}

/* NULL voids all. */
static void invalidate(const char *key, bool after_response) {
    uint64_t length = key ? strlen(key) : 0;
    Wire__Invalidate message = WIRE__INVALIDATE__INIT;
    message.all = !key;
    message.after_response = after_response;
    message.shape = &length;
    message.n_shape = key != NULL;
    tell(script.last.link, FRAME_INVALIDATE, &message.base, (struct slice){key, length});
}

static void fill(const char *key, int64_t left_ms) {
    SUBMIT(1000, {ZC_GET, .key = zc_text(key)});
    pass_ms(0);
    reply("1", left_ms);
}

/* The number that a read would get from the near cache, or 0. */
static long peek_in(const char *cache, const char *key) {
    zc_result result;
    struct client_job job = {&(zc_op){ZC_GET, .key = zc_text(key)}, &result, 1, .cache = cache};
    if (!near_serve(engine_near(script.engine), &job, script.now_us)) return 0;
    long number = strtol(result.bytes.data, NULL, 10);
    zc_results_free(&result, 1);
    return number;
}

static long peek(const char *key) {
    return peek_in("", key);
}

static void answer_for_ms(unsigned ms) {
    for (unsigned i = 0; i < ms; i++) {
        pass_ms(1);
        if (script.last.count) reply("1", -1);
    }
}

START_TEST(a_copy_is_served_in_its_own_cache_until_it_is_invalidated) {
    begin_with(ZC_NEAR_BY_KEYS);
    fill("k", -1);
    ck_assert_str_eq(script.last.words, "ZC.LOOKUP k;");
    ck_assert_int_eq(script.calls[0].results[0].integer, 0);
    fill("x", -1);
    ck_assert(peek("k") && !peek_in("red", "k"));
    invalidate("k", false);
    ck_assert(!peek("k") && peek("x"));
    invalidate(NULL, false);
    ck_assert(!peek("x"));
    zc_near_stats stats = near_statistics(engine_near(script.engine));
    ck_assert(stats.hits == 2 && stats.misses == 5 && stats.invalidations == 1 &&
              stats.flushes == 1);
}
END_TEST

START_TEST(the_bound_and_the_expiry_count_from_the_sending) {
    begin_with(ZC_NEAR_BY_KEYS);
    SUBMIT(1000, GET("k"));
    pass_ms(100);
    reply("1", -1);
    pass_ms(899);
    ck_assert(peek("k"));
    pass_ms(1);
    ck_assert(!peek("k"));
    reply("", 0); /* a ping, sent 400 ms ago */
    ck_assert(peek("k"));

    SUBMIT(1000, GET("brief"));
    pass_ms(20);
    reply("1", 50);
    pass_ms(8);
    ck_assert_int_eq(SUBMIT(1000, {ZC_GET_WITH_TTL, .key = zc_text("brief")})->results[0].integer,
                     21);
    pass_ms(22);
    ck_assert(!peek("brief"));
}
END_TEST

START_TEST(an_answer_that_needs_no_leader_vouches_for_nothing) {
    begin_with(ZC_NEAR_BY_KEYS);
    fill("k", -1);
    pass_ms(200);
    SUBMIT(1000, {.kind = ZC_STATISTICS});
    pass_ms(0);
    answer();
    pass_ms(800);
    ck_assert(!peek("k"));
}
END_TEST

START_TEST(a_new_link_is_tracked_afresh_and_a_resent_read_is_not_kept) {
    begin_with(ZC_NEAR_BY_KEYS);
    fill("k", -1);
    struct call *resent = SUBMIT(1000, GET("x"));
    pass_ms(0);
    cut_link();
    ck_assert(!peek("k"));
    reply("7", -1);
    ck_assert_uint_eq(script.tracks, 2);
    ck_assert_str_eq(resent->results[0].bytes.data, "7");
    ck_assert(!peek("x"));
}
END_TEST

START_TEST(what_a_script_changes_after_a_read_of_the_same_request_is_not_served) {
    begin_with(_i);
    SUBMIT(1000, GET("k"), SCRIPT);
    pass_ms(0);
    if (_i != ZC_NEAR_BY_TTL) invalidate("k", true);
    reply("1", -1);
    ck_assert(!peek("k"));
}
END_TEST

START_TEST(a_write_in_doubt_voids_copies_and_the_reads_that_travel_with_it) {
    begin_with(_i);
    fill("k", -1);
    SUBMIT(1000, GET("k2"));
    struct call *write = SUBMIT(50, SCRIPT);
    pass_ms(60);
    ck_assert_int_eq(status_of(write, 0), ZC_MAYBE_APPLIED);
    ck_assert(!peek("k"));
    reply("1", -1);
    ck_assert(!peek("k2"));
}
END_TEST

START_TEST(a_queued_write_holds_back_only_what_it_may_change) {
    begin_with(ZC_NEAR_BY_KEYS);
    fill("k", -1);
    fill("x", -1);
    SUBMIT(1000, INCREMENT("k"));
    ck_assert(!peek("k") && peek("x"));
    SUBMIT(1000, SCRIPT);
    ck_assert(!peek("x"));
    pass_ms(0);
    answer();
    ck_assert(!peek("k") && peek("x"));
}
END_TEST

START_TEST(a_batch_sends_only_what_it_lacks_and_calls_finish_in_order) {
    begin_with(ZC_NEAR_BY_KEYS);
    fill("k", -1);
    struct call *mixed = SUBMIT(1000, GET("k"), GET("x"), GET("k"), GET("y"));
    struct call *served = SUBMIT(1000, GET("k"));
    struct call *hasty = SUBMIT(10, GET("k"));
    struct call *writing = SUBMIT(1000, GET("k"), INCREMENT("k"), GET("k"));
    pass_ms(0);
    ck_assert_str_eq(script.last.words, "ZC.LOOKUP x;ZC.LOOKUP y;INCRBY k 1;ZC.LOOKUP k;");
    ck_assert(hasty->finished && !served->finished);
    reply("2", -1);
    for (size_t i = 0; i < 4; i++)
        ck_assert_str_eq(mixed->results[i].bytes.data, i % 2 ? "2" : "1");
    ck_assert(mixed->finished < served->finished && served->finished < writing->finished);
    ck_assert_str_eq(writing->results[2].bytes.data, "2");
}
END_TEST

START_TEST(a_reset_fails_a_batch_up_to_its_last_write_but_not_its_hits) {
    begin_with(ZC_NEAR_BY_KEYS);
    fill("k", -1);
    struct call *call = SUBMIT(1000, GET("x"), GET("k"), INCREMENT("n"), GET("y"));
    pass_ms(0);
    cut_link();
    respond(WIRE__VERDICT__STALE_TICKET, 3);
    pass_ms(20);
    reply("2", -1);
    const zc_status statuses[] = {ZC_NOT_APPLIED, ZC_OK, ZC_MAYBE_APPLIED, ZC_OK};
    for (size_t i = 0; i < 4; i++) ck_assert_int_eq(status_of(call, i), statuses[i]);
}
END_TEST

START_TEST(keys_outside_the_prefixes_are_not_kept) {
    begin_with(ZC_NEAR_BY_PREFIX);
    SUBMIT(1000, GET("user:1"), GET("user"));
    pass_ms(0);
    ck_assert_str_eq(script.last.words, "ZC.LOOKUP user:1;GET user;");
    reply("1", -1);
    ck_assert(peek("user:1") && !peek("user"));
}
END_TEST

START_TEST(by_ttl_a_copy_outlives_its_link_but_not_the_bound) {
    begin_with(ZC_NEAR_BY_TTL);
    fill("k", -1);
    cut_link();
    for (unsigned i = 0; i < 10; i++) {
        ck_assert(peek("k"));
        answer_for_ms(100);
    }
    ck_assert(!peek("k"));
    ck_assert_uint_eq(script.tracks, 0);
}
END_TEST

START_TEST(hits_are_reported_to_their_cache_and_an_idle_client_falls_silent) {
    begin_with(ZC_NEAR_BY_KEYS);
    submit(1000, "red", &(zc_op)GET("k"), 1);
    pass_ms(0);
    reply("1", -1);
    for (unsigned i = 0; i < 10007; i++) peek_in("red", "k");
    pass_ms(250);
    ck_assert_str_eq(script.last.words, "ZC.TOUCHED k 10007;");
    ck_assert_str_eq(script.last.cache, "red");
    answer_for_ms(3000);
    ck_assert(peek_in("red", "k"));
    answer_for_ms(7000);
    ck_assert_uint_le(script.sendings, 20);
    ck_assert_uint_eq(engine_turn(script.engine, script.now_us), UINT64_MAX);
}
END_TEST

/* A node with one counter, which another client raises too. Its frames wait for `deliver`. */
static struct model {
    long value, own,
        shown; /* the latest; the latest that this client wrote; in the waiting reply */
    uint64_t replaced_us[4096];
    unsigned sending;
    bool tracked, owes_notice, has_run;
} model;

static void raise_value(void) {
    model.replaced_us[model.value++] = script.now_us;
    model.owes_notice |= model.tracked;
    model.tracked = false;
}

static void deliver(bool tracks) {
    if (tracks && model.owes_notice && script.last.link) invalidate("k", model.has_run);
    model.owes_notice = false;
    if (!model.has_run) return;
    model.has_run = false;
    char text[24];
    snprintf(text, sizeof text, "%ld", model.shown);
    reply(text, -1);
}

static void run_request(bool tracks) {
    if (model.has_run || !script.last.link || !script.last.count) return;
    deliver(tracks);
    model.shown = model.value;
    model.tracked |= strstr(script.last.words, "ZC.LOOKUP") != NULL;
    if (strstr(script.last.words, "EVAL")) {
        raise_value();
        model.own = model.value;
    }
    model.has_run = true;
    model.sending = script.sendings;
}

static void submit_anew(const zc_op *ops, size_t count) {
    if (script.call_count && !script.calls[0].finished) return;
    zc_results_free(script.calls[0].results, 4);
    script.calls[0].finished = script.call_count = 0;
    submit(100000, "", ops, count);
    pass_ms(0);
}

START_TEST(no_hit_is_older_than_the_bound_or_than_an_own_write) {
    uint64_t random = (uint64_t)_i;
    bool tracks = _i % 3 != ZC_NEAR_BY_TTL;
    begin_with(_i % 3);
    model = (struct model){.value = 1};
    script.nodes[B].state = script.nodes[C].state = DOWN;
    unsigned hits = 0;
    for (unsigned step = 0; step < COUNT_OF(model.replaced_us) - 1; step++) {
        uint64_t dice = random_below(&random, 100);
        if (dice < 5) {
            raise_value();
        } else if (dice < 30) {
            submit_anew((zc_op[]){GET("k"), SCRIPT}, dice < 8 ? 2 : 1);
        } else if (dice < 55) {
            run_request(tracks);
        } else if (dice < 75) {
            deliver(tracks);
        } else if (dice < 76 && script.last.link) {
            model.tracked = model.owes_notice = model.has_run = false;
            cut_link();
        } else {
            pass_ms(random_below(&random, dice < 80 ? 900 : 20));
        }
        if (script.sendings != model.sending) model.has_run = false; /* its link has gone */
        long seen = peek("k");
        hits += seen != 0;
        if (!seen || seen == model.value) continue;
        ck_assert_uint_lt(script.now_us, model.replaced_us[seen] + script.near.staleness_us);
        ck_assert_int_ge(seen, model.own);
    }
    ck_assert_uint_gt(hits, 100);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, NULL, end);
    tcase_add_test(tests, a_copy_is_served_in_its_own_cache_until_it_is_invalidated);
    tcase_add_test(tests, the_bound_and_the_expiry_count_from_the_sending);
    tcase_add_test(tests, an_answer_that_needs_no_leader_vouches_for_nothing);
    tcase_add_test(tests, a_new_link_is_tracked_afresh_and_a_resent_read_is_not_kept);
    tcase_add_loop_test(tests, what_a_script_changes_after_a_read_of_the_same_request_is_not_served,
                        0, 3);
    tcase_add_loop_test(tests, a_write_in_doubt_voids_copies_and_the_reads_that_travel_with_it, 0,
                        3);
    tcase_add_test(tests, a_queued_write_holds_back_only_what_it_may_change);
    tcase_add_test(tests, a_batch_sends_only_what_it_lacks_and_calls_finish_in_order);
    tcase_add_test(tests, a_reset_fails_a_batch_up_to_its_last_write_but_not_its_hits);
    tcase_add_test(tests, keys_outside_the_prefixes_are_not_kept);
    tcase_add_test(tests, by_ttl_a_copy_outlives_its_link_but_not_the_bound);
    tcase_add_test(tests, hits_are_reported_to_their_cache_and_an_idle_client_falls_silent);
    tcase_add_loop_test(tests, no_hit_is_older_than_the_bound_or_than_an_own_write, 0, 9);
}
