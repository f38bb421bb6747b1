#include "server/ops/listening/tracker.h"

#include "tests/unit/ops/leader.h"

static struct leader *leader;
static struct tracker *tracker;
static struct tracked_client clients[4];

static void begin(uint64_t max_bytes, struct cache_settings settings) {
    leader = leader_open(UINT64_MAX, settings);
    tracker = tracker_open(leader->context.dataset->hash_seed, max_bytes);
}

static void end(void) {
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        tracker_set_interest(tracker, &clients[i], &(struct interest){0});
    ck_assert_uint_eq(tracker_stats(tracker).used_bytes, 0);
    tracker_close(tracker);
    leader_close(leader);
}

static void run_as(struct tracked_client *client, const char *command) {
    leader->context.tracker = client && client->interest.by_keys ? tracker : NULL;
    tracker_begin(tracker, &leader->effects, client);
    run(leader, "%s", command);
    tracker_end(tracker);
}

/* "*" for all; otherwise "GROUP:KEY " for each. */
static const char *take_news(struct tracked_client *client) {
    static char text[4096];
    int length = sprintf(text, "%s", client->news.all ? "*" : "");
    for (struct columns_reader keys = columns_read(&client->news.keys); keys.number_count;) {
        int group = (int)columns_take_number(&keys);
        struct slice key = columns_take_bytes(&keys);
        length += sprintf(text + length, "%d:%.*s ", group, (int)key.length, key.bytes);
    }
    notices_clear(&client->news);
    return text;
}

static void track_keys(struct tracked_client *client, bool ignores_own) {
    tracker_set_interest(tracker, client, &(struct interest){true, ignores_own, {{0}, {0}}});
}

START_TEST(announces_the_first_change_after_each_read) {
    begin(MIB, (struct cache_settings){0});
    track_keys(&clients[0], false);
    run_as(&clients[0], "MGET a b");
    run_as(&clients[0], "SET c 1");
    run_as(NULL, "MSET a 1 c 2");
    run_as(NULL, "SET a 2");
    ck_assert_str_eq(take_news(&clients[0]), "0:a ");
    run_as(&clients[0], "EVAL return(redis.call('get','c')) 1 d");
    run_as(NULL, "MSET c 3 d 3");
    ck_assert_str_eq(take_news(&clients[0]), "0:c ");
    run_as(NULL, "EVAL redis.call('set','b',1)error() 0");
    ck_assert_str_eq(take_news(&clients[0]), "");
    run_as(NULL, "FLUSHDB");
    ck_assert_str_eq(take_news(&clients[0]), "*");
    end();
}

START_TEST(a_client_that_ignores_its_writes_still_hears_what_they_evict) {
    begin(MIB, (struct cache_settings){.max_entries = 1});
    track_keys(&clients[0], true);
    run_as(&clients[0], "GET a");
    run_as(&clients[0], "SET a 1");
    run_as(&clients[0], "GET a");
    run_as(&clients[0], "SET b 1");
    ck_assert_str_eq(take_news(&clients[0]), "0:a ");
    end();
}

START_TEST(announces_every_change_under_a_prefix) {
    begin(MIB, (struct cache_settings){0});
    struct interest interest = {0};
    columns_put_bytes(&interest.prefixes, SLICE("user:"));
    columns_put_bytes(&interest.prefixes, SLICE("x"));
    tracker_set_interest(tracker, &clients[0], &interest);
    tracker_set_interest(tracker, &clients[1], &interest);
    tracker_set_interest(tracker, &clients[1], &(struct interest){0});
    columns_free(&interest.prefixes);
    run_as(NULL, "MSET user 1 user: 1 xy 1 y 1");
    run_as(NULL, "DEL xy");
    ck_assert_str_eq(take_news(&clients[0]), "1:user: 2:xy 2:xy ");
    ck_assert_uint_eq(tracker_stats(tracker).prefixes, 2);
    end();
}

