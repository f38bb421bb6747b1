#include "client/src/operations/spares.h"

#include <malloc.h>
#include <pthread.h>
#include <stdlib.h>

#include "tests/unit/test.h"

enum { RESULT_BYTES = 20000, THREADS = 4 };

START_TEST(a_freed_results_memory_serves_the_next_of_about_its_size) {
    void *first = spares_take(RESULT_BYTES);
    spares_give(first);
    void *strangers = malloc(RESULT_BYTES), *second = spares_take(RESULT_BYTES - 100);
    ck_assert_ptr_eq(second, first);
    free(strangers);
    free(second);
}
END_TEST

START_TEST(a_result_gets_neither_too_little_memory_nor_far_too_much) {
    const size_t sizes[] = {RESULT_BYTES, RESULT_BYTES + 100, RESULT_BYTES / 2, 10, RESULT_BYTES};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        void *memory = spares_take(sizes[i]);
        ck_assert_uint_ge(malloc_usable_size(memory), sizes[i]);
        ck_assert_uint_le(malloc_usable_size(memory), sizes[i] + 32);
        spares_give(memory);
    }
    spares_free();
}
END_TEST

START_TEST(what_is_freed_past_the_bound_is_not_kept) {
    void *last_kept = NULL;
    for (size_t bytes = 0; bytes <= 2 * MAX_SPARE_BYTES;) {
        void *memory = malloc(RESULT_BYTES);
        bytes += malloc_usable_size(memory);
        if (bytes <= MAX_SPARE_BYTES) last_kept = memory;
        spares_give(memory);
    }
    void *latest = spares_take(RESULT_BYTES);
    ck_assert_ptr_eq(latest, last_kept);
    free(latest);
    spares_free();
}
END_TEST

/* Returns NULL unless another thread wrote to its memory. */
static void *take_and_give(void *mark) {
    for (int i = 0; i < 5000; i++) {
        void *volatile *memory = spares_take(RESULT_BYTES);
        *memory = mark;
        if (i % 100 == 0) sched_yield();
        if (*memory != mark) return mark;
        spares_give((void *)memory);
    }
    return NULL;
}

START_TEST(no_two_threads_get_the_same_memory) {
    pthread_t threads[THREADS];
    char marks[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, take_and_give, &marks[i]), 0);
    for (size_t i = 0; i < THREADS; i++) {
        void *clash;
        pthread_join(threads[i], &clash);
        ck_assert_ptr_null(clash);
    }
    spares_free();
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_freed_results_memory_serves_the_next_of_about_its_size);
    tcase_add_test(tests, a_result_gets_neither_too_little_memory_nor_far_too_much);
    tcase_add_test(tests, what_is_freed_past_the_bound_is_not_kept);
    tcase_add_test(tests, no_two_threads_get_the_same_memory);
}
