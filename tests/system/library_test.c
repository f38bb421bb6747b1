/* libzcache against a real standalone zcached. */
#include <pthread.h>
#include <stdatomic.h>

#include "client/src/io/system.h"
#include "proto/base/bounds.h"
#include "tests/system/standalone.h"

START_TEST(each_operation_gives_its_documented_result) {
    const zc_bytes one = zc_text("1"), five = zc_text("5");
    const struct {
        zc_op op;
        zc_status status;
        int64_t integer;
    } steps[] = {
        {{ZC_SET_IF_PRESENT, KEY, .value = one}, ZC_UNMET, 0},
        {{ZC_TTL, .key = KEY}, ZC_NOT_FOUND, -2},
        {{ZC_EXPIRE, KEY, .ttl_ms = 5}, ZC_NOT_FOUND, 0},
        {{ZC_SET_IF_ABSENT, KEY, .value = one}, ZC_OK, 0},
        {{ZC_SET_IF_ABSENT, KEY, .value = five}, ZC_UNMET, 0},
        {{ZC_SET_IF_EQUAL, KEY, five, .expected = five}, ZC_UNMET, 0},
        {{ZC_SET_IF_EQUAL, KEY, five, one, .ttl_ms = 60000}, ZC_OK, 0},
        {{ZC_PERSIST, .key = KEY}, ZC_OK, 1},
        {{ZC_TTL, .key = KEY}, ZC_OK, -1},
        {{ZC_INCREMENT, KEY, .amount = INT64_MIN}, ZC_OK, INT64_MIN + 5},
        {{ZC_INCREMENT, KEY, .amount = -6}, ZC_REFUSED, 0},
        {{ZC_EXPIRE, KEY, .ttl_ms = 60000}, ZC_OK, 1},
        {{ZC_DELETE, .key = KEY}, ZC_OK, 1},
        {{ZC_DELETE, .key = KEY}, ZC_NOT_FOUND, 0},
        {{.kind = ZC_STATISTICS}, ZC_OK, 0},
        {{.kind = ZC_CLUSTER_STATUS}, ZC_OK, 0},
    };
    enum { COUNT = COUNT_OF(steps) };
    zc_op ops[COUNT];
    zc_result results[COUNT];
    for (size_t i = 0; i < COUNT; i++) ops[i] = steps[i].op;
    EXPECT(zc_batch(client, ops, COUNT, results), ZC_REFUSED);
    ck_assert_ptr_nonnull(strstr(zc_error(), "overflow"));
    for (size_t i = 0; i < COUNT; i++)
        ck_assert_msg(results[i].status == steps[i].status &&
                          results[i].integer == steps[i].integer,
                      "step %zu: %s", i, zc_status_name(results[i].status));
    ck_assert_ptr_nonnull(strstr(results[COUNT - 2].bytes.data, "keyspace_hits"));
    ck_assert_ptr_nonnull(strstr(results[COUNT - 1].bytes.data, "\"leader\""));
    zc_results_free(results, COUNT);
}
END_TEST

START_TEST(each_hash_operation_gives_its_documented_result) {
    const zc_bytes odd = {"a\0\xff", 3}, count = zc_text("count"), plain = zc_text("plain");
    const zc_bytes pairs[] = {odd, odd, count, zc_text("5")};
    const struct {
        zc_op op;
        zc_status status;
        int64_t integer;
    } steps[] = {
        {{ZC_GET_FIELDS, .key = KEY}, ZC_NOT_FOUND, 0},
        {{ZC_SET_FIELD, KEY, plain, .field = odd}, ZC_OK, 1},
        {{ZC_GET_FIELD, KEY, .field = count}, ZC_NOT_FOUND, 0},
        {{ZC_SET_FIELDS, KEY, .words = pairs, .word_count = 4}, ZC_OK, 1},
        {{ZC_INCREMENT_FIELD, KEY, .field = count, .amount = -7}, ZC_OK, -2},
        {{ZC_INCREMENT_FIELD, KEY, .field = odd, .amount = 1}, ZC_REFUSED, 0},
        {{ZC_DELETE_FIELD, KEY, .field = count}, ZC_OK, 1},
        {{ZC_DELETE_FIELD, KEY, .field = count}, ZC_NOT_FOUND, 0},
        {{ZC_GET, .key = KEY}, ZC_REFUSED, 0},
        {{ZC_GET_WITH_TTL, .key = KEY}, ZC_REFUSED, 0},
        {{ZC_SET, plain, .value = plain}, ZC_OK, 0},
        {{ZC_GET_FIELDS, .key = plain}, ZC_REFUSED, 0},
        {{ZC_RESTORE_HASH, plain, .words = pairs, .word_count = 4}, ZC_OK, 1},
        {{ZC_INCREMENT_FIELD, plain, .field = count, .amount = 1}, ZC_OK, 6},
    };
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        zc_result result;
        EXPECT(zc_run(client, &steps[i].op, &result), steps[i].status);
        ck_assert_int_eq(result.integer, steps[i].integer);
        zc_results_free(&result, 1);
    }
    zc_result all;
    EXPECT(zc_get_fields(client, KEY, &all), ZC_OK);
    ck_assert_uint_eq(all.item_count, 2);
    for (size_t i = 0; i < 2; i++) ck_assert_mem_eq(all.items[i].bytes.data, odd.data, 4);
    zc_results_free(&all, 1);
    EXPECT(zc_run(client, &(zc_op){ZC_SET_FIELDS, KEY, .words = pairs, .word_count = 3}, NULL),
           ZC_INVALID);

    char name[] = "queued";
    EXPECT(
        zc_submit(client, &(zc_op){ZC_SET_FIELD, KEY, odd, .field = zc_text(name)}, 1, NULL, NULL),
        ZC_OK);
    name[0] = 'x';
    EXPECT(zc_get_field(client, KEY, zc_text("queued"), NULL), ZC_OK);
}
END_TEST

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

