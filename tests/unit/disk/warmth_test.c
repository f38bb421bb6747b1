/* What a restart brings back, and in which order. */
#include "tests/unit/disk/rig.h"

enum { MANY = 20000 }; /* several slices */

static struct rig rig;

static void set_up(void) {
    rig_init(&rig, NULL);
    start(&rig);
}

static void tear_down(void) {
    rig_free(&rig);
}

static void restart_after_kill(void) {
    kill_node(&rig);
    start(&rig);
}

START_TEST(the_order_of_use_survives) {
    fill(&rig, 0, MANY, 1);
    for (uint32_t key = 0; key < 100; key++) cache_touch(cache_of(&rig, 0), find(&rig, 0, key));
    stop(&rig);
    start(&rig);
    for (uint32_t i = 0; i < MANY; i++) {
        struct entry *victim = cache_victim(cache_of(&rig, 0));
        if (victim != find(&rig, 0, (i + 100) % MANY)) ck_abort_msg("victim %u is wrong", i);
        cache_remove(cache_of(&rig, 0), victim);
    }
}
END_TEST

START_TEST(with_less_memory_the_hottest_and_a_small_neighbour_stay) {
    uint64_t small = define(&rig, "a-small-one", (struct cache_settings){0});
    fill(&rig, small, 100, 1);
    fill(&rig, 0, MANY, 1);
    rig.memory_limit = dataset_stats(rig.dataset).used_bytes / 2;
    stop(&rig);
    start(&rig);
    ck_assert_uint_le(dataset_stats(rig.dataset).used_bytes, rig.memory_limit);
    ck_assert_uint_eq(cache_count(cache_of(&rig, small)), 100);
    uint32_t kept = (uint32_t)cache_count(cache_of(&rig, 0));
    ck_assert_uint_gt(kept, MANY / 2 - 100);
    ck_assert(find(&rig, 0, MANY - kept) && !find(&rig, 0, MANY - kept - 1));

    /* A client may have deleted any of the others meanwhile, which leaves no trace. */
    rig.memory_limit *= 4;
    restart_after_kill();
    ck_assert_uint_eq(cache_count(cache_of(&rig, 0)), kept);
}
END_TEST

START_TEST(generations_survive_and_a_cache_saves_only_those_it_asks_for) {
    struct cache_settings settings = {.policy = POLICY_GENERATIONAL, .save = (enum saving)_i};
    uint64_t id = define(&rig, "plans", settings);
    fill(&rig, id, 300, 1);
    for (uint32_t key = 0; key < 300; key++)
        cache_set_generation(cache_of(&rig, id), find(&rig, id, key), key % GENERATIONS);
    stop(&rig);
    start(&rig);
    for (uint32_t key = 0; key < 300; key++) {
        const struct entry *entry = find(&rig, id, key);
        ck_assert_int_eq(entry != NULL, key % GENERATIONS >= settings.save);
        if (entry)
            ck_assert_uint_eq(cache_generation(cache_of(&rig, id), entry), key % GENERATIONS);
    }
}
END_TEST

START_TEST(an_entry_that_expired_meanwhile_stays_gone_even_if_the_clock_goes_back) {
    put_until(&rig, 0, 0, 1, START_WALL_MS + 10);
    put_until(&rig, 0, 1, 1, START_WALL_MS + 11);
    stop(&rig);
    rig.now.wall_ms += 10;
    start(&rig);
    rig.now.wall_ms -= 10;
    restart_after_kill();
    ck_assert_ptr_null(find(&rig, 0, 0));
    ck_assert_uint_eq(entry_expires_wall_ms(find(&rig, 0, 1)), START_WALL_MS + 11);
}
END_TEST

START_TEST(a_cleared_or_dropped_cache_stays_empty) {
    uint64_t dropped = define(&rig, "dropped", (struct cache_settings){0});
    uint64_t kept = define(&rig, "kept", (struct cache_settings){0});
    fill(&rig, 0, 10, 1);
    fill(&rig, dropped, 10, 1);
    fill(&rig, kept, 10, 1);
    save(&rig);
    perform(&rig, (struct effect){.kind = EFFECT_CLEAR});
    perform(&rig, (struct effect){.kind = EFFECT_DROP, .keyspace = dropped});
    define(&rig, "dropped", (struct cache_settings){0});
    restart_after_kill();
    ck_assert_uint_eq(dataset_cache_count(rig.dataset), 3);
    ck_assert_uint_eq(dataset_stats(rig.dataset).entries, 10);
    ck_assert_uint_eq(cache_count(cache_of(&rig, kept)), 10);
}
END_TEST

