/* What each of libzcache's operations gives, from a real standalone zcached. */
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

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, each_operation_gives_its_documented_result);
    tcase_add_test(tests, each_hash_operation_gives_its_documented_result);
    tcase_add_test(tests, a_command_gives_typed_results);
    tcase_add_test(tests, a_scan_finds_the_keys_of_a_long_batch_by_prefix);
    tcase_add_test(tests, the_largest_key_and_value_work_and_larger_ones_change_nothing);
    tcase_add_test(tests, a_cache_is_created_once_and_a_change_touches_only_what_it_names);
    tcase_add_test(tests, a_restored_entry_comes_back_in_a_dump_and_among_the_hot_keys);
    tcase_add_test(tests, processors_scripts_and_queries_take_their_arguments);
}
