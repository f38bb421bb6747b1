/* Whatever happens to the process or the files, a restart gives no value that is out of date. */
#include "tests/unit/disk/rig.h"

enum { KEYS = 40, STEADY_KEYS = 10, STEADY_VALUE = 1 };

struct trial {
    struct rig rig;
    uint64_t random_state;
    uint64_t acknowledged[KEYS], under_way[KEYS];
    bool must_keep_steady_keys;
    unsigned restarts;
};

static void check_restart(struct trial *trial, bool reboots) {
    struct rig after;
    rig_init(&after, &trial->rig);
    if (reboots) memory_folder_reboot(&after.folder, random_next(&trial->random_state));
    start(&after);
    for (uint32_t key = 0; key < KEYS; key++) {
        uint64_t value = get(&after, 0, key);
        if (value && value != trial->acknowledged[key] && value != trial->under_way[key])
            ck_abort_msg("key %u came back with an old value", key);
        if (!value && key < STEADY_KEYS && trial->must_keep_steady_keys && !reboots)
            ck_abort_msg("key %u was saved and never changed, but is gone", key);
    }
    rig_free(&after);
    trial->restarts++;
}

static void check_restarts(struct memory_folder *folder) {
    struct trial *trial = CONTAINER_OF(folder, struct trial, rig.folder);
    check_restart(trial, false);
    check_restart(trial, true);
}

static void change(struct trial *trial, uint32_t key, uint64_t value) {
    trial->under_way[key] = value;
    if (value)
        put(&trial->rig, 0, key, value);
    else if (find(&trial->rig, 0, key))
        erase(&trial->rig, 0, key);
    trial->acknowledged[key] = value;
}

static void restart(struct trial *trial, bool cleanly) {
    if (cleanly)
        stop(&trial->rig);
    else
        kill_node(&trial->rig);
    start(&trial->rig);
    for (uint32_t key = 0; key < KEYS; key++) {
        uint64_t value = get(&trial->rig, 0, key);
        if (cleanly && trial->must_keep_steady_keys)
            ck_assert_uint_eq(value, trial->acknowledged[key]);
        ck_assert(!value || value == trial->acknowledged[key]);
        trial->acknowledged[key] = trial->under_way[key] = value;
    }
}

static void take_random_step(struct trial *trial) {
    struct rig *rig = &trial->rig;
    uint64_t choice = random_next(&trial->random_state) % 40;
    uint32_t key = STEADY_KEYS + random_next(&trial->random_state) % (KEYS - STEADY_KEYS);
    if (choice < 14)
        change(trial, key, choice < 10 ? random_next(&trial->random_state) : 0);
    else if (choice < 26)
        take_turn(rig);
    else if (choice < 34)
        memory_folder_run_chores(&rig->folder);
    else if (choice < 37)
        rig->now.boot_us += SAVE_INTERVAL_US;
    else if (choice == 37)
        restart(trial, key % 2);
    else if (!trial->must_keep_steady_keys)
        rig->folder.is_full = !rig->folder.is_full;
}

START_TEST(a_kill_or_a_power_cut_at_any_step_brings_back_nothing_old) {
    struct trial trial = {.random_state = (uint64_t)_i, .must_keep_steady_keys = _i % 2};
    rig_init(&trial.rig, NULL);
    start(&trial.rig);
    for (uint32_t key = 0; key < STEADY_KEYS; key++) change(&trial, key, STEADY_VALUE);
    save(&trial.rig);

    trial.rig.folder.on_change = check_restarts;
    for (int step = 0; step < 200; step++) {
        take_random_step(&trial);
        check_restart(&trial, false);
    }
    ck_assert_uint_gt(trial.restarts, 250);
    rig_free(&trial.rig);
}
END_TEST

/* Keys 0 to 4 are saved as 1, and then 0 and 1 are changed. */
static void save_and_change(struct rig *rig) {
    rig_init(rig, NULL);
    start(rig);
    fill(rig, 0, 5, 1);
    save(rig);
    put(rig, 0, 0, 2);
    erase(rig, 0, 1);
    kill_node(rig);
}

