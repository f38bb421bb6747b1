#include <math.h>
#include <time.h>

#include "proto/base/spelling.h"
#include "server/io/clock.h"
#include "server/io/watchdog.h"
#include "server/script/script.h"
#include "tests/unit/ops/one_leader.h"
#include "tests/unit/script/endless.h"

/* Sanitizers slow down the steps that cannot be interrupted. */
enum { SHORT_TIMEOUT_US = 10000, LEEWAY_US = 150000, AMPLE_TIMEOUT_US = 10000000 };

/* Other processes do not move it. */
static uint64_t cpu_us(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_nsec / 1000;
}

static void use_clock(uint64_t timeout_us) {
    leader->context.clock_us = cpu_us;
    leader->context.script_timeout_us = timeout_us;
}

static void use_watchdog(void) {
    leader->context.clock_us = clock_boot_us;
    watchdog_start();
}

static const char *eval(const char *source) {
    return run_words(leader,
                     WORDS(SLICE("EVAL"), slice_of(source), SLICE("1"), SLICE("key"), SLICE("7")));
}

static void expect_part(const char *source, const char *part) {
    const char *reply = eval(source);
    ck_assert_msg(strstr(reply, part), "%s gave %.300s", source, reply);
}

struct example {
    const char *source, *reply;
};

static void expect_starts(const struct example *examples, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const char *reply = eval(examples[i].source);
        ck_assert_msg(slice_starts_with(slice_of(reply), slice_of(examples[i].reply)),
                      "%s gave %.300s", examples[i].source, reply);
    }
}

START_TEST(values_are_converted_as_in_redis) {
    static const struct example examples[] = {
        {"return {KEYS[1], ARGV[1] + 1, #KEYS, #ARGV}", "*4\r\n$3\r\nkey\r\n:8\r\n:1\r\n:1\r\n"},
        {"return {3.99, -3.99, true, false, nil, 1}", "*4\r\n:3\r\n:-3\r\n:1\r\n$-1\r\n"},
        {"local t = {3, 1.5, 2} table.sort(t) return t", "*3\r\n:1\r\n:2\r\n:3\r\n"},
        {"local t = {'b', 'c', 'a'} table.sort(t) return table.concat(t)", "$3\r\nabc\r\n"},
        {"return {(pcall(table.sort, {1, 'a'})), 1}", "*2\r\n$-1\r\n:1\r\n"},
        {"return math.maxinteger", ":9223372036854775807\r\n"},
        {"return", "$-1\r\n"},
        {"return {ok = 'a\\r\\nb'}", "+a  b\r\n"},
        {"return redis.status_reply('FINE')", "+FINE\r\n"},
        {"return {double = 0.1}", "$3\r\n0.1\r\n"},
        {"return {{big_number = '1'}, {verbatim_string = {format = 'txt', string = 'a'}}}",
         "*2\r\n$1\r\n1\r\n$1\r\na\r\n"},
        {"return {map = {a = 1}}", "*2\r\n$1\r\na\r\n:1\r\n"},
        {"return redis.call('GET', 'none') == false", ":1\r\n"},
        {"return server.call('SET', 'a', 10 / 2).ok", "$2\r\nOK\r\n"},
        {"return redis.call('MGET', 'a', 'none')", "*2\r\n$1\r\n5\r\n$-1\r\n"},
        {"redis.call('SET', 'a', 0.1) return redis.call('GET', 'a')", "$3\r\n0.1\r\n"},
        {"return redis.call('INCRBY', 'n', 1e15)", ":1000000000000000\r\n"},
        {"return redis.call('DEL', ('x'):rep(40):byte(1, -1))", ":0\r\n"},
        {"return redis.call('TIME')", "*2\r\n$10\r\n1700000000\r\n$1\r\n0\r\n"},
        {"return {redis.call('PING'), redis.call('PING', 'a'), redis.call('ECHO', 'b')}",
         "*3\r\n+PONG\r\n$1\r\na\r\n$1\r\nb\r\n"},
        {"return redis.sha1hex('')", "$40\r\nda39a3ee5e6b4b0d3255bfef95601890afd80709\r\n"},
        {"redis.log(redis.LOG_NOTICE, 'x') return redis.replicate_commands()", ":1\r\n"},
    };
    expect_starts(examples, COUNT_OF(examples));

    static const struct example in_resp3[] = {
        {"return {true, false}", "*2\r\n:1\r\n_\r\n"},
        {"redis.setresp(3) return {true, false}", "*2\r\n#t\r\n#f\r\n"},
        {"redis.setresp(3) return redis.call('GET', 'none') == nil and 1", ":1\r\n"},
        {"return {{double = 1.5}, {map = {2}}, {set = {2}}}",
         "*3\r\n,1.5\r\n%1\r\n:1\r\n:2\r\n~1\r\n:1\r\n"},
    };
    leader->reply.form = REPLY_RESP3;
    expect_starts(in_resp3, COUNT_OF(in_resp3));
}
END_TEST

