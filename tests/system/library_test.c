/* libzcache's handles, threads, deadlines and failures, against a real standalone zcached. */
#include <pthread.h>
#include <stdatomic.h>

#include "client/src/io/system.h"
#include "proto/base/bounds.h"
#include "tests/system/standalone.h"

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
    tcase_add_test(tests, an_unanswered_select_is_not_applied_but_a_delete_may_be);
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
