/* What each command answers. The texts are Valkey 9's. */
#include "tests/unit/ops/leader.h"

#define OK "+OK"
#define NIL "$-1"
#define SYNTAX "-ERR syntax error"
#define NOT_INTEGER "-ERR value is not an integer or out of range"
#define ARITY(name) "-ERR wrong number of arguments for '" name "' command"
#define BAD_TIME(name) "-ERR invalid expire time in '" name "' command"

struct exchange {
    const char *command, *reply;
};

static void converse(const struct exchange *exchanges, size_t count,
                     struct cache_settings settings) {
    struct leader *leader = leader_open(MIB, settings);
    for (size_t i = 0; i < count; i++) {
        char expected[256];
        snprintf(expected, sizeof expected, "%s\r\n", exchanges[i].reply);
        const char *reply = run(leader, "%s", exchanges[i].command);
        ck_assert_msg(strcmp(reply, expected) == 0, "%s gave %s", exchanges[i].command, reply);
    }
    leader_close(leader);
}

#define CONVERSE(exchanges, ...) \
    converse(exchanges, COUNT_OF(exchanges), (struct cache_settings){__VA_ARGS__})

START_TEST(set_obeys_its_options) {
    static const struct exchange exchanges[] = {
        {"set k a XX", NIL},
        {"SET k a IFEQ a", NIL},
        {"sEt k a nx nx", OK},
        {"SET k b NX GET", "$1\r\na"},
        {"SET k b IFEQ x", NIL},
        {"SET k b IFEQ a EX 1 EX 100", OK},
        {"SET k c XX KEEPTTL GET", "$1\r\nb"},
        {"PTTL k", ":100000"},
        {"GETSET k d", "$1\r\nc"},
        {"TTL k", ":-1"},
        {"SET k e EXAT 1700000005", OK},
        {"PTTL k", ":5000"},
        {"SET k e PXAT 9223372036854775807", OK},
        {"EXPIRETIME k", ":9223372036854776"},
        {"SET k f PXAT 1 GET", "$1\r\ne"},
        {"DBSIZE", ":0"},
        {"SETNX k ", ":1"},
        {"SETNX k g", ":0"},
        {"GETDEL k", "$0\r\n"},
        {"SETEX k 2 v", OK},
        {"PTTL k", ":2000"},
        {"PSETEX k 1500 v", OK},
        {"TTL k", ":2"},
        {"MSETNX a 1 k 2", ":0"},
        {"MSETNX a 1 b 2 a 3", ":1"},
        {"MGET a none b", "*3\r\n$1\r\n3\r\n$-1\r\n$1\r\n2"},
        {"EXISTS a a none", ":2"},
        {"UNLINK a a b none", ":2"},
        {"TYPE k", "+string"},
        {"FLUSHDB async", OK},
        {"TYPE k", "+none"},
    };
    CONVERSE(exchanges, 0);
}
END_TEST

START_TEST(expiry_commands_obey_their_options) {
    static const struct exchange exchanges[] = {
        {"EXPIRE k 10", ":0"},
        {"TTL k", ":-2"},
        {"GETEX k EX 1", NIL},
        {"SET k v", OK},
        {"EXPIRE k 10 XX", ":0"},
        {"EXPIRE k 10 GT", ":0"},
        {"EXPIRE k 10 LT", ":1"},
        {"EXPIRE k 20 NX", ":0"},
        {"EXPIRE k 10 LT", ":0"},
        {"EXPIREAT k 1700000020 XX GT", ":1"},
        {"PEXPIRETIME k", ":1700000020000"},
        {"GETEX k", "$1\r\nv"},
        {"PERSIST k", ":1"},
        {"PERSIST k", ":0"},
        {"GETEX k PX 499", "$1\r\nv"},
        {"TTL k", ":0"},
        {"GETEX k PERSIST PERSIST", "$1\r\nv"},
        {"PEXPIRETIME k", ":-1"},
        {"GETEX k PXAT 1", "$1\r\nv"},
        {"DBSIZE", ":0"},
        {"SET k v", OK},
        {"PEXPIRE k -9223372036854775808", ":1"},
        {"DBSIZE", ":0"},
    };
    CONVERSE(exchanges, 0);
}
END_TEST

START_TEST(counters_cover_64_bits_and_never_wrap) {
    static const struct exchange exchanges[] = {
        {"INCRBY n 9223372036854775807", ":9223372036854775807"},
        {"INCR n", "-ERR increment or decrement would overflow"},
        {"INCRBY m -9223372036854775808", ":-9223372036854775808"},
        {"DECR m", "-ERR increment or decrement would overflow"},
        {"STRLEN m", ":20"},
        {"DECRBY m -9223372036854775808", "-ERR decrement would overflow"},
        {"DECRBY m -8", ":-9223372036854775800"},
        {"INCRBY z 9223372036854775808", NOT_INTEGER},
        {"INCRBY z +1", NOT_INTEGER},
        {"INCRBY z -0", NOT_INTEGER},
        {"INCRBY z -", NOT_INTEGER},
        {"INCRBY z ", NOT_INTEGER},
        {"SET z 007", OK},
        {"INCR z", NOT_INTEGER},
    };
    CONVERSE(exchanges, 0);
}
END_TEST

