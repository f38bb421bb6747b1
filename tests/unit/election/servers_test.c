#include "election/servers.h"
#include "election/zookeeper.h"
#include "tests/unit/test.h"

START_TEST(servers_get_the_default_port_and_a_chroot_loses_its_last_slash) {
    struct servers servers;
    struct resolved_servers resolved;
    ck_assert_ptr_null(servers_parse("127.0.0.1,[::1]:2182/apps/cache/", &servers));
    ck_assert_str_eq(servers.chroot, "/apps/cache");
    ck_assert_ptr_null(servers_resolve(&servers, &resolved));
    ck_assert_str_eq(resolved.list, ",127.0.0.1:2181,::1:2182,");
    ck_assert_ptr_null(servers_parse("zk/", &servers));
    ck_assert_str_eq(servers.chroot, "");
}
END_TEST

START_TEST(bad_servers_and_cluster_names_get_a_complaint) {
    const char *servers[] = {"", "/a", "zk:port", "zk://a", "zk//", "zk/a//b", "zk/..", "zk/a b"};
    for (size_t i = 0; i < COUNT_OF(servers); i++)
        ck_assert_msg(zookeeper_check_servers(servers[i]), "took \"%s\"", servers[i]);
    const char *clusters[] = {"", ".", "..", "a/b", "a b", "a\n", "\xff"};
    for (size_t i = 0; i < COUNT_OF(clusters); i++)
        ck_assert_msg(zookeeper_check_cluster(clusters[i]), "took \"%s\"", clusters[i]);
    ck_assert_ptr_null(zookeeper_check_cluster("eu-west.1_a"));
}
END_TEST

START_TEST(only_a_new_address_counts_as_a_move) {
    const struct resolved_servers known = {",10.0.0.1:2181,10.0.0.2:2181,"};
    ck_assert(servers_include_all(&known, &(struct resolved_servers){",10.0.0.2:2181,"}));
    ck_assert(!servers_include_all(&known, &(struct resolved_servers){",0.0.0.2:2181,"}));
    ck_assert(
        !servers_include_all(&known, &(struct resolved_servers){",10.0.0.1:2181,10.0.0.2:218,"}));
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, servers_get_the_default_port_and_a_chroot_loses_its_last_slash);
    tcase_add_test(tests, bad_servers_and_cluster_names_get_a_complaint);
    tcase_add_test(tests, only_a_new_address_counts_as_a_move);
}