START_TEST(errors_have_their_class_and_their_line) {
    static const struct example examples[] = {
        {"\nreturn +", "-ERR Error compiling script (new function): user_script:2: unexpected"},
        {"\nerror('boom')", "-ERR user_script:2: boom script: "},
        {"error({err = 'MINE boom'})", "-MINE boom script: "},
        {"return redis.error_reply('boom')", "-ERR boom\r\n"},
        {"return redis.error_reply('MINE boom')", "-MINE boom\r\n"},
        {"return redis.call('SET', 'a', 'b', 'c')", "-ERR syntax error script: "},
        {"return redis.pcall('SET', 'a', 'b', 'c').err", "$16\r\nERR syntax error\r\n"},
        {"return select(2, pcall(redis.call, 'GET'))", "$52\r\nERR Wrong number of args"},
        {"return redis.call('NOPE')", "-ERR Unknown command called from script"},
        {"return redis.call('GET', {})", "-ERR Command arguments must be strings or integers"},
        {"return redis.call('EVAL', 'return 1', 0)", "-ERR This command is not allowed"},
        {"return redis.call('FLUSHALL')", "-ERR This command is not allowed"},
        {"error()", "-ERR unknown error"},
        {"#!lua flags=no-writes\nredis.call('DEL', 'a')", "-ERR Write commands are not allowed"},
        {"local t = {} t[1] = t return t",
         "-ERR script rolled back: the result is nested more than 32 deep"},
    };
    expect_starts(examples, COUNT_OF(examples));
    expect_part("\n\nredis.call('NOPE')", " on @user_script:3.\r\n");
    EXPECT(leader, "EVAL return -1", "-ERR Number of keys can't be negative");
    EXPECT(leader, "EVAL return 2 a", "-ERR Number of keys can't be greater than number of args");
    EXPECT_PART(leader, "EVAL_RO redis.call('DEL','a') 0", "not allowed from read-only scripts");
    EXPECT(leader, "EVAL_RO return(redis.call('EXISTS','a')) 0", ":0");

    struct slice long_source = filler(SCRIPT_MAX_SOURCE_BYTES + 1);
    const char *reply = run_words(leader, WORDS(SLICE("EVAL"), long_source, SLICE("0")));
    ck_assert_ptr_nonnull(strstr(reply, "64 KiB"));
    reply =
        run_words(leader, WORDS(SLICE("EVAL"), SLICE("return #ARGV[1]"), SLICE("0"), long_source));
    ck_assert_str_eq(reply, ":65537\r\n"); /* it stands where a key would */
    free((char *)long_source.bytes);
}
END_TEST

START_TEST(scripts_are_kept_under_their_sha_until_a_flush) {
#define SHA "e0e1f9fabfc9d4800c877a703b823ac0578ff8db"
    EXPECT(leader, "EVALSHA " SHA " 0", "-NOSCRIPT No matching script.");
    ck_assert_str_eq(run_words(leader, WORDS(SLICE("SCRIPT"), SLICE("LOAD"), SLICE("return 1"))),
                     "$40\r\n" SHA "\r\n");
    EXPECT(leader, "EVALSHA_RO E0E1F9FABFC9D4800C877A703B823AC0578FF8DB 0", ":1");
    EXPECT(leader, "SCRIPT EXISTS " SHA " other", "*2\r\n:1\r\n:0");
    EXPECT(leader, "SCRIPT FLUSH ASYNC", "+OK");
    EXPECT(leader, "SCRIPT EXISTS " SHA, "*1\r\n:0");
    eval("return 1");
    EXPECT(leader, "EVALSHA " SHA " 0", ":1");
    EXPECT_PART(leader, "SCRIPT KILL", "-NOTBUSY");
    EXPECT_PART(leader, "SCRIPT LOAD", "wrong number of arguments for 'script|load'");
}
END_TEST

