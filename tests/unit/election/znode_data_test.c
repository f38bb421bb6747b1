#include "election/znode_data.h"
#include "proto/election.pb-c.h"
#include "tests/unit/test.h"

static struct slice slice_of_data(const struct znode_data *data) {
    return (struct slice){(const char *)data->bytes, data->length};
}

static void fill_largest_view(struct view *view) {
    *view = (struct view){UINT64_MAX, UINT64_MAX, UINT64_MAX, .member_count = MAX_NODES};
    memset(view->last_node_id, 'l', MAX_NAME_BYTES);
    view->last_incarnation = UINT64_MAX;
    for (size_t i = 0; i < MAX_NODES; i++) {
        memset(view->members[i].id, 'a' + (int)i, MAX_NAME_BYTES);
        memset(view->members[i].address, 'A' + (int)i, MAX_ADDRESS_BYTES);
        view->members[i].incarnation = UINT64_MAX - i;
        view->members[i].max_memory = UINT64_MAX - 2 * i;
    }
}

START_TEST(the_largest_view_comes_back_whole) {
    struct view view, decoded;
    struct znode_data data;
    fill_largest_view(&view);
    view_to_znode(&view, &data);
    ck_assert(view_from_znode(slice_of_data(&data), &decoded));
    ck_assert_mem_eq(&decoded, &view, sizeof view);
}
END_TEST

START_TEST(what_is_empty_foreign_or_too_large_is_no_view) {
    struct view view;
    ck_assert(!view_from_znode(SLICE(""), &view));
    ck_assert(!view_from_znode(SLICE("{\"leader\": 1}"), &view));

    Stored__Identity member = STORED__IDENTITY__INIT, *members[MAX_NODES + 1];
    member.id = "a";
    for (size_t i = 0; i <= MAX_NODES; i++) members[i] = &member;
    char long_id[MAX_NAME_BYTES + 2] = {0};
    memset(long_id, 'x', MAX_NAME_BYTES + 1);
    const struct {
        uint32_t format, member_count;
        char *last_node_id;
        bool good;
    } cases[] = {{1, MAX_NODES, "", true},
                 {2, 1, "", false},
                 {1, MAX_NODES + 1, "", false},
                 {1, 1, long_id, false}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Stored__View message = STORED__VIEW__INIT;
        message.format = cases[i].format;
        message.n_members = cases[i].member_count;
        message.members = members;
        message.last_node_id = cases[i].last_node_id;
        struct znode_data data;
        data.length = stored__view__pack(&message, data.bytes);
        ck_assert_int_eq(view_from_znode(slice_of_data(&data), &view), cases[i].good);
    }
}
END_TEST

START_TEST(damaged_data_never_decodes_out_of_bounds) {
    uint64_t seed = 1;
    struct view view, decoded;
    fill_largest_view(&view);
    for (int round = 0; round < 5000; round++) {
        struct znode_data data;
        view_to_znode(&view, &data);
        for (int i = 0; i < 4; i++)
            data.bytes[random_below(&seed, data.length)] = (uint8_t)random_next(&seed);
        if (round % 2) data.length = random_below(&seed, data.length);

        bool good = view_from_znode(slice_of_data(&data), &decoded);
        ck_assert(decoded.member_count <= (good ? MAX_NODES : 0));
        for (size_t i = 0; i < decoded.member_count; i++) {
            const struct identity *member = &decoded.members[i];
            if (member->id[MAX_NAME_BYTES] || member->address[MAX_ADDRESS_BYTES])
                ck_abort_msg("a name has no end");
        }
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, the_largest_view_comes_back_whole);
    tcase_add_test(tests, what_is_empty_foreign_or_too_large_is_no_view);
    tcase_add_test(tests, damaged_data_never_decodes_out_of_bounds);
}
