#include "server/data/snapshot.h"
#include "server/ops/keeping/indexing.h"
#include "tests/unit/ops/leader.h"

static struct keyspace *default_of(const struct dataset *dataset) {
    return keyspace_by_id(dataset, DEFAULT_KEYSPACE);
}

static struct indexes *indexes_of(const struct leader *leader) {
    return default_of(leader->context.dataset)->indexes;
}

/* Drops the index if it is there, and creates it if not. False if that was refused. */
static bool toggle_index(struct leader *leader, const char *text) {
    struct turn turn = {.dataset = leader->context.dataset, .effects = &leader->effects};
    struct path *path = path_parse(slice_of(text));
    bool is_done = drop_index(&turn, default_of(turn.dataset), path) ||
                   create_index(&turn, default_of(turn.dataset), path) == INDEX_CREATED;
    free(path);
    return is_done;
}

static size_t finish_tidying(struct dataset *dataset) {
    size_t slices = 1;
    while (dataset_tidy(dataset)) slices++;
    return slices;
}

static void put_customers(struct leader *leader, int from, int to) {
    for (int i = from; i < to; i++) run(leader, "SET k%d {\"a\":%d,\"b\":\"name%d\"}", i, i, i);
}

/* The model of an index is the cache itself: what a scan of it, and parsing each value, gives. */
struct audit {
    const struct indexes *indexes;
    size_t column;
    struct path *path;
    struct path_reader *reader;
    uint64_t now_wall_ms;
    size_t documents, skipped, due, values; /* the cache's counts, less the rows' */
};

static bool read_entry_field(struct audit *audit, const struct entry *entry, struct value *value) {
    return path_read(audit->reader, entry_value(entry), &audit->path->json, 1, value);
}

static void count_entry(void *context, const struct entry *entry) {
    struct audit *audit = context;
    struct value value;
    bool is_json = read_entry_field(audit, entry, &value);
    audit->values += value.kind != VALUE_NULL;
    if (entry_expires_wall_ms(entry) <= audit->now_wall_ms)
        audit->due++;
    else if (is_json)
        audit->documents++;
    else
        audit->skipped++;
}

static void audit_row(struct audit *audit, const struct column_chunk *chunk, size_t row) {
    const struct entry *entry = indexes_entry(audit->indexes, row);
    struct value parsed, held = indexes_value(audit->indexes, chunk, row % CHUNK_ROWS);
    REQUIRE(read_entry_field(audit, entry, &parsed), "row %zu is not JSON", row);
    REQUIRE(entry_expires_wall_ms(entry) > audit->now_wall_ms, "row %zu is due", row);
    REQUIRE(held.kind == parsed.kind && value_compare(&held, &parsed) == 0, "row %zu differs", row);
    REQUIRE(!kind_is_text(held.kind) || indexes_code(audit->indexes, parsed.text) ==
                                            chunk_cell(chunk, row % CHUNK_ROWS).integer,
            "row %zu has a code of its own", row);
}

static void audit_chunk(struct audit *audit, size_t number) {
    struct chunk_rows rows, present;
    if (!indexes_read_rows(audit->indexes, number, audit->now_wall_ms, &rows)) return;
    indexes_read_rows(audit->indexes, number, 0, &present);
    const struct column_chunk *chunk = indexes_read_column(audit->indexes, audit->column, number);
    uint16_t counts[VALUE_KINDS] = {0};
    for (size_t i = 0; i < CHUNK_ROWS; i++) {
        counts[chunk->kinds[i]]++;
        if (rows.documents.words[i / 64] >> i % 64 & 1)
            audit_row(audit, chunk, number * CHUNK_ROWS + i);
        else if (present.documents.words[i / 64] >> i % 64 & 1)
            audit->due--;
        else
            REQUIRE(!chunk->kinds[i] && !chunk_cell(chunk, i).integer, "not null");
    }
    REQUIRE(memcmp(counts, chunk->counts, sizeof counts) == 0, "the summary of chunk %zu is wrong",
            number);
    audit->documents -= mask_count(&rows.documents);
    audit->skipped -= mask_count(&rows.skipped);
    audit->due -= mask_count(&present.skipped) - mask_count(&rows.skipped);
}