START_TEST(a_command_gives_typed_results) {
    EXPECT(zc_set(client, KEY, (zc_bytes){"a\0b", 3}, 0), ZC_OK);
    zc_result result;
    EXPECT(zc_command(client, (zc_bytes[]){zc_text("MGET"), zc_text("none"), KEY}, 3, &result),
           ZC_OK);
    ck_assert_int_eq(result.type, ZC_ARRAY);
    ck_assert_uint_eq(result.item_count, 2);
    ck_assert_int_eq(result.items[0].type, ZC_NIL);
    ck_assert_mem_eq(result.items[1].bytes.data, "a\0b", 4);
    zc_results_free(&result, 1);

    EXPECT(zc_command(client, (zc_bytes[]){zc_text("NO\x1bSUCH")}, 1, NULL), ZC_REFUSED);
    ck_assert_ptr_nonnull(strstr(zc_error(), "unknown command"));
    ck_assert_ptr_null(strchr(zc_error(), '\x1b'));
}
END_TEST

START_TEST(a_scan_finds_the_keys_of_a_long_batch_by_prefix) {
    enum { COUNT = 5000 };
    static char keys[COUNT][16];
    static zc_op ops[COUNT];
    static bool seen[COUNT];
    for (int i = 0; i < COUNT; i++) {
        snprintf(keys[i], sizeof keys[i], "%c*%d", "ab"[i % 2], i);
        ops[i] = (zc_op){ZC_SET, .key = zc_text(keys[i])};
    }
    EXPECT(zc_batch(client, ops, COUNT, NULL), ZC_OK);

    zc_op scan = {ZC_SCAN, .key = zc_text("b*"), .amount = 100};
    do {
        zc_result page;
        EXPECT(zc_run(client, &scan, &page), ZC_OK);
        for (size_t i = 0; i < page.item_count; i++)
            seen[strtol(page.items[i].bytes.data + 2, NULL, 10)] = true;
        scan.cursor = page.integer;
        zc_results_free(&page, 1);
    } while (scan.cursor);
    for (int i = 0; i < COUNT; i++) ck_assert_int_eq(seen[i], i % 2);
}
END_TEST

START_TEST(the_largest_key_and_value_work_and_larger_ones_change_nothing) {
    uint64_t random = 1, *numbers = malloc(MAX_VALUE_BYTES + 8);
    for (size_t i = 0; i <= MAX_VALUE_BYTES / 8; i++) numbers[i] = random_next(&random);
    zc_bytes key = {(char *)numbers, MAX_KEY_BYTES}, value = {(char *)numbers, MAX_VALUE_BYTES};
    EXPECT(zc_set(client, key, value, 0), ZC_OK);

    EXPECT(zc_set(client, (zc_bytes){key.data, key.length + 1}, KEY, 0), ZC_INVALID);
    ck_assert_ptr_nonnull(strstr(zc_error(), "64 KiB"));
    zc_op ops[] = {{ZC_DELETE, .key = key}, {ZC_SET, key, .value = {value.data, value.length + 1}}};
    EXPECT(zc_batch(client, ops, 2, NULL), ZC_INVALID);
    ck_assert_str_eq(zc_error(), "ops[1]: a value is longer than the limit of 64 MiB");
    expect_value(key, value);
    free(numbers);

    EXPECT(zc_set(client, (zc_bytes){0}, (zc_bytes){0}, 0), ZC_OK);
    expect_value(zc_text(""), zc_text(""));
}
END_TEST

