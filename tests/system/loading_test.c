/* zc_get_or_load against a real standalone zcached. */
#include <pthread.h>
#include <stdatomic.h>

#include "client/src/io/system.h"
#include "proto/base/bounds.h"
#include "tests/system/standalone.h"

/* A key's value is the key itself. Keys that start with '-' do not exist, and '!' fails. */
struct source {
    atomic_int loads;
    void (*meanwhile)(void);
    uint64_t ttl_ms;
};

static int read_source(void *context, const zc_bytes *keys, size_t count, zc_load *load) {
    struct source *source = context;
    int failures = 0;
    source->loads += (int)count;
    if (source->meanwhile) source->meanwhile();
    for (size_t i = 0; i < count; i++) {
        if (keys[i].data[0] == '!')
            failures++;
        else if (keys[i].data[0] != '-')
            zc_load_found(load, i, keys[i], source->ttl_ms);
    }
    return failures;
}

static zc_loader loader_of(struct source *source) {
    return (zc_loader){sizeof(zc_loader), read_source, source, .lease_ms = 600000};
}

static void expect_loaded(zc_client *handle, const char *key, const zc_loader *loader,
                          const char *expected) {
    zc_result value;
    EXPECT(zc_get_or_load(handle, zc_text(key), loader, &value), ZC_OK);
    ck_assert_str_eq(value.bytes.data, expected);
    zc_results_free(&value, 1);
}

START_TEST(a_batch_gives_each_key_its_own_outcome) {
    struct source source = {0};
    zc_loader loader = loader_of(&source);
    loader.not_found_ms = 600000;
    zc_set(client, zc_text("cached"), zc_text("before"), 0);
    zc_bytes keys[] = {zc_text("a"), zc_text("-b"), zc_text("cached"), zc_text("a"), zc_text("-b")};
    const zc_status statuses[] = {ZC_OK, ZC_NOT_FOUND, ZC_OK, ZC_OK, ZC_NOT_FOUND};
    zc_result values[5];
    for (int round = 0; round < 2; round++) {
        EXPECT(zc_get_or_load_many(client, keys, 5, &loader, values), ZC_OK);
        for (size_t i = 0; i < 5; i++) ck_assert_int_eq(values[i].status, statuses[i]);
        ck_assert_str_eq(values[2].bytes.data, "before");
        ck_assert_str_eq(values[3].bytes.data, "a");
        ck_assert_int_eq(source.loads, 2);
        zc_results_free(values, 5);
    }

    zc_bytes mixed[] = {zc_text("!c"), zc_text("d")};
    EXPECT(zc_get_or_load_many(client, mixed, 2, &loader, NULL), ZC_LOAD_FAILED);
    expect_value(mixed[1], mixed[1]);
    EXPECT(zc_get_or_load(client, mixed[0], &loader, NULL), ZC_LOAD_FAILED);
    ck_assert_int_eq(source.loads, 5);
}
END_TEST

enum { THREADS = 12, SHARED_KEYS = 8 };

static void dawdle(void) {
    usleep(20000);
}

/* Each thread takes the keys in an order of its own. */
static void *load_shared_keys(void *loader) {
    static atomic_size_t next_offset;
    size_t offset = next_offset++;
    zc_client *own = offset % 2 ? open_with((zc_options){.timeout_ms = 60000}) : NULL;
    zc_bytes keys[SHARED_KEYS];
    zc_result values[SHARED_KEYS];
    size_t count = 1 + offset % SHARED_KEYS;
    for (size_t i = 0; i < count; i++) keys[i] = (zc_bytes){&"abcdefgh"[(offset * 3 + i) % 8], 1};
    EXPECT(zc_get_or_load_many(own ? own : client, keys, count, loader, values), ZC_OK);
    for (size_t i = 0; i < count; i++) ck_assert_int_eq(values[i].bytes.data[0], keys[i].data[0]);
    zc_results_free(values, count);
    zc_close(own);
    return NULL;
}