static void audit_built_indexes(const struct dataset *dataset, uint64_t now_wall_ms) {
    const struct keyspace *keyspace = default_of(dataset);
    for (size_t column = 0; column < indexes_count(keyspace->indexes); column++) {
        struct index_summary summary = indexes_describe(keyspace->indexes, column);
        if (!summary.is_built) continue;
        struct audit audit = {.indexes = keyspace->indexes,
                              .column = column,
                              .path = path_parse(slice_of(summary.path_text)),
                              .reader = path_reader_new(),
                              .now_wall_ms = now_wall_ms};
        cache_scan(keyspace->cache, 0, SIZE_MAX, count_entry, &audit);
        for (size_t i = 0; i < indexes_chunk_count(audit.indexes); i++) audit_chunk(&audit, i);
        ck_assert(audit.documents == 0 && audit.skipped == 0 && audit.due == 0);
        ck_assert_uint_eq(summary.entries, audit.values);
        path_reader_free(audit.reader);
        free(audit.path);
    }
}

static void assert_same_indexes(struct leader *leader, struct dataset *copy) {
    ship_effects(leader, copy);
    finish_tidying(leader->context.dataset);
    finish_tidying(copy);
    assert_same_data(leader->context.dataset, copy);
    for (size_t i = 0; i < indexes_count(indexes_of(leader)); i++) {
        struct index_summary ours = indexes_describe(indexes_of(leader), i),
                             theirs = indexes_describe(default_of(copy)->indexes, i);
        ck_assert_str_eq(ours.path_text, theirs.path_text);
        ck_assert(ours.is_built && theirs.is_built && ours.bytes == theirs.bytes);
    }
    audit_built_indexes(leader->context.dataset, leader->context.now_wall_ms);
    audit_built_indexes(copy, leader->context.now_wall_ms);
}

static void write_at_random(struct leader *leader, uint64_t *random) {
    const char *formats[] = {
        "SET k%1$d {\"a\":%2$d,\"b\":\"t%2$d\",\"c\":[%1$d,true]}",
        "SET k%1$d {\"a\":-%2$d.5,\"b\":\"t%1$d\"} PX 1%2$d",
        "SET k%1$d {\"a\":\"t%2$d\",\"b\":false,\"c\":[\"%2$0300d\"]}",
        "SET k%1$d {\"a\":null,\"c\":{\"d\":%2$d}} KEEPTTL",
        "SET k%1$d {\"a\":%2$d",
        "APPEND k%1$d }",
        "PEXPIRE k%1$d %2$d",
        "PERSIST k%1$d",
        "DEL k%1$d",
    };
    run(leader, formats[random_below(random, COUNT_OF(formats))], (int)random_below(random, 6000),
        (int)random_below(random, 90));
}

START_TEST(indexes_equal_their_cache_on_every_node_under_random_changes) {
    uint64_t random = _i, limit = _i % 2 ? 500 * KIB : UINT64_MAX;
    struct leader *leader = leader_open(
        limit, (struct cache_settings){.policy = _i / 2 ? POLICY_GENERATIONAL : POLICY_LRU});
    struct dataset *follower = follower_of(leader);
    const char *paths[] = {"a", "b", "c", "c[0]"};
    for (int round = 1; round <= 120; round++) {
        for (int i = 0; i < 200; i++) write_at_random(leader, &random);
        if (random_below(&random, 6) == 0) toggle_index(leader, paths[random_below(&random, 4)]);
        if (random_below(&random, 60) == 0) run(leader, "FLUSHDB");
        leader_wait(leader, 5);
        ck_assert_uint_le(leader_stats(leader).used_bytes, limit);
        ship_effects(leader, follower);
        dataset_tidy(leader->context.dataset);
        if (round % 3 == 0) dataset_tidy(follower);
        if (round % 10 == 0)
            audit_built_indexes(leader->context.dataset, leader->context.now_wall_ms + 50);
    }
    assert_same_indexes(leader, follower);
    dataset_close(follower);
    leader_close(leader);
}
END_TEST