START_TEST(options_of_the_first_release_still_open_a_client) {
    zc_options options = {offsetof(zc_options, tls), address, .password = PASSWORD};
    memset(&options.tls, 0xff, sizeof options - options.size); /* whatever lay behind them */
    zc_client *older;
    EXPECT(zc_open(&options, &older), ZC_OK);
    EXPECT(zc_set(older, KEY, KEY, 0), ZC_OK);
    zc_close(older);
    options.size -= sizeof(void *);
    EXPECT(zc_open(&options, &older), ZC_INVALID);
}
END_TEST

START_TEST(bad_arguments_are_named) {
    zc_client *none;
    EXPECT(zc_open(&(zc_options){.nodes = address}, &none), ZC_INVALID);
    EXPECT(zc_open(&(zc_options){sizeof(zc_options), .nodes = "host:99999"}, &none), ZC_INVALID);
    ck_assert_ptr_nonnull(strstr(zc_error(), "nodes: \"host:99999\""));
    ck_assert_ptr_null(none);
    EXPECT(zc_get(none, KEY, NULL), ZC_INVALID);
    EXPECT(zc_get(client, (zc_bytes){NULL, 1}, NULL), ZC_INVALID);
    EXPECT(zc_set(client, KEY, KEY, (uint64_t)-1), ZC_INVALID);
    EXPECT(zc_run(client, &(zc_op){ZC_EXPIRE, .key = KEY}, NULL), ZC_INVALID);
    EXPECT(zc_run(client, &(zc_op){.kind = (zc_kind)99}, NULL), ZC_INVALID);
    EXPECT(zc_command(client, NULL, 0, NULL), ZC_INVALID);
}
END_TEST

START_TEST(a_wrong_password_or_cluster_is_denied_without_waiting_for_the_deadline) {
    const zc_options wrong[] = {{.password = "guess"}, {.password = ""}, {.cluster = "other"}};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        zc_client *stranger = open_with(wrong[i]);
        EXPECT(zc_set(stranger, KEY, KEY, 0), ZC_DENIED);
        ck_assert_ptr_nonnull(strstr(zc_error(), wrong[i].cluster ? "cluster" : "password"));
        zc_close(stranger);
    }
    EXPECT(zc_get(client, KEY, NULL), ZC_NOT_FOUND);
}
END_TEST

START_TEST(a_handle_has_its_own_cache_and_outlives_its_client) {
    zc_client *first = open_with((zc_options){0}), *other;
    EXPECT(zc_share(first, "1", 0, &other), ZC_OK);
    zc_close(first);
    EXPECT(zc_set(other, KEY, KEY, 0), ZC_OK);
    EXPECT(zc_get(other, KEY, NULL), ZC_OK);
    EXPECT(zc_get(client, KEY, NULL), ZC_NOT_FOUND);
    zc_close(other);
}
END_TEST

enum { THREADS = 8, ROUNDS = 500 };

static atomic_int tallies[THREADS * ROUNDS + 1];

static void tally(void *context, const zc_result *results, size_t count) {
    (void)context;
    if (count == 1 && results->status == ZC_OK) tallies[results->integer]++;
}

/* Odd threads are asynchronous, and wait now and then. */
static void *count_up(void *odd) {
    zc_op increment = {ZC_INCREMENT, KEY, .amount = 1};
    for (int i = 0; i < ROUNDS; i++) {
        zc_result result;
        if (odd && i % 50) {
            zc_submit(client, &increment, 1, tally, NULL);
        } else {
            zc_run(client, &increment, &result);
            tally(NULL, &result, 1);
        }
    }
    return NULL;
}

START_TEST(threads_on_one_client_each_get_their_own_results) {
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, count_up, (void *)(i % 2));
    for (size_t i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    zc_wait(client);
    for (int i = 1; i <= THREADS * ROUNDS; i++) ck_assert_int_eq(tallies[i], 1);
}
END_TEST

static void call_back(void *context, const zc_result *results, size_t count) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    if (results[count - 1].status == ZC_OK && sigismember(&blocked, SIGINT))
        zc_set(context, zc_text("echo"), results[count - 1].bytes, 0);
}