START_TEST(json_comes_back_as_it_was_and_lua_5_1_works) {
#define AGAIN(json) "assert(cjson.encode(cjson.decode('" json "')) == '" json "') return 1"
    static const char *const true_ones[] = {
        AGAIN("[[],{},null,true,0.1,\"é\",{\"a\":[]}]"),
        AGAIN("[9007199254740993,-9223372036854775808]"),
        ("for i = -3e3, 3e3 do local s = ('%.' .. (1 + i % 9 // 1 | 0) .. 'f'):format(i ^ 3 / 7e3) "
         "assert(cjson.decode(s) == tonumber(s), s) end return 1"),
        "return not pcall(cjson.encode, {{a = type}}) and cjson.encode({1}) == '[1]'",
        "return cjson.decode('null') == cjson.null",
        "local t = cjson.decode('[1]') t[1] = nil return cjson.encode(t) == '[]'",
        "return cjson.encode({1, nil, 3}) == '[1,null,3]'",
        "return cjson.encode({[0] = 1}) == '{\"0\":1}'",
        "return 'u:' .. cjson.decode('{\"id\":1}').id == 'u:1'",
        "return tostring(10 / 2) == '5' and tostring(0.5) == '0.5' and tostring(nil) == 'nil'",
        "return ('%%%d %.1f %x'):format(3.7, 3.7, 10.5) == '%3 3.7 a' and ('abc'):sub(2.5) == 'bc'",
        "return 'k' .. 10 / 2 == 'k5' and 2 ^ 3 .. '' .. 1.5 .. 4 / 2 == '81.52'",
        "return 1 .. 2 == '12'",
        "return tostring(0.1 * 3 * 10) == '3' and 17e11 + 0.004 .. '' == '1700000000000'",
        "return ('a'):gsub('a', 10 / 2) == '5' and ('a'):gsub('a', {a = 10 / 2}) == '5'",
        "return string.sub(50., -2) == '50' and string.len(5.) == 1 and string.rep(5., 2) == '55'",
        "return string.match(5., '.*') == '5' and table.concat({1, 2}, 5.) == '152'",
        "return redis.sha1hex(10 / 2) == redis.sha1hex('5')",
        "return ('%d %d'):format('3.5', '9007199254740993') == '3 9007199254740993'",
        "return 'a' .. -1 .. 1 + 2 .. #'xy' .. 0 == 'a-1320' and 1 << 2 == 4 and 'a' .. 1 < 'b'",
        "local function f(n) return n == 0 and '' or 'x' .. f(n - 1) end return #f(150) == 150",
        "return table.concat({10 / 2, 0.5}, ' ') == '5 0.5' and ('%s'):format(10 / 2) == '5'",
        "return #'..' + #\"\\\"..'\" + #[[..]] + #[=[]]..]=] + select('#', (...)) == 13",
        "--[[ ' ]] local a = 4 / 2 -- it's \" .. [[\n return a..a == '22' --[==[ ]] ' ]==]",
        "return select('#', unpack({1, 2})) == table.getn({1, 2})",
        "return math.pow(2, 3) == 8 and math.mod(5, 3) == 2 and math.log10(100) == 2",
        "return bit.band(6, 3) == 2 and bit.bor(4, 1) == 5 and bit.lshift(1, 31) == -2 ^ 31",
        "return table.concat({1, 'a', 2.5}, ', ', 2) == 'a, 2.5'",
    };
    use_clock(AMPLE_TIMEOUT_US);
    for (size_t i = 0; i < COUNT_OF(true_ones); i++) expect_part(true_ones[i], ":1\r\n");

    expect_part("\nreturn 'a' .. nil", ":2: attempt to concatenate a nil value");
    expect_part("return cjson.null .. 'a'", "attempt to concatenate a userdata value");
    expect_part("cjson.decode('{\"a\":')", "not JSON");
    expect_part("cjson.decode(('['):rep(1e5))", "nested more than 64 deep");
    expect_part("local t = {} t.t = t cjson.encode(t)", "nested more than 64 deep");
    expect_part("cjson.encode({[1e9] = 1})", "mostly gaps");
    expect_part("cjson.encode('\\255')", "not UTF-8");
    expect_part("cjson.encode(0 / 0)", "NaN");
    expect_part("cjson.encode({type})", "cannot write a function");
    expect_part("cjson.encode({[{}] = 1})", "cannot write a table as a key");
}
END_TEST