START_TEST(a_copy_taken_during_a_build_gets_the_same_indexes) {
    struct leader *leader = leader_open_unbounded();
    put_customers(leader, 0, 15000);
    toggle_index(leader, "a");
    toggle_index(leader, "b");
    EXPECT(leader, "ZC.CACHE SET default DEFAULT-TTL 1h", "+OK");
    columns_clear(&leader->effects);

    struct dataset *copy = dataset_open();
    struct snapshot_cursor cursor = {0};
    uint64_t random = 1;
    while (snapshot_next(leader->context.dataset, &cursor, &leader->effects)) {
        for (int i = 0; i < 1000; i++) write_at_random(leader, &random);
        dataset_tidy(leader->context.dataset);
        ck_assert(!indexes_describe(indexes_of(leader), 1).is_built);
    }
    assert_same_indexes(leader, copy);
    dataset_close(copy);
    leader_close(leader);
}
END_TEST

static void assert_row_holds(const struct leader *leader, size_t row, const char *key) {
    REQUIRE(slice_equals(entry_key(indexes_entry(indexes_of(leader), row)), slice_of(key)),
            "row %zu is not %s", row, key);
}

START_TEST(a_row_keeps_its_place_while_entries_and_texts_are_compacted) {
    enum { ENTRIES = 12000, KEPT_ONE_IN = 8 };
    struct leader *leader = leader_open_unbounded();
    toggle_index(leader, "b");
    for (int i = 0; i < ENTRIES; i++) run(leader, "SET k%d {\"b\":\"%0400d\"}", i, i);
    const struct entry *before[ENTRIES / KEPT_ONE_IN];
    for (int i = 0; i < ENTRIES; i++) {
        if (i % KEPT_ONE_IN)
            run(leader, "DEL k%d", i);
        else
            before[i / KEPT_ONE_IN] = indexes_entry(indexes_of(leader), i);
    }
    finish_tidying(leader->context.dataset);

    size_t moved = 0;
    for (int i = 0; i < ENTRIES; i += KEPT_ONE_IN) {
        char key[16];
        snprintf(key, sizeof key, "k%d", i);
        assert_row_holds(leader, i, key);
        moved += indexes_entry(indexes_of(leader), i) != before[i / KEPT_ONE_IN];
    }
    ck_assert_uint_gt(moved, 500);
    audit_built_indexes(leader->context.dataset, leader->context.now_wall_ms);
    leader_close(leader);
}
END_TEST

START_TEST(undoing_deletes_gives_back_their_rows_and_later_the_lowest_is_used) {
    struct leader *leader = leader_open_unbounded();
    toggle_index(leader, "a");
    put_customers(leader, 0, 10);
    run(leader, "DEL k1");
    dataset_tidy(leader->context.dataset);
    run(leader, "DEL k4 k7");
    run(leader, "MSET k7 7 k4 4");
    assert_row_holds(leader, 4, "k4");
    assert_row_holds(leader, 7, "k7");

    run(leader, "DEL k9");
    dataset_tidy(leader->context.dataset);
    run(leader, "SET new 1");
    assert_row_holds(leader, 1, "new");
    leader_close(leader);
}
END_TEST

START_TEST(an_index_is_built_and_freed_in_slices_and_charged_meanwhile) {
    struct leader *leader = leader_open_unbounded();
    put_customers(leader, 0, 10000);
    uint64_t plain_bytes = leader_stats(leader).used_bytes;
    toggle_index(leader, "a");
    ck_assert_uint_gt(finish_tidying(leader->context.dataset), 9);
    uint64_t bytes_with_a = leader_stats(leader).used_bytes;
    ck_assert_uint_eq(bytes_with_a - plain_bytes, indexes_describe(indexes_of(leader), 0).bytes);

    uint64_t version = indexes_version(indexes_of(leader));
    toggle_index(leader, "b");
    ck_assert(indexes_describe(indexes_of(leader), 0).is_built);
    finish_tidying(leader->context.dataset);
    ck_assert_uint_gt(leader_stats(leader).used_bytes, bytes_with_a + 10000 * sizeof "name1000");
    ck_assert_uint_eq(indexes_version(indexes_of(leader)), version);

    toggle_index(leader, "b");
    ck_assert_uint_ne(indexes_version(indexes_of(leader)), version);
    ck_assert_uint_gt(finish_tidying(leader->context.dataset), 9);
    ck_assert_uint_eq(leader_stats(leader).used_bytes, bytes_with_a);
    toggle_index(leader, "a");
    ck_assert_ptr_null(indexes_of(leader));
    ck_assert_uint_eq(leader_stats(leader).used_bytes, plain_bytes);
    leader_close(leader);
}
END_TEST