START_TEST(closing_completes_calls_whose_arguments_are_gone_and_a_callback_may_call) {
    zc_client *brief = open_with((zc_options){0});
    char value[] = "kept";
    zc_bytes words[] = {zc_text("GET"), KEY};
    zc_op ops[] = {{ZC_SET, KEY, .value = zc_text(value)},
                   {ZC_COMMAND, .words = words, .word_count = 2}};
    EXPECT(zc_submit(brief, ops, 2, call_back, brief), ZC_OK);
    value[0] = 'X';
    words[1] = words[0];
    zc_close(brief);
    expect_value(zc_text("echo"), zc_text("kept"));
}
END_TEST

START_TEST(the_queue_is_bounded_and_loses_nothing_that_it_took) {
    zc_client *narrow = open_with((zc_options){.max_queued_bytes = 16 * KIB});
    zc_op increment = {ZC_INCREMENT, KEY, .amount = 1};
    freeze_server();
    int64_t taken = 0, total;
    while (taken < 1000 && zc_submit(narrow, &increment, 1, NULL, NULL) == ZC_OK) taken++;
    EXPECT(zc_submit(narrow, &increment, 1, NULL, NULL), ZC_BUSY);
    kill(server, SIGCONT);
    zc_close(narrow);
    EXPECT(zc_increment(client, KEY, 0, &total), ZC_OK);
    ck_assert_int_eq(total, taken);
}
END_TEST

static void *increment_patiently(void *unused) {
    zc_increment(client, KEY, 1, NULL);
    return unused;
}

START_TEST(a_frozen_node_costs_each_call_its_own_deadline_and_nothing_counts_twice) {
    zc_client *hasty;
    EXPECT(zc_share(client, NULL, 200, &hasty), ZC_OK);
    freeze_server();
    EXPECT(zc_set(hasty, zc_text("sent"), KEY, 0), ZC_MAYBE_APPLIED);

    pthread_t patient;
    pthread_create(&patient, NULL, increment_patiently, NULL);
    uint64_t start_us = system_now_us();
    EXPECT(zc_set(hasty, zc_text("unsent"), KEY, 0), ZC_NOT_APPLIED);
    ck_assert_uint_lt(system_now_us() - start_us, 5000000);

    kill(server, SIGCONT);
    pthread_join(patient, NULL);
    expect_value(KEY, zc_text("1"));
    EXPECT(zc_get(client, zc_text("unsent"), NULL), ZC_NOT_FOUND);
    zc_close(hasty);
}
END_TEST

START_TEST(a_write_after_the_nodes_death_is_not_applied_and_a_restart_is_found) {
    zc_client *hasty;
    EXPECT(zc_share(client, NULL, 200, &hasty), ZC_OK);
    kill_server();
    usleep(20000);
    EXPECT(zc_set(hasty, KEY, KEY, 0), ZC_NOT_APPLIED);
    ck_assert_ptr_nonnull(strstr(zc_error(), "Connection refused"));
    start_server();
    EXPECT(zc_increment(client, KEY, 1, NULL), ZC_OK);
    zc_close(hasty);
}
END_TEST

START_TEST(a_name_is_resolved_and_silent_addresses_are_passed_over) {
    unsigned silent_port, closed_port;
    int silent = bind_free_port(&silent_port), closed = bind_free_port(&closed_port);
    listen(silent, 8);
    char nodes[96];
    snprintf(nodes, sizeof nodes, "127.0.0.1:%u,127.0.0.1:%u,localhost:%s", silent_port,
             closed_port, port);
    zc_client *other = open_with((zc_options){.nodes = nodes});
    for (int i = 0; i < 100; i++) EXPECT(zc_set(other, KEY, KEY, 0), ZC_OK);
    zc_close(other);

    *strchr(nodes, ',') = '\0';
    other = open_with((zc_options){.zookeeper = nodes, .timeout_ms = 100});
    EXPECT(zc_set(other, KEY, KEY, 0), ZC_NOT_APPLIED);
    zc_close(other);
    close(silent);
    close(closed);
}
END_TEST

static int count_descriptors(bool only_inheritable) {
    int count = 0;
    for (int descriptor = 0; descriptor < 1024; descriptor++) {
        int flags = fcntl(descriptor, F_GETFD);
        count += flags >= 0 && !(only_inheritable && flags & FD_CLOEXEC);
    }
    return count;
}