START_TEST(a_script_that_fails_in_any_way_leaves_no_trace) {
#define CHANGES \
    "redis.call('SET', 'new', 1) redis.call('INCR', 'old') redis.call('PERSIST', 'old') "
    static const char *const failing[] = {
        CHANGES "error('boom')",
        CHANGES "redis.call('NOPE')",
        CHANGES FOREVER(""),
        CHANGES "local s = ('x'):rep(1000) while true do s = s .. s end",
        CHANGES "local t = {1} t[2] = t return t",
        CHANGES "redis.call('SELECT', 1) redis.call('SET', 'new', 1) error()",
    };
    struct dataset *follower = follower_of(leader);
    EXPECT(leader, "SET old 1 EX 100", "+OK");
    for (size_t i = 0; i < COUNT_OF(failing); i++) {
        const char *reply = eval(failing[i]);
        ck_assert_msg(reply[0] == '-' && !strchr(reply, '\n')[1], "%s", reply);
        EXPECT(leader, "MGET new old", "*2\r\n$-1\r\n$1\r\n1");
        EXPECT(leader, "TTL old", ":100");
        ck_assert_uint_eq(leader_stats(leader).entries, 1);
    }
    expect_part(CHANGES "return redis.error_reply('OVER the limit')", "-OVER");
    EXPECT(leader, "MGET new old", "*2\r\n$1\r\n1\r\n$1\r\n2");
    ship_effects(leader, follower);
    assert_same_data(leader->context.dataset, follower);
    dataset_close(follower);
}
END_TEST

static void assert_stopped_in_time(const char *source) {
    uint64_t start_us = cpu_us();
    const char *reply = eval(source);
    uint64_t spent_us = cpu_us() - start_us;
    ck_assert_msg(reply[0] == '-' && spent_us < SHORT_TIMEOUT_US + LEEWAY_US,
                  "%s gave %.200s after %d us", source, reply, (int)spent_us);
    ck_assert_str_eq(eval("return 1"), ":1\r\n");
}

#define MANY(item) "local t = {" item "} for i = 1, 15 do table.move(t, 1, #t, #t + 1) end "
#define TREE(leaf) "local t = " leaf " for i = 1, 30 do t = {t, t} end "

START_TEST(whatever_a_script_does_it_stops_close_to_its_time_budget) {
    static const char *const more[] = {
        MANY("1.1e308") FOREVER("table.concat(t)"),
        MANY("1.1e308") FOREVER("cjson.encode(t)"),
        MANY("1.1e308") FOREVER("string.format(('%99.99f'):rep(#t), unpack(t))"),
        MANY("1.1e308") FOREVER("redis.pcall('DEL', unpack(t))"),
        TREE("1") "return t",
        TREE("{ok = ('\\n'):rep(1e5)}") "return t",
        TREE("('\\127'):rep(1e5)") "return cjson.encode(t)",
        "local s = '[' .. ('1e308,'):rep(1e5) .. '1]'" FOREVER("cjson.decode(s)"),
        "local s = ('x'):rep(100):rep(1e4)" FOREVER("redis.sha1hex(s)"),
        "local s = ('x'):rep(100):rep(1e3)" FOREVER("redis.pcall('SET', 'k', s)"),
        "local s = ('\\0'):rep(1000):rep(3e4) while s <= s do end",
        "local s = ('a'):rep(100):rep(1e5)" FOREVER("s:upper()"),
        MANY("1.1e308") FOREVER("_JOIN(unpack(t))"),
        MANY("'a', 'b'") FOREVER("table.sort(t)"),
        SPARSE("30") "table.sort(t, function() end)",
        FOREVER("redis.pcall('INCR', 'n')"),
        FOREVER("pcall(redis.call, 'NOPE')"),
        "return ('a'):rep(100):find('[' .. ('%d'):rep(1e3):rep(250) .. ']')",
        "return unpack({1, 2, 3}, 0, 2147483647)",
        "return ('a'):rep(300000):find(('a?'):rep(300000) .. 'b')",
    };
    use_clock(SHORT_TIMEOUT_US);
    if (_i) use_watchdog();
    for (size_t i = 0; i < COUNT_OF(more); i++) assert_stopped_in_time(more[i]);
    for (size_t i = 0; i < COUNT_OF(endless); i++)
        if (!strstr(endless[i], "999000")) assert_stopped_in_time(endless[i]); /* that one ends */
    expect_part(FOREVER(""), "rolled back: stopped at its time budget of 10 ms");
}
END_TEST

