/* Replays each target's seeds, a few seeded mutations of them, and what the fuzzers once found. */
#include <glob.h>
#include <stdio.h>

#include "tests/fuzz/frame_mutation.h"
#include "tests/fuzz/target.h"
#include "tests/unit/test.h"

enum { MUTATIONS_PER_SEED = 3, MOST_INPUT_BYTES = 4096 };

static const struct target *target;
static uint64_t random_state;
static size_t seed_count;

static void try_seed(struct slice seed) {
    ck_assert_msg(target->run(seed), "%s does not take its seed %zu", target->name, seed_count);
    seed_count++;
    struct buffer mutant = {0};
    for (size_t i = 0; i < MUTATIONS_PER_SEED; i++) {
        mutant.length = 0;
        if (i % 2 || !mutate_a_frame(seed, &random_state, &mutant)) {
            buffer_append(&mutant, seed);
            mutant.bytes[random_below(&random_state, seed.length)] =
                (char)random_next(&random_state);
        }
        target->run(buffer_slice(&mutant));
    }
    buffer_free(&mutant);
}

START_TEST(good_inputs_are_taken_and_damaged_ones_do_no_harm) {
    target = targets[_i];
    seed_count = 0;
    target->sow(try_seed);
    ck_assert_uint_gt(seed_count, 0);
}
END_TEST

static void replay(const char *path) {
    char bytes[MOST_INPUT_BYTES];
    FILE *file = fopen(path, "r");
    ck_assert_ptr_nonnull(file);
    struct slice input = {bytes, fread(bytes, 1, sizeof bytes, file)};
    fclose(file);
    const char *name = strrchr(path, '/') + 1;
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        if (strncmp(name, targets[i]->name, strlen(targets[i]->name)) != 0) continue;
        targets[i]->run(input);
        return;
    }
    ck_abort_msg("%s does not begin with a target's name", name);
}

START_TEST(inputs_that_once_did_harm_do_none) {
    glob_t found;
    ck_assert_int_eq(glob("tests/fuzz/corpus/*", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) replay(found.gl_pathv[i]);
    globfree(&found);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, good_inputs_are_taken_and_damaged_ones_do_no_harm, 0,
                        COUNT_OF(targets));
    tcase_add_test(tests, inputs_that_once_did_harm_do_none);
}