START_TEST(overlapping_batches_on_many_threads_load_each_key_once) {
    struct source source = {.meanwhile = dawdle};
    zc_loader loader = loader_of(&source);
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, load_shared_keys, &loader);
    for (size_t i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    ck_assert_int_eq(source.loads, SHARED_KEYS);
}
END_TEST

static void delete_key(void) {
    EXPECT(zc_delete(client, KEY), ZC_NOT_FOUND);
}

START_TEST(an_overtaken_value_is_returned_but_not_stored) {
    zc_loader loader = loader_of(&(struct source){.meanwhile = delete_key});
    expect_loaded(client, "key", &loader, "key");
    EXPECT(zc_get(client, KEY, NULL), ZC_NOT_FOUND);
}
END_TEST

START_TEST(a_refresh_gives_the_new_value_or_else_the_old_also_through_a_near_cache) {
    zc_client *handle = open_with((zc_options){.near_max_bytes = _i * MIB});
    struct source source = {.ttl_ms = 900000};
    zc_loader loader = loader_of(&source);
    loader.refresh_ahead_ms = 600000;
    const char *keys[] = {"a", "!b", "-c"};
    for (size_t i = 0; i < 3; i++) zc_set(handle, zc_text(keys[i]), zc_text("old"), 300000);
    zc_set(handle, zc_text("endless"), zc_text("old"), 0);

    expect_loaded(handle, "a", &loader, "a");
    expect_loaded(handle, "a", &loader, "a");
    expect_loaded(handle, "endless", &loader, "old");
    expect_loaded(handle, "!b", &loader, "old");
    EXPECT(zc_get_or_load(handle, zc_text("-c"), &loader, NULL), ZC_NOT_FOUND);
    EXPECT(zc_get(handle, zc_text("-c"), NULL), ZC_NOT_FOUND);
    ck_assert_int_eq(source.loads, 3);
    zc_close(handle);
}
END_TEST

enum { SHORT_TIMEOUT_MS = 700 };

static zc_client *hasty;

/* Waits out a whole timeout, on the key that its own caller is loading. */
static void wait_in_vain(void) {
    zc_loader loader = loader_of(&(struct source){0});
    EXPECT(zc_get_or_load(hasty, KEY, &loader, NULL), ZC_NOT_APPLIED);
    ck_assert_ptr_nonnull(strstr(zc_error(), "still loading"));
}

START_TEST(a_waiter_has_a_deadline_and_a_loader_may_outlast_its_own) {
    EXPECT(zc_share(client, NULL, SHORT_TIMEOUT_MS, &hasty), ZC_OK);
    zc_loader loader = loader_of(&(struct source){.meanwhile = wait_in_vain});
    expect_loaded(hasty, "key", &loader, "key");
    expect_value(KEY, KEY);
    zc_close(hasty);
}
END_TEST

START_TEST(waiting_and_a_stalled_store_share_one_deadline) {
    EXPECT(zc_share(client, NULL, 1500, &hasty), ZC_OK);
    uint64_t started_us = system_now_us();
    zc_bytes words[] = {zc_text("ZC.FETCH"), KEY, zc_text("LEASE"), zc_text("700")};
    EXPECT(zc_command(client, words, COUNT_OF(words), NULL), ZC_OK);
    zc_loader loader = loader_of(&(struct source){.meanwhile = freeze_server});
    expect_loaded(hasty, "key", &loader, "key");
    ck_assert_uint_lt((system_now_us() - started_us) / 1000, 700 + 1500);
    zc_close(hasty);
}
END_TEST

START_TEST(a_caller_takes_over_from_a_client_that_has_gone) {
    zc_client *gone = open_with((zc_options){0});
    zc_bytes words[] = {zc_text("ZC.FETCH"), KEY, zc_text("LEASE"), zc_text("600000")};
    EXPECT(zc_command(gone, words, COUNT_OF(words), NULL), ZC_OK);
    zc_close(gone);
    zc_loader loader = loader_of(&(struct source){0});
    expect_loaded(client, "key", &loader, "key");
}
END_TEST