static void assert_repetition_is_stopped(const char *start, const char *repeated) {
    struct buffer source = {0};
    buffer_append(&source, slice_of(start));
    while (source.length < SCRIPT_MAX_SOURCE_BYTES - 100)
        buffer_append(&source, slice_of(repeated));
    *buffer_reserve(&source, 1) = '\0';
    expect_part(source.bytes, "time budget");
    assert_stopped_in_time(source.bytes);
    buffer_free(&source);
}

START_TEST(slow_instructions_with_no_jump_between_them_are_stopped_too) {
    use_clock(SHORT_TIMEOUT_US);
    use_watchdog();
    assert_repetition_is_stopped("local s = ('x'):rep(1e3):rep(1e3) "
                                 "local t, k = {[s .. 'x'] = 1}, s .. 'x' ",
                                 "s=t[k] ");
    assert_repetition_is_stopped("local a, b, c = 1e308, 3e-308 c = 0", "+a%b");
}
END_TEST

static uint64_t time_endless_script_us(uint64_t timeout_us) {
    leader->context.script_timeout_us = timeout_us;
    uint64_t start_us = clock_boot_us();
    expect_part(FOREVER(""), "time budget");
    return clock_boot_us() - start_us;
}

/* Each first script leaves the timer set for its own deadline. */
START_TEST(the_watchdog_stops_each_script_at_its_own_deadline) {
    use_clock(SHORT_TIMEOUT_US);
    use_watchdog();
    eval("return 1");
    ck_assert_uint_ge(time_endless_script_us(5 * SHORT_TIMEOUT_US), 5 * SHORT_TIMEOUT_US);
    nanosleep(&(struct timespec){.tv_sec = 1}, NULL); /* until the last signal */
    leader->context.script_timeout_us = AMPLE_TIMEOUT_US;
    eval("return 1");
    ck_assert_uint_lt(time_endless_script_us(SHORT_TIMEOUT_US), AMPLE_TIMEOUT_US / 2);
}
END_TEST

START_TEST(a_chain_of_joins_ends_where_lua_ends_it) {
    static const char *const give_a5[] = {
        "return 'a' .. 10 / 2 -- .. 'b'",
        "local x = 'a' .. 5. local y = 1 return x",
        "local x, y x = 'a' .. 5.0 y = x return y",
        "local x = 'a' .. .5e+1 ::done:: return x",
        "local x = 'a' .. '5' (type)(1) return x",
        "return 'a' .. tostring '5.0' :sub(1, 1)",
        "local function f() return f end return 'a' .. #{f {} (1), f '' (2), 3, 4, 5}",
        "local function f() return 5.0, 6 end return 'a' .. f()",
        "return (function(...) return 'a' .. ... end)(5.0, 6)",
        "return 'a' .. ~-6",
        "return 1 ~ 0 == 1 and 'a' .. 5.0 or 'b' .. 'c'",
        "return ({['k' .. 1.0] = 'a' .. 5.0; 'b' .. 1})['k' .. 2 / 2]",
        "if 'a' .. 5.0 ~= 'a5' then return elseif 1 .. 2 then return 'a'..(2 .. '') + 3.0 end",
        "local x repeat x = 'a' .. 5.0 until x .. '' do return x end",
        "_ENV = nil return 'a' --[[ ) ]] .. -- (\n 5.0",
    };
    for (size_t i = 0; i < COUNT_OF(give_a5); i++) expect_part(give_a5[i], "$2\r\na5\r\n");
    static const char *const faulty[] = {"'a' .. 'b'",
                                         "return 'a' ..",
                                         "return type KEYS .. 'a'",
                                         "return 'a' .. type type .. 'b'",
                                         "return .. 'a'",
                                         "return 'a' .. 'b')",
                                         "return ('a' .. 'b'",
                                         ".."};
    for (size_t i = 0; i < COUNT_OF(faulty); i++) expect_part(faulty[i], "Error compiling");
    expect_part("return 'a' ..", "unexpected symbol near <eof>");
    expect_part("return 'a' .. 'b' 'c'", "<eof> expected near ''c''");
    expect_part("local x =\n\n'a' .. {}", ":3: attempt to concatenate a table value");
    expect_part("return not 1 .. 'a'", "attempt to concatenate a boolean value");
}
END_TEST