START_TEST(a_build_parses_one_large_value_a_slice) {
    enum { VALUES = 20 };
    struct leader *leader = leader_open_unbounded();
    for (int i = 0; i < VALUES; i++) {
        run(leader, "SET k%d {\"a\":%d}", i, i);
        for (int j = 0; j < 10; j++) {
            char key[16], spaces[8 * KIB];
            snprintf(key, sizeof key, "k%d", i);
            memset(spaces, ' ', sizeof spaces);
            run_words(leader, WORDS(SLICE("APPEND"), slice_of(key), {spaces, sizeof spaces}));
        }
    }
    toggle_index(leader, "a");
    for (uint64_t built = 1; built <= VALUES; built++) {
        dataset_tidy(leader->context.dataset);
        ck_assert_uint_eq(indexes_describe(indexes_of(leader), 0).entries, built);
    }
    leader_close(leader);
}
END_TEST

START_TEST(long_texts_count_against_the_limit) {
    struct leader *leader =
        leader_open(UINT64_MAX, (struct cache_settings){.max_memory = 500 * KIB});
    toggle_index(leader, "a");
    struct buffer value = {0};
    for (int i = 0; i <= 10; i++) {
        value.length = 0;
        buffer_printf(&value, "{\"a\":\"%0*d\"}", i < 10 ? 100000 : 300000, i);
        const char *reply =
            run_words(leader, WORDS(SLICE("SET"), {&"0123456789x"[i], 1}, buffer_slice(&value)));
        ck_assert_ptr_eq(strstr(reply, i < 10 ? "+OK" : "-OOM"), reply);
        ck_assert_uint_le(leader_stats(leader).used_bytes, 500 * KIB);
    }
    ck_assert_uint_eq(leader_stats(leader).entries, 2);
    audit_built_indexes(leader->context.dataset, leader->context.now_wall_ms);
    EXPECT(leader, "FLUSHDB", "+OK");
    ck_assert_uint_eq(leader_stats(leader).used_bytes, 0);
    buffer_free(&value);
    leader_close(leader);
}
END_TEST

START_TEST(too_many_indexes_and_misspelled_ones_are_refused) {
    struct leader *leader = leader_open_unbounded();
    for (int i = 0; i <= MAX_INDEXES; i++)
        ck_assert_int_eq(toggle_index(leader, (char[]){(char)('a' + i), '\0'}), i < MAX_INDEXES);
    leader_close(leader);
    ck_assert(indexes_can_be((char *[]){"a", "a.b"}, 2));
    ck_assert(!indexes_can_be((char *[]){"a", "a"}, 2));
    ck_assert(!indexes_can_be((char *[]){"\"a\""}, 1));
    ck_assert(!indexes_can_be((char *[]){"a."}, 1));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, indexes_equal_their_cache_on_every_node_under_random_changes, 0, 4);
    tcase_add_test(tests, a_copy_taken_during_a_build_gets_the_same_indexes);
    tcase_add_test(tests, a_row_keeps_its_place_while_entries_and_texts_are_compacted);
    tcase_add_test(tests, undoing_deletes_gives_back_their_rows_and_later_the_lowest_is_used);
    tcase_add_test(tests, an_index_is_built_and_freed_in_slices_and_charged_meanwhile);
    tcase_add_test(tests, a_build_parses_one_large_value_a_slice);
    tcase_add_test(tests, long_texts_count_against_the_limit);
    tcase_add_test(tests, too_many_indexes_and_misspelled_ones_are_refused);
}