START_TEST(no_descriptor_passes_to_exec_or_outlives_its_client) {
    int all = count_descriptors(false), inheritable = count_descriptors(true);
    zc_client *other = open_with((zc_options){0});
    EXPECT(zc_set(other, KEY, KEY, 0), ZC_OK);
    ck_assert_int_eq(count_descriptors(true), inheritable);
    zc_close(other);
    ck_assert_int_eq(count_descriptors(false), all);
}
END_TEST

START_TEST(a_forked_child_is_refused_and_leaves_the_parents_client_whole) {
    pid_t child = fork();
    if (child == 0) {
        zc_status status = zc_set(client, KEY, KEY, 0);
        zc_close(client);
        _exit(status);
    }
    int status;
    waitpid(child, &status, 0);
    ck_assert_int_eq(WEXITSTATUS(status), ZC_INVALID);
    EXPECT(zc_get(client, KEY, NULL), ZC_NOT_FOUND);
}
END_TEST

static void expect_listed(const char *name, const char *text) {
    zc_result list;
    EXPECT(zc_cache_list(client, name, &list), ZC_OK);
    ck_assert_msg(strstr(list.bytes.data, text), "no %s in %s", text, list.bytes.data);
    zc_results_free(&list, 1);
}

START_TEST(a_cache_is_created_once_and_a_change_touches_only_what_it_names) {
    zc_cache_settings settings = {sizeof settings, .max_entries = 50, .default_ttl_ms = 1500,
                                  .params = &(zc_param){"limit", "10"}, .param_count = 1};
    int created;
    EXPECT(zc_cache_create(client, "stock", &settings, &created), ZC_OK);
    ck_assert(created);
    EXPECT(zc_cache_create(client, "stock", NULL, &created), ZC_OK);
    ck_assert(!created);

    settings = (zc_cache_settings){sizeof settings, .max_entries = ZC_NONE, .save = ZC_SAVE_NONE};
    EXPECT(zc_cache_change(client, "stock", &settings), ZC_OK);
    expect_listed("stock", "\"max_entries\":null");
    expect_listed("stock", "\"save\":\"none\"");
    expect_listed("stock", "\"default_ttl_ms\":1500");
    expect_listed(NULL, "\"limit\":10");

    EXPECT(zc_cache_change(client, "stock", &(zc_cache_settings){0}), ZC_INVALID);
    EXPECT(zc_cache_clear(client, NULL), ZC_INVALID);
    EXPECT(zc_cache_clear(client, "stock"), ZC_OK);
    EXPECT(zc_cache_drop(client, "stock"), ZC_OK);
    EXPECT(zc_cache_list(client, "stock", NULL), ZC_REFUSED);
}
END_TEST

START_TEST(a_restored_entry_comes_back_in_a_dump_and_among_the_hot_keys) {
    zc_op restore = {ZC_RESTORE, KEY, {"a\0b", 3}, .expires_unix_ms = 1ULL << 42};
    EXPECT(zc_submit(client, &restore, 1, NULL, NULL), ZC_OK);
    zc_result result;
    EXPECT(zc_run(client, &(zc_op){.kind = ZC_DUMP}, &result), ZC_OK);
    zc_entry entry = zc_entry_at(&result, 0);
    ck_assert_str_eq(entry.key.data, "key");
    ck_assert_mem_eq(entry.value.data, "a\0b", 3);
    ck_assert_uint_eq(entry.expires_unix_ms, restore.expires_unix_ms);
    ck_assert_ptr_null(zc_entry_at(&result, 1).key.data);
    zc_results_free(&result, 1);

    EXPECT(zc_run(client, &(zc_op){ZC_HOT_KEYS_RESET, .amount = 1}, NULL), ZC_OK);
    for (int i = 0; i < 3; i++) EXPECT(zc_get(client, KEY, NULL), ZC_OK);
    EXPECT(zc_run(client, &(zc_op){ZC_HOT_KEYS, .amount = 5}, &result), ZC_OK);
    ck_assert_str_eq(zc_hot_key_at(&result, 0).key.data, "key");
    ck_assert_uint_eq(zc_hot_key_at(&result, 0).count, 3);
    zc_results_free(&result, 1);
}
END_TEST

static void expect_bytes(zc_result *result, const char *part) {
    ck_assert_msg(strstr(result->bytes.data, part), "%s", result->bytes.data);
    zc_results_free(result, 1);
}