START_TEST(sorting_and_formatting_agree_with_their_slow_ways) {
#define SORTED(item)                                                                  \
    "local a, b = {}, {} for i = 1, 300 do a[i] = " item " b[i] = a[i] end "          \
    "table.sort(a) table.sort(b, function(x, y) return x < y end) for i = 1, 300 do " \
    "assert(a[i] == b[i] and type(a[i]) == type(b[i])) end return #a == 300"
    static const char *const true_ones[] = {
        SORTED("i * 7919 % 101 - (i % 2 == 0 and 50 or 0.5)"),
        SORTED("(1 << 53) + i * 7919 % 101"),
        SORTED("'k' .. i * 7919 % 101"),
        SORTED("'k\\0' .. i * 7919 % 101"),
        "local t = {2.0, 1} table.sort(t) return math.type(t[2]) == 'float'",
        "return not pcall(table.sort, {1, '2'}) and not pcall(table.sort, {{}, {}})",
        "return ('%s|%d|%s|%%'):format('a\\0', -7, 8) == 'a\\0|-7|8|%'",
        "return ('%s%3d'):format(('x'):rep(2000), 7) == ('x'):rep(2000) .. '  7'",
        "return not pcall(string.format, '%s%s', 'a') and not pcall(string.format, '%', 'a')",
        "return cjson.encode({[1.5] = 1}) == '{\"1.5\":1}'",
    };
    use_clock(AMPLE_TIMEOUT_US);
    for (size_t i = 0; i < COUNT_OF(true_ones); i++) expect_part(true_ones[i], ":1\r\n");
}
END_TEST

static void send_distinct_scripts(const char *command, int first, int count) {
    for (int i = first; i < first + count; i++) {
        char source[32];
        snprintf(source, sizeof source, "return -%d", i);
        run_words(leader, WORDS(slice_of(command), slice_of(source), SLICE("0")));
    }
}

START_TEST(the_scripts_of_readers_go_first_and_those_in_use_last) {
    eval("return 1");
    send_distinct_scripts("EVAL_RO", 0, MAX_PROGRAMS);
    send_distinct_scripts("EVAL", MAX_PROGRAMS, MAX_PROGRAMS - 1);
    EXPECT(leader, "EVALSHA " SHA " 0", ":1");
    send_distinct_scripts("EVAL", 0, 10);
    EXPECT(leader, "SCRIPT EXISTS " SHA, "*1\r\n:1");
    ck_assert_uint_eq(leader->context.dataset->programs[PROGRAM_SCRIPT].count, MAX_PROGRAMS);
}
END_TEST

START_TEST(with_no_clock_work_stands_in_for_time) {
    uint64_t spent_us = 0;
    leader->context.script_timeout_us = 1000;
    leader->context.script_spent_us = &spent_us;
    expect_part(FOREVER(""), "time budget of 1 ms");
    ck_assert_uint_ge(spent_us, 1000);
}
END_TEST

START_TEST(large_data_does_not_shorten_the_time_budget) {
    static const char honest[] = "local s, t, sum = ('x'):rep(1000):rep(2000), {}, 0 "
                                 "for i = 1, 20000 do t[i] = i end "
                                 "for i = 1, 20 do table.insert(t, 1, 0) end "
                                 "for _, n in ipairs(t) do sum = sum + n end "
                                 "return sum + math.max(unpack(t))";
    expect_part(honest, "time budget"); /* by the count alone */
    use_clock(10 * SCRIPT_DEFAULT_TIMEOUT_US);
    ck_assert_str_eq(eval(honest), ":200030000\r\n");
}
END_TEST

START_TEST(a_script_stops_at_its_memory_budget_and_the_next_has_all_of_its_own) {
#define HOLD(mebibytes) \
    "local s, t = ('x'):rep(1024):rep(1024), {} for i = 1, " mebibytes " do t[i] = s .. i end "
    use_clock(AMPLE_TIMEOUT_US);
    expect_part("pcall(function() " HOLD("70") " end) return 1", "memory budget");
    expect_part(HOLD("50") "return 1", ":1\r\n");
    expect_part(HOLD("70"), "memory budget");
    expect_part("local s, t = ('x'):rep(1024):rep(1024), {} for i = 1, 70 do t[i] = s end return t",
                "the result is over the limit");
    expect_part("local s, t = ('x'):rep(1024):rep(1024), {} for i = 1, 70 do t[i] = s end "
                "cjson.encode(t)",
                "more than 8 MiB");
}
END_TEST