static int report(void *value, const zc_bytes *keys, size_t count, zc_load *load) {
    (void)keys;
    EXPECT(zc_load_found(load, count, *(zc_bytes *)value, 0), ZC_INVALID);
    zc_load_found(load, 0, *(zc_bytes *)value, 0);
    return 0;
}

START_TEST(a_value_too_large_to_store_is_returned_and_frees_the_lease) {
    zc_cache_change(client, "default",
                    &(zc_cache_settings){sizeof(zc_cache_settings), .max_memory = MIB});
    char *bytes = calloc(1, MAX_VALUE_BYTES + 1);
    const size_t lengths[] = {2 * MIB, MAX_VALUE_BYTES + 1, 0};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        zc_loader loader = {sizeof loader, report, &(zc_bytes){bytes, lengths[i]},
                            .lease_ms = 600000};
        zc_result value;
        EXPECT(zc_get_or_load(client, KEY, &loader, &value), ZC_OK);
        ck_assert_uint_eq(value.bytes.length, lengths[i]);
        zc_results_free(&value, 1);
        EXPECT(zc_get(client, KEY, NULL), lengths[i] ? ZC_NOT_FOUND : ZC_OK);
    }
    free(bytes);
}
END_TEST

START_TEST(bad_arguments_are_named_and_a_lost_value_is_no_miss) {
    zc_loader loader = {sizeof loader, report, &(zc_bytes){NULL, 1}, .not_found_ms = 600000};
    EXPECT(zc_get_or_load(client, KEY, &loader, NULL), ZC_LOAD_FAILED);
    zc_result value;
    EXPECT(zc_get_or_load(client, KEY, NULL, &value), ZC_INVALID);
    ck_assert_str_eq(value.bytes.data, "the loader is NULL");
    zc_results_free(&value, 1);
    EXPECT(zc_get_or_load(NULL, KEY, &loader, NULL), ZC_INVALID);
    EXPECT(zc_get_or_load(client, (zc_bytes){NULL, 1}, &loader, NULL), ZC_INVALID);
    EXPECT(zc_get_or_load(client, KEY, &(zc_loader){.load = report}, NULL), ZC_INVALID);
    EXPECT(zc_get_or_load(client, KEY, &(zc_loader){.size = sizeof loader}, NULL), ZC_INVALID);
    EXPECT(zc_get_or_load_many(client, NULL, 1, &loader, NULL), ZC_INVALID);
    EXPECT(zc_get_or_load_many(client, NULL, 0, &loader, NULL), ZC_OK);
    loader.lease_ms = UINT64_MAX;
    EXPECT(zc_get_or_load(client, KEY, &loader, NULL), ZC_REFUSED);
    ck_assert_ptr_nonnull(strstr(zc_error(), "LEASE must be"));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_batch_gives_each_key_its_own_outcome);
    tcase_add_test(tests, overlapping_batches_on_many_threads_load_each_key_once);
    tcase_add_test(tests, an_overtaken_value_is_returned_but_not_stored);
    tcase_add_loop_test(
        tests, a_refresh_gives_the_new_value_or_else_the_old_also_through_a_near_cache, 0, 2);
    tcase_add_test(tests, a_waiter_has_a_deadline_and_a_loader_may_outlast_its_own);
    tcase_add_test(tests, waiting_and_a_stalled_store_share_one_deadline);
    tcase_add_test(tests, a_caller_takes_over_from_a_client_that_has_gone);
    tcase_add_test(tests, a_value_too_large_to_store_is_returned_and_frees_the_lease);
    tcase_add_test(tests, bad_arguments_are_named_and_a_lost_value_is_no_miss);
}