START_TEST(a_save_holds_entries_that_are_read_meanwhile_and_none_that_is_changed) {
    settle(&rig);
    fill(&rig, 0, MANY, 1);
    rig.now.boot_us += SAVE_INTERVAL_US;
    while (take_turn(&rig) != DISK_SAVE_BEGUN) memory_folder_run_chores(&rig.folder);
    uint32_t changed = 0;
    for (; !has_logged(&rig, "saved 2") && !has_logged(&rig, "saved 19"); changed++) {
        take_turn(&rig);
        memory_folder_run_chores(&rig.folder);
        put(&rig, 0, changed, 2);
        cache_touch(cache_of(&rig, 0), find(&rig, 0, MANY - 1 - changed));
    }
    restart_after_kill();
    ck_assert_uint_gt(changed, 3);
    ck_assert_uint_eq(cache_count(cache_of(&rig, 0)), MANY - changed);
    for (uint32_t key = 0; key < changed; key++) ck_assert_ptr_null(find(&rig, 0, key));
}
END_TEST

START_TEST(an_idle_node_does_not_save_and_a_long_journal_does_not_wait) {
    fill(&rig, 0, 10, 1);
    save(&rig);
    rig.log.length = 0;
    save(&rig);
    ck_assert(!has_logged(&rig, "saved"));

    struct columns effects = {0};
    for (int i = 0; i < 1 << 16; i++)
        effect_write(&(struct effect){.kind = EFFECT_DELETE, .key.text = SLICE("key")}, &effects);
    for (int i = 0; i <= 64; i++) disk_note(rig.disk, columns_read(&effects));
    columns_free(&effects);
    settle(&rig);
    ck_assert(has_logged(&rig, "saved 10 entries"));
}
END_TEST

static void install_fixture(const char *name) {
    char path[100], bytes[8 * KIB];
    snprintf(path, sizeof path, "tests/unit/disk/version1/%s", name);
    FILE *source = fopen(path, "rb");
    ck_assert_ptr_nonnull(source);
    size_t length = fread(bytes, 1, sizeof bytes, source);
    fclose(source);

    struct files *files = &rig.folder.files;
    int file;
    files->open(files, name, OPEN_EMPTY, &file);
    files->write(files, file, 0, (struct slice){bytes, length});
    files_close(files, &file);
}

/* The files must never be made anew: later releases have to read what this one wrote. Their
 * snapshot also holds `changed` in default, and one entry of `cleared`. */
START_TEST(files_of_version_1_still_load) {
    rig_free(&rig);
    rig_init(&rig, NULL);
    install_fixture("definitions");
    install_fixture("snapshot");
    install_fixture("journal.b");
    start(&rig);
    ck_assert_uint_eq(dataset_cache_count(rig.dataset), 3);
    ck_assert_uint_eq(dataset_stats(rig.dataset).entries, 2);
    ck_assert(has_logged(&rig, "2 had changed"));

    const struct keyspace *plans = keyspace_by_name(rig.dataset, SLICE("plans"));
    ck_assert(plans->settings.policy == POLICY_GENERATIONAL && plans->has_rule);
    const struct entry *gold = cache_find(plans->cache, cache_key(plans->cache, SLICE("gold")));
    ck_assert(slice_equals(entry_value(gold), SLICE("{\"price\":9}")));
    ck_assert_uint_eq(entry_expires_wall_ms(gold), 4102444800000);
    ck_assert_uint_eq(cache_generation(plans->cache, gold), 2);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, the_order_of_use_survives);
    tcase_add_test(tests, with_less_memory_the_hottest_and_a_small_neighbour_stay);
    tcase_add_loop_test(tests, generations_survive_and_a_cache_saves_only_those_it_asks_for,
                        SAVE_ALL, SAVE_NONE + 1);
    tcase_add_test(tests, an_entry_that_expired_meanwhile_stays_gone_even_if_the_clock_goes_back);
    tcase_add_test(tests, a_cleared_or_dropped_cache_stays_empty);
    tcase_add_test(tests, a_save_holds_entries_that_are_read_meanwhile_and_none_that_is_changed);
    tcase_add_test(tests, an_idle_node_does_not_save_and_a_long_journal_does_not_wait);
    tcase_add_test(tests, files_of_version_1_still_load);
}