static void expect_complaint_or_no_harm(struct rig *rig) {
    start(rig);
    ck_assert(!find(rig, 0, 0) && !find(rig, 0, 1));
    for (uint32_t key = 2; key < 5; key++)
        ck_assert(get(rig, 0, key) == 1 || (!find(rig, 0, key) && has_logged(rig, "cannot use")));
    rig_free(rig);
}

START_TEST(any_flipped_or_missing_byte_is_named_and_gives_no_wrong_data) {
    struct rig original, damaged;
    save_and_change(&original);
    const char *name = _i ? "snapshot" : "journal.a";
    size_t length = _i ? memory_folder_file(&original.folder, name)->length : 4 * KIB + 16;
    for (size_t at = 0; at < length; at = !_i && at == 100 ? 4 * KIB - 8 : at + 1) {
        rig_init(&damaged, &original);
        memory_folder_file(&damaged.folder, name)->bytes[at] ^= (char)(1 << at % 8);
        expect_complaint_or_no_harm(&damaged);

        rig_init(&damaged, &original);
        memory_folder_file(&damaged.folder, name)->length = at;
        expect_complaint_or_no_harm(&damaged);
    }
    rig_free(&original);
}
END_TEST

START_TEST(a_snapshot_without_its_journal_is_not_loaded) {
    struct rig rig;
    save_and_change(&rig);
    rig.folder.files.remove(&rig.folder.files, "journal.a");
    start(&rig);
    ck_assert_uint_eq(dataset_stats(rig.dataset).entries, 0);
    ck_assert(has_logged(&rig, "has lost its journal"));
    rig_free(&rig);
}
END_TEST

START_TEST(a_reboot_keeps_entries_only_after_a_clean_stop_and_definitions_always) {
    struct rig rig;
    rig_init(&rig, NULL);
    start(&rig);
    uint64_t plans = define(&rig, "plans", (struct cache_settings){0});
    put(&rig, plans, 0, 1);
    stop(&rig);
    memory_folder_reboot(&rig.folder, UINT64_MAX);
    start(&rig);
    ck_assert_uint_eq(get(&rig, plans, 0), 1);

    kill_node(&rig);
    memory_folder_reboot(&rig.folder, UINT64_MAX);
    start(&rig);
    ck_assert_uint_eq(cache_count(cache_of(&rig, plans)), 0);
    ck_assert(has_logged(&rig, "when its machine went down"));
    rig_free(&rig);
}
END_TEST

START_TEST(a_journal_that_cannot_grow_is_given_up_before_the_change_is_acknowledged) {
    struct rig rig;
    save_and_change(&rig);
    start(&rig);
    rig.folder.is_full = true;
    for (int i = 0; i < 20000; i++) put(&rig, 0, 0, 3);
    put(&rig, 0, 2, 3);

    struct rig killed;
    rig_init(&killed, &rig);
    start(&killed);
    ck_assert(!find(&killed, 0, 2) && has_logged(&killed, "it was given up"));
    rig_free(&killed);

    settle(&rig);
    ck_assert(has_logged(&rig, "No space left on device; the saved entries are given up"));
    rig.folder.is_full = false;
    save(&rig);
    kill_node(&rig);
    start(&rig);
    ck_assert_uint_eq(get(&rig, 0, 2), 3);
    rig_free(&rig);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_kill_or_a_power_cut_at_any_step_brings_back_nothing_old, 0, 6);
    tcase_add_loop_test(tests, any_flipped_or_missing_byte_is_named_and_gives_no_wrong_data, 0, 2);
    tcase_add_test(tests, a_snapshot_without_its_journal_is_not_loaded);
    tcase_add_test(tests, a_reboot_keeps_entries_only_after_a_clean_stop_and_definitions_always);
    tcase_add_test(tests, a_journal_that_cannot_grow_is_given_up_before_the_change_is_acknowledged);
}