START_TEST(wrong_words_get_an_error_and_change_nothing) {
    static const struct exchange exchanges[] = {
        {"foo", "-ERR unknown command 'foo', with args beginning with: "},
        {"foo a\r\n b", "-ERR unknown command 'foo', with args beginning with: 'a  ' 'b' "},
        {"GET", ARITY("get")},
        {"GET a b", ARITY("get")},
        {"SET k", ARITY("set")},
        {"MSET a b c", ARITY("mset")},
        {"MSETNX a b c", ARITY("msetnx")},
        {"SET k v NX XX", SYNTAX},
        {"SET k v IFEQ", SYNTAX},
        {"SET k v IFEQ v IFEQ v", SYNTAX},
        {"SET k v XX IFEQ v", SYNTAX},
        {"SET k v EX", SYNTAX},
        {"SET k v EX 1 PX 1", SYNTAX},
        {"SET k v KEEPTTL EX 1", SYNTAX},
        {"SET k v PERSIST", SYNTAX},
        {"SET k v EX x", NOT_INTEGER},
        {"SET k v EX 0", BAD_TIME("set")},
        {"SET k v EX 9223372036854775807", BAD_TIME("set")},
        {"SET k v PX 9223372036854775807", BAD_TIME("set")},
        {"SETEX k -1 v", BAD_TIME("setex")},
        {"GETEX k EX 0", BAD_TIME("getex")},
        {"GETEX k KEEPTTL", SYNTAX},
        {"EXPIRE k x foo", "-ERR Unsupported option foo"},
        {"EXPIRE k 1 NX XX",
         "-ERR NX and XX, GT or LT options at the same time are not compatible"},
        {"EXPIRE k 1 GT LT", "-ERR GT and LT options at the same time are not compatible"},
        {"EXPIRE k -9223372036854775807", BAD_TIME("expire")},
        {"SCAN -1", "-ERR invalid cursor"},
        {"SCAN 18446744073709551616", "-ERR invalid cursor"},
        {"SCAN 0 COUNT 0", SYNTAX},
        {"SCAN 0 MATCH", SYNTAX},
        {"SCAN 0 TYPE foo", "-ERR unknown type name 'foo'"},
        {"ZC.SCAN 0 p x", NOT_INTEGER},
        {"FLUSHALL SYNC ASYNC", SYNTAX},
        {"MEMORY foo", "-ERR unknown subcommand 'foo'. Try MEMORY HELP."},
        {"MEMORY USAGE", ARITY("memory|usage")},
        {"MEMORY USAGE k SAMPLES -1", SYNTAX},
        {"MEMORY USAGE k SAMPLES 0", NIL},
        {"OBJECT FREQ k k", ARITY("object|freq")},
        {"DBSIZE", ":0"},
    };
    CONVERSE(exchanges, 0);
}
END_TEST

START_TEST(a_write_with_no_ttl_gets_the_default) {
    static const struct exchange exchanges[] = {
        {"SET a v", OK},         {"PTTL a", ":500"},  {"SET a v PX 9", OK}, {"SET a v KEEPTTL", OK},
        {"PTTL a", ":9"},        {"MSET a v", OK},    {"PTTL a", ":500"},   {"INCR n", ":1"},
        {"PTTL n", ":500"},      {"PERSIST n", ":1"}, {"INCR n", ":2"},     {"PTTL n", ":-1"},
        {"SET b v KEEPTTL", OK}, {"PTTL b", ":500"},
    };
    CONVERSE(exchanges, .default_ttl_ms = 500);
}
END_TEST

START_TEST(caches_are_separate_and_a_wrong_name_lists_them) {
    struct leader *leader =
        leader_open(MIB, (struct cache_settings){.max_entries = 1, .default_ttl_ms = 500});
    EXPECT(leader, "SET k zero", OK);
    leader->cache = SLICE("15");
    EXPECT(leader, "MSET k other j other", OK);
    EXPECT(leader, "TTL k", ":-1");
    leader->cache = SLICE("0");
    EXPECT(leader, "GET k", "$4\r\nzero");
    leader->cache = SLICE("default");
    EXPECT(leader, "FLUSHDB", OK);
    ck_assert_uint_eq(leader_stats(leader).entries, 2);
    EXPECT(leader, "FLUSHALL", OK);
    ck_assert_uint_eq(leader_stats(leader).entries, 0);
    leader->cache = SLICE("16");
    EXPECT(leader, "GET k",
           "-ERR no cache is named '16'; the caches are default (or 0) and 1 to 15");
    leader_close(leader);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, set_obeys_its_options);
    tcase_add_test(tests, expiry_commands_obey_their_options);
    tcase_add_test(tests, counters_cover_64_bits_and_never_wrap);
    tcase_add_test(tests, wrong_words_get_an_error_and_change_nothing);
    tcase_add_test(tests, a_write_with_no_ttl_gets_the_default);
    tcase_add_test(tests, caches_are_separate_and_a_wrong_name_lists_them);
}