/* However small the table, a copy that was not announced is the current value. */
START_TEST(no_copy_goes_stale_unannounced) {
    enum { KEYS = 40, MAX_BYTES = 1024 };
    uint64_t random = (uint64_t)_i;
    bool holds[COUNT_OF(clients)][KEYS] = {0};
    size_t announced_count = 0;
    begin(MAX_BYTES, (struct cache_settings){0});
    for (size_t i = 0; i < COUNT_OF(clients); i++) track_keys(&clients[i], false);

    for (int step = 0; step < 5000; step++) {
        size_t who = random_next(&random) % COUNT_OF(clients), key = random_next(&random) % KEYS;
        bool writes = random_next(&random) % 4 == 0;
        char command[32];
        sprintf(command, writes ? "INCR %zu" : "GET %zu", key);
        run_as(&clients[who], command);
        holds[who][key] |= !writes;

        for (struct tracked_client *client; (client = tracker_next_with_news(tracker));)
            for (const char *news = take_news(client); (news = strchr(news, ':'));
                 announced_count++)
                holds[client - clients][strtol(++news, NULL, 10)] = false;
        for (size_t i = 0; writes && i < COUNT_OF(clients); i++)
            REQUIRE(!holds[i][key], "client %zu kept key %zu", i, key);
        REQUIRE(tracker_stats(tracker).used_bytes <= MAX_BYTES, "the table passed its limit");
    }
    ck_assert_uint_gt(announced_count, 1000);
    end();
}

START_TEST(reported_hits_count_for_hot_keys_and_eviction) {
    leader = leader_open(UINT64_MAX, (struct cache_settings){.max_entries = 2});
    run(leader, "SET hot 1 PX 500");
    run(leader, "SET cold 1");
    ck_assert_str_eq(run(leader, "ZC.TOUCHED hot 5 cold x"),
                     "-ERR a count of hits must be from 0 to 4294967295, not 'x'\r\n");
    ck_assert_str_eq(run(leader, "ZC.TOUCHED hot 1000 absent 3"), "+OK\r\n");
    run(leader, "SET new 1");
    ck_assert_str_eq(run(leader, "ZC.HOTKEYS 1"), "*1\r\n*2\r\n$3\r\nhot\r\n:1001\r\n");
    ck_assert_str_eq(run(leader, "ZC.LOOKUP cold"), "$-1\r\n");
    ck_assert_str_eq(run(leader, "ZC.LOOKUP hot"), "*2\r\n$1\r\n1\r\n:500\r\n");
    ck_assert_str_eq(run(leader, "ZC.LOOKUP new"), "*2\r\n$1\r\n1\r\n:-1\r\n");
    leader_close(leader);
}

START_TEST(a_batch_that_would_tell_too_much_voids_all_copies_instead) {
    enum { CROWD = 400, KEY_BYTES = 900, KEYS = 100 };
    static struct tracked_client crowd[CROWD];
    begin(MIB, (struct cache_settings){0});
    struct interest interest = {0};
    columns_put_bytes(&interest.prefixes, SLICE("0"));
    for (size_t i = 0; i < CROWD; i++) tracker_set_interest(tracker, &crowd[i], &interest);
    columns_free(&interest.prefixes);
    track_keys(&clients[0], false);
    run_as(&clients[0], "GET unchanged");

    tracker_begin(tracker, &leader->effects, NULL);
    for (int i = 0; i < KEYS; i++) run(leader, "SET %0*d 1", KEY_BYTES, i);
    tracker_end(tracker);
    for (size_t i = 0; i < CROWD; i++) {
        ck_assert(crowd[i].news.all);
        notices_clear(&crowd[i].news);
    }
    ck_assert_str_eq(take_news(&clients[0]), "");

    run_as(NULL, "SET 0 1");
    for (size_t i = 0; i < CROWD; i++) {
        ck_assert_str_eq(take_news(&crowd[i]), "1:0 ");
        tracker_set_interest(tracker, &crowd[i], &(struct interest){0});
    }
    end();
}

void add_tests(TCase *tests) {
    tcase_add_test(tests, announces_the_first_change_after_each_read);
    tcase_add_test(tests, a_client_that_ignores_its_writes_still_hears_what_they_evict);
    tcase_add_test(tests, announces_every_change_under_a_prefix);
    tcase_add_test(tests, a_batch_that_would_tell_too_much_voids_all_copies_instead);
    tcase_add_loop_test(tests, no_copy_goes_stale_unannounced, 0, 3);
    tcase_add_test(tests, reported_hits_count_for_hot_keys_and_eviction);
}