START_TEST(processors_scripts_and_queries_take_their_arguments) {
    zc_bytes source =
        zc_text("return function(entry, n) entry:set_json({n = tonumber(n)}) return entry.key end");
    EXPECT(zc_processor_put(client, "put", source), ZC_OK);
    zc_bytes words[] = {zc_text("a"), zc_text("b"), zc_text("7")};
    zc_result result;
    EXPECT(zc_process(client, "put", KEY, &words[2], 1, &result), ZC_OK);
    expect_bytes(&result, "\"key\"");

    zc_op op = {ZC_PROCESS_KEYS, .value = zc_text("put"), .amount = 2, .words = words,
                .word_count = 3};
    EXPECT(zc_run(client, &op, &result), ZC_OK);
    ck_assert_str_eq(zc_processed_at(&result, 1).key.data, "b");
    ck_assert_str_eq(zc_processed_at(&result, 1).json.data, "\"b\"");
    zc_results_free(&result, 1);
    op.amount = 4;
    EXPECT(zc_run(client, &op, NULL), ZC_INVALID);

    op = (zc_op){ZC_EVAL, .value = zc_text("redis.call('DEL', KEYS[1])"), .amount = 1,
                 .words = words, .word_count = 1};
    EXPECT(zc_submit(client, &op, 1, NULL, NULL), ZC_OK);
    const char *count = "SELECT count(*) FROM default WHERE n = ?";
    EXPECT(zc_query(client, count, &words[2], 1, &result), ZC_OK);
    expect_bytes(&result, "[[2]]");
    EXPECT(zc_query(client, count, NULL, 1, NULL), ZC_INVALID);
    EXPECT(zc_query_more(client, zc_text("stale"), NULL), ZC_REFUSED);
}
END_TEST

START_TEST(an_unanswered_select_is_not_applied_but_a_delete_may_be) {
    zc_client *hasty;
    EXPECT(zc_share(client, NULL, 200, &hasty), ZC_OK);
    freeze_server();
    zc_op ops[] = {{ZC_QUERY, .value = zc_text("SELECT * FROM default")},
                   {ZC_QUERY, .value = zc_text("DELETE FROM default WHERE n = 1")}};
    zc_result results[2];
    EXPECT(zc_batch(hasty, ops, 2, results), ZC_MAYBE_APPLIED);
    ck_assert_int_eq(results[0].status, ZC_NOT_APPLIED);
    zc_results_free(results, 2);
    zc_close(hasty);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, each_operation_gives_its_documented_result);
    tcase_add_test(tests, each_hash_operation_gives_its_documented_result);
    tcase_add_test(tests, a_watch_outlives_its_client_and_a_restart);
    tcase_add_test(tests, a_watch_sees_each_write_of_many_threads_in_order);
    tcase_add_test(tests, a_watch_goes_on_where_it_was_after_a_failure);
    tcase_add_test(tests, a_cache_is_created_once_and_a_change_touches_only_what_it_names);
    tcase_add_test(tests, a_restored_entry_comes_back_in_a_dump_and_among_the_hot_keys);
    tcase_add_test(tests, processors_scripts_and_queries_take_their_arguments);
    tcase_add_test(tests, an_unanswered_select_is_not_applied_but_a_delete_may_be);
    tcase_add_test(tests, a_command_gives_typed_results);
    tcase_add_test(tests, a_scan_finds_the_keys_of_a_long_batch_by_prefix);
    tcase_add_test(tests, the_largest_key_and_value_work_and_larger_ones_change_nothing);
    tcase_add_test(tests, options_of_the_first_release_still_open_a_client);
    tcase_add_test(tests, bad_arguments_are_named);
    tcase_add_test(tests, a_wrong_password_or_cluster_is_denied_without_waiting_for_the_deadline);
    tcase_add_test(tests, a_handle_has_its_own_cache_and_outlives_its_client);
    tcase_add_test(tests, threads_on_one_client_each_get_their_own_results);
    tcase_add_test(tests, closing_completes_calls_whose_arguments_are_gone_and_a_callback_may_call);
    tcase_add_test(tests, the_queue_is_bounded_and_loses_nothing_that_it_took);
    tcase_add_test(tests, a_frozen_node_costs_each_call_its_own_deadline_and_nothing_counts_twice);
    tcase_add_test(tests, a_write_after_the_nodes_death_is_not_applied_and_a_restart_is_found);
    tcase_add_test(tests, a_name_is_resolved_and_silent_addresses_are_passed_over);
    tcase_add_test(tests, no_descriptor_passes_to_exec_or_outlives_its_client);
    tcase_add_test(tests, a_forked_child_is_refused_and_leaves_the_parents_client_whole);
}
