#include "server/ops/listening/topics.h"

#include "proto/base/random.h"
#include "server/ops/glob.h"
#include "tests/unit/test.h"

enum { SUBSCRIBERS = 3, NAMES = 60, LONGEST_NAME = 4 };

static void count_receivers(void *count, const struct topic *topic) {
    *(size_t *)count += topic->subscriber_count;
}

/* Names are distinct: each is its index, written in these digits. */
static struct slice name_of(size_t index, char *bytes) {
    static const char digits[] = "ab*?\\";
    size_t length = 0;
    for (index *= 7; index > 0; index = (index - 1) / 5) bytes[length++] = digits[(index - 1) % 5];
    return (struct slice){bytes, length};
}

START_TEST(matches_equal_those_of_trying_every_subscription) {
    struct topics topics = {0};
    struct topic_reader subscribers[SUBSCRIBERS] = {0};
    bool has[SUBSCRIBERS][TOPIC_KINDS][NAMES] = {0};
    char bytes[LONGEST_NAME], other_bytes[LONGEST_NAME];
    uint64_t state = 1;
    for (int step = 0; step < 3000; step++) {
        size_t who = random_next(&state) % SUBSCRIBERS, index = random_next(&state) % NAMES;
        enum topic_kind kind = random_next(&state) % TOPIC_KINDS;
        has[who][kind][index] = random_next(&state) % 2;
        topics_set(&topics, &subscribers[who], kind, name_of(index, bytes), has[who][kind][index]);
        if (random_next(&state) % 100 == 0) {
            topics_leave(&topics, &subscribers[who]);
            memset(has[who], 0, sizeof has[who]);
        }
        if (random_next(&state) % 20 == 0) topics_tidy(&topics, 2);

        index = random_next(&state) % NAMES;
        struct slice channel = name_of(index, bytes);
        size_t expected = 0, found = 0;
        for (who = 0; who < SUBSCRIBERS; who++) {
            expected += has[who][TOPIC_CHANNEL][index];
            for (size_t i = 0; i < NAMES; i++)
                expected += has[who][TOPIC_PATTERN][i] &&
                            glob_match(name_of(i, other_bytes), channel).verdict == GLOB_MATCHES;
        }
        topics_match(&topics, channel, count_receivers, &found);
        ck_assert_uint_eq(found, expected);
    }
    for (size_t who = 0; who < SUBSCRIBERS; who++) topics_leave(&topics, &subscribers[who]);
    ck_assert(!topics.subscriber_count && !topics.counts[TOPIC_CHANNEL]);
    ck_assert(!topics_tidy(&topics, SIZE_MAX));
    ck_assert_mem_eq(&topics.stems, &(struct name_index){0}, sizeof topics.stems);
}
END_TEST

START_TEST(a_walk_of_the_channels_goes_on_behind_one_that_has_come_anew) {
    struct topics topics = {0};
    struct topic_reader reader = {0};
    for (const char *name = "abc"; *name; name++)
        topics_set(&topics, &reader, TOPIC_CHANNEL, (struct slice){name, 1}, true);
    const struct topic *newest = topics_first_channel(&topics, UINT64_MAX, SLICE(""));
    uint64_t serial = topics_next_channel(&topics, newest)->serial;
    ck_assert(slice_equals(topics_first_channel(&topics, serial, SLICE("b"))->name, SLICE("b")));

    topics_set(&topics, &reader, TOPIC_CHANNEL, SLICE("b"), false);
    topics_set(&topics, &reader, TOPIC_CHANNEL, SLICE("b"), true);
    const struct topic *next = topics_first_channel(&topics, serial, SLICE("b"));
    ck_assert(slice_equals(next->name, SLICE("a")));
    ck_assert_ptr_null(topics_next_channel(&topics, next));
    topics_leave(&topics, &reader);
    ck_assert_ptr_null(topics_first_channel(&topics, serial, SLICE("b")));
    topics_tidy(&topics, SIZE_MAX);
}
END_TEST

START_TEST(what_was_left_is_gone_at_once_and_freed_in_slices) {
    enum topic_kind kind = (enum topic_kind)_i;
    struct topics topics = {0};
    struct topic_reader reader = {0};
    for (const char *name = "abcde"; *name; name++)
        topics_set(&topics, &reader, kind, (struct slice){name, 1}, true);
    topics_leave(&topics, &reader);
    ck_assert_uint_eq(topics.counts[kind], 0);
    ck_assert_ptr_null(topics_find(&topics, kind, SLICE("c")));
    ck_assert_uint_eq(topics.vacant_count, 5);

    topics_set(&topics, &reader, kind, SLICE("c"), true);
    topics_set(&topics, &reader, kind, SLICE("new"), true);
    ck_assert_uint_eq(topics.vacant_count, 3);
    ck_assert(topics_tidy(&topics, 2));
    ck_assert(!topics_tidy(&topics, 2));
    size_t receivers = 0;
    topics_match(&topics, SLICE("c"), count_receivers, &receivers);
    ck_assert_uint_eq(receivers, 1);
    topics_leave(&topics, &reader);
    topics_tidy(&topics, SIZE_MAX);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, what_was_left_is_gone_at_once_and_freed_in_slices, 0, TOPIC_KINDS);
    tcase_add_test(tests, a_walk_of_the_channels_goes_on_behind_one_that_has_come_anew);
    tcase_add_test(tests, matches_equal_those_of_trying_every_subscription);
}