START_TEST(a_script_reaches_nothing_outside_and_cannot_affect_the_next) {
    static const char *const missing[] = {
        "load",      "loadstring",     "dofile",       "loadfile", "require", "print",
        "warn",      "collectgarbage", "os",           "io",       "debug",   "package",
        "coroutine", "setmetatable",   "getmetatable", "rawset",   "setfenv", "_G",
    };
    char source[64];
    for (size_t i = 0; i < COUNT_OF(missing); i++) {
        snprintf(source, sizeof source, "return %s", missing[i]);
        expect_part(source, "there is no variable");
    }
    expect_part("return string.dump == nil and ('').dump == nil", ":1\r\n");
    expect_part("\x1bLuaT", "Error compiling");
    expect_part("end return (function()", "Error compiling");

    static const char *const changes[] = {
        "x = 1",
        "redis.call = nil",
        "cjson.null = 1",
        "string.rep = nil",
        "bit.band = nil",
        "table.insert(math, 1)",
        "table.move({1}, 1, 1, 1, redis)",
        "function f() end",
        "tonumber = nil",
        "local a tonumber\t\n, a = 1",
        "type --[[ ]] = nil",
        "math.floor --\n = nil",
        "math . floor = nil",
        "math['floor'] = nil",
        "local m = math m.floor = nil",
        "(math).floor = nil",
        "local e = _ENV e['ty' .. 'pe'] = nil",
        "function type() end",
        "function math.floor() end",
        "function --\n math.floor() end",
        "function math:floor() end",
    };
    for (size_t i = 0; i < COUNT_OF(changes); i++) expect_part(changes[i], "read-only");
    expect_part("return type(tonumber('7.5')) == 'number' and math.floor(7.5)", ":7\r\n");
    for (int i = 0; i < 2; i++)
        expect_part("local was = type(KEYS.x) _ENV, KEYS.x, redis = {}, 1 return was", "nil");
    eval("redis.setresp(3) redis.call('SELECT', 1)");
    expect_part("redis.call('SET', 'a', 1) return true", ":1\r\n");
    EXPECT(leader, "EXISTS a", ":1");
}
END_TEST

START_TEST(the_quick_spelling_of_a_float_is_the_one_of_printf) {
    uint64_t random = 1;
    for (int i = 0; i < 20000; i++) {
        double number = (double)((int64_t)random_next(&random) >> (10 + i % 54)) / pow(10, i % 7);
        char expected[32];
        snprintf(expected, sizeof expected, "%.15g", number);
        struct spelling quick;
        if (spell_short_real(number, &quick))
            REQUIRE(!strcmp(quick.text, expected), "%s for %s", quick.text, expected);
        REQUIRE(strtod(spell_real(number).text, NULL) == number, "%s is not exact", expected);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, open_leader, close_leader);
    tcase_add_test(tests, values_are_converted_as_in_redis);
    tcase_add_test(tests, the_quick_spelling_of_a_float_is_the_one_of_printf);
    tcase_add_test(tests, errors_have_their_class_and_their_line);
    tcase_add_test(tests, scripts_are_kept_under_their_sha_until_a_flush);
    tcase_add_test(tests, json_comes_back_as_it_was_and_lua_5_1_works);
    tcase_add_test(tests, a_script_that_fails_in_any_way_leaves_no_trace);
    tcase_add_loop_test(tests, whatever_a_script_does_it_stops_close_to_its_time_budget, 0, 2);
    tcase_add_test(tests, slow_instructions_with_no_jump_between_them_are_stopped_too);
    tcase_add_test(tests, the_watchdog_stops_each_script_at_its_own_deadline);
    tcase_add_test(tests, a_chain_of_joins_ends_where_lua_ends_it);
    tcase_add_test(tests, sorting_and_formatting_agree_with_their_slow_ways);
    tcase_add_test(tests, the_scripts_of_readers_go_first_and_those_in_use_last);
    tcase_add_test(tests, with_no_clock_work_stands_in_for_time);
    tcase_add_test(tests, large_data_does_not_shorten_the_time_budget);
    tcase_add_test(tests, a_script_stops_at_its_memory_budget_and_the_next_has_all_of_its_own);
    tcase_add_test(tests, a_script_reaches_nothing_outside_and_cannot_affect_the_next);
}
