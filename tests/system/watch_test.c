/* zc_watch against a real standalone zcached. */
#include <pthread.h>

#include "proto/base/common.h"
#include "tests/system/standalone.h"

static void expect_event(zc_watch *watch, zc_event_kind kind, zc_bytes key, zc_bytes value) {
    zc_event event;
    EXPECT(zc_watch_next(watch, UINT64_MAX, &event), ZC_OK);
    ck_assert_int_eq(event.kind, kind);
    ck_assert(event.key.length == key.length && memcmp(event.key.data, key.data, key.length) == 0);
    ck_assert(event.value.length == value.length &&
              memcmp(event.value.data, value.data, value.length) == 0);
}

START_TEST(a_watch_outlives_its_client_and_a_restart) {
    const zc_bytes none = zc_text(""), binary = {"k\0\xff", 3};
    zc_client *opener = open_with((zc_options){.timeout_ms = 60000});
    zc_watch *watch;
    zc_event event;
    EXPECT(zc_watch_open(opener, zc_text("k"), 1, &watch), ZC_OK);
    zc_close(opener);
    EXPECT(zc_watch_next(watch, 0, &event), ZC_NOT_FOUND);
    EXPECT(zc_watch_next(watch, 20, &event), ZC_NOT_FOUND);

    EXPECT(zc_set(client, zc_text("other"), none, 0), ZC_OK);
    EXPECT(zc_set(client, binary, binary, 0), ZC_OK);
    EXPECT(zc_delete(client, binary), ZC_OK);
    EXPECT(zc_set(client, KEY, none, 1), ZC_OK);
    expect_event(watch, ZC_EVENT_PUT, binary, binary);
    expect_event(watch, ZC_EVENT_DELETE, binary, none);
    expect_event(watch, ZC_EVENT_PUT, KEY, none);
    expect_event(watch, ZC_EVENT_EXPIRE, KEY, none);

    kill_server();
    start_server();
    expect_event(watch, ZC_EVENT_MISSED, none, none);
    EXPECT(zc_get(client, KEY, NULL), ZC_NOT_FOUND);
    EXPECT(zc_cache_clear(client, "default"), ZC_OK);
    expect_event(watch, ZC_EVENT_CLEAR, none, none);
    zc_watch_close(watch);
}
END_TEST

enum { WATCHED_INCREMENTS = 1000 };

static void *increment_watched_key(void *unused) {
    for (int i = 0; i < WATCHED_INCREMENTS; i++) zc_increment(client, KEY, 1, NULL);
    return unused;
}

START_TEST(a_watch_sees_each_write_of_many_threads_in_order) {
    zc_watch *watch;
    pthread_t threads[3];
    EXPECT(zc_watch_open(client, (zc_bytes){0}, 1, &watch), ZC_OK);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_create(&threads[i], NULL, increment_watched_key, NULL);
    for (size_t sum = 1; sum <= COUNT_OF(threads) * WATCHED_INCREMENTS; sum++) {
        char digits[24];
        snprintf(digits, sizeof digits, "%zu", sum);
        expect_event(watch, ZC_EVENT_PUT, KEY, zc_text(digits));
    }
    for (size_t i = 0; i < COUNT_OF(threads); i++) pthread_join(threads[i], NULL);
    zc_watch_close(watch);
}
END_TEST

START_TEST(a_watch_goes_on_where_it_was_after_a_failure) {
    zc_client *hasty = open_with((zc_options){.timeout_ms = 300});
    zc_watch *watch;
    zc_event event;
    zc_status status;
    EXPECT(zc_watch_open(NULL, KEY, 0, &watch), ZC_INVALID);
    EXPECT(zc_watch_open(hasty, (zc_bytes){NULL, 1}, 0, &watch), ZC_INVALID);
    EXPECT(zc_watch_next(watch, 0, &event), ZC_INVALID);
    do status = zc_watch_open(hasty, KEY, 0, &watch);
    while (status == ZC_NOT_APPLIED);
    EXPECT(status, ZC_OK);

    freeze_server();
    EXPECT(zc_watch_next(watch, 60000, &event), ZC_NOT_APPLIED);
    kill(server, SIGCONT);
    EXPECT(zc_set(client, KEY, KEY, 0), ZC_OK);
    do status = zc_watch_next(watch, 60000, &event);
    while (status == ZC_NOT_APPLIED);
    EXPECT(status, ZC_OK);
    ck_assert(event.kind == ZC_EVENT_PUT && event.value.length == 0);
    zc_watch_close(watch);
    zc_close(hasty);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, a_watch_outlives_its_client_and_a_restart);
    tcase_add_test(tests, a_watch_sees_each_write_of_many_threads_in_order);
    tcase_add_test(tests, a_watch_goes_on_where_it_was_after_a_failure);
}
