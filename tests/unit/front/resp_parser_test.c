#include <stdlib.h>

#include "server/front/resp/parser.h"
#include "tests/unit/test.h"

/* What a stream parses to: each command as [word|word], and then any fault. */
struct reading {
    struct resp_parser parser;
    struct commands commands;
    struct buffer unparsed, shown;
    bool stranger;
};

static void show(struct buffer *shown, const struct request *request) {
    for (size_t i = 0; i < request->arg_count; i++) {
        buffer_append(shown, i ? SLICE("|") : SLICE("["));
        buffer_append(shown, request->args[i]);
    }
    buffer_append(shown, SLICE("]"));
}

/* Each parse gets memory of the exact size, at a new place, so the sanitizer sees any stray read.
 */
static void feed(struct reading *reading, struct slice piece) {
    buffer_append(&reading->unparsed, piece);
    for (size_t taken = 1; taken && reading->unparsed.length;) {
        struct room input = {must_allocate(reading->unparsed.length), reading->unparsed.length};
        memcpy(input.bytes, reading->unparsed.bytes, input.length);
        struct batch batch;
        taken = resp_parse(&reading->parser, input, reading->stranger, &reading->commands, &batch);
        for (size_t i = 0; i < batch.count; i++) show(&reading->shown, &batch.requests[i]);
        buffer_consume(&reading->unparsed, taken);
        free(input.bytes);
    }
}

static struct buffer read_in_pieces(struct slice stream, size_t first, size_t step, bool stranger) {
    struct reading reading = {.stranger = stranger};
    feed(&reading, (struct slice){stream.bytes, first});
    for (size_t at = first; at < stream.length; at += step)
        feed(&reading, (struct slice){stream.bytes + at, MIN(step, stream.length - at)});
    buffer_printf(&reading.shown, "%s",
                  reading.parser.fault == RESP_HTTP ? "HTTP" : reading.parser.error);
    commands_free(&reading.commands);
    buffer_free(&reading.unparsed);
    return reading.shown;
}

static void expect_however_split(struct slice stream, const char *expected, bool stranger) {
    for (size_t first = 0; first <= stream.length; first++) {
        struct buffer halves = read_in_pieces(stream, first, stream.length, stranger);
        struct buffer drops = read_in_pieces(stream, first, 1, stranger);
        ck_assert_str_eq(halves.bytes, expected);
        ck_assert_str_eq(drops.bytes, expected);
        buffer_free(&halves);
        buffer_free(&drops);
    }
}

static const struct {
    const char *stream, *expected;
    bool stranger;
} cases[] = {
    {"*2\r\n$3\r\nGET\r\n$1\r\nk\r\n*1\r\n$4\r\nPING\r\n", .expected = "[GET|k][PING]"},
    {"*3\r\n$1\r\na\r\n$0\r\n\r\n$12\r\n*1\r\n$2\r\nxy\r\n\r\n",
     .expected = "[a||*1\r\n$2\r\nxy\r\n]"},
    {"*0\r\n*-1\r\n\r\n\n  \r\nPING\n", .expected = "[PING]"},
    {" SET\tk  v \r\n*1\r\n$1\r\nx\r\nGET k\n", .expected = "[SET|k|v][x][GET|k]"},
    {"a \"b c\\x41\\n\\\"\\xZ\" 'it\\'s \\n' \"\" x\"y z\"\r\n",
     .expected = "[a|b cA\n\"xZ|it's \\n||xy z]"},
    {"SET k \"HTTP/1.1\"\r\n", .expected = "[SET|k|HTTP/1.1]"},
    {"*1000000\r\n$1\r\na\r\n$100000000\r\nshort", .expected = ""},

    {"PING\r\nGET \"open\r\nPING\r\n", .expected = "[PING]unbalanced quotes in request"},
    {"GET 'open\\'\r\n", .expected = "unbalanced quotes in request"},
    {"*x\r\n", .expected = "invalid multibulk length"},
    {"*01\r\n", .expected = "invalid multibulk length"},
    {"*99999999999999999999999", .expected = "invalid multibulk length"},
    {"*1048577\r\n", .expected = "invalid multibulk length: a command may have 1048576 words"},
    {"*1\r\n:1\r\n", .expected = "expected '$', got ':'"},
    {"*9\r\n$1\r\na\r\nb", .expected = "expected '$', got 'b'"},
    {"*1\r\n$-1\r\n", .expected = "invalid bulk length"},
    {"*1\r\n$\r\n", .expected = "invalid bulk length"},
    {"*1\r\n$9223372036854775807\r\n",
     .expected = "invalid bulk length: a value may have 64 MiB, and a command 129 MiB"},
    {"*1\r\n$1\r\nab\r\n", .expected = "invalid CRLF in request"},
    {"*1\r\n$1\rxa\r\n", .expected = "invalid CRLF in request"},

    {"GET /k HTTP/1.1\r\nHost: a\r\n\r\n", .expected = "HTTP"},
    {"SET /it's HTTP/1.0\r\n", .expected = "HTTP"},
    {"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", .expected = "HTTP"},
    {"post /\r\nFLUSHALL\r\n", .expected = "HTTP"},
    {"Host: a\r\nFLUSHALL\r\n", .expected = "HTTP"},

    {"*2\r\n$4\r\nAUTH\r\n$1\r\np\r\nPING\r\n", "[AUTH|p][PING]", .stranger = true},
    {"*11\r\n", "unauthenticated multibulk length", .stranger = true},
    {"*2\r\n$16385\r\n", "unauthenticated bulk length", .stranger = true},
};

START_TEST(a_stream_reads_the_same_at_every_split) {
    expect_however_split(slice_of(cases[_i].stream), cases[_i].expected, cases[_i].stranger);
}
END_TEST

START_TEST(a_damaged_stream_reads_the_same_whole_or_in_pieces) {
    static const char sound[] =
        "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$10\r\n0123456789\r\nGET \"a\\x41\" 'b'\r\n"
        "*2\r\n$3\r\nGET\r\n$0\r\n\r\n";
    static const char damage[] = "*$\r\n-019\"'\\ x\0\xff";
    uint64_t seed = 1;
    for (int round = 0; round < 5000; round++) {
        char bytes[sizeof sound];
        memcpy(bytes, sound, sizeof sound);
        for (uint64_t hits = 1 + random_below(&seed, 3); hits > 0; hits--)
            bytes[random_below(&seed, sizeof bytes)] = damage[random_below(&seed, sizeof damage)];
        struct slice stream = {bytes, sizeof bytes};
        struct buffer whole = read_in_pieces(stream, stream.length, 1, false);
        struct buffer pieces = read_in_pieces(stream, 0, 1 + random_below(&seed, 9), false);
        ck_assert(slice_equals(buffer_slice(&whole), buffer_slice(&pieces)));
        buffer_free(&whole);
        buffer_free(&pieces);
    }
}
END_TEST

START_TEST(an_endless_line_is_refused) {
    struct buffer line = {0};
    memset(buffer_extend(&line, MAX_INLINE_BYTES), 'a', MAX_INLINE_BYTES);
    struct buffer shown = read_in_pieces(buffer_slice(&line), 0, 1000, false);
    ck_assert_str_eq(shown.bytes, "too big inline request");
    buffer_free(&line);
    buffer_free(&shown);
}
END_TEST

/* Reading it from the start for each piece would take hours. */
START_TEST(a_huge_command_in_small_pieces_is_read_once_and_costs_no_memory_until_whole) {
    struct buffer stream = {0};
    buffer_printf(&stream, "*%zu\r\n", MAX_COMMAND_ARGS);
    for (size_t i = 0; i < MAX_COMMAND_ARGS; i++) buffer_append(&stream, SLICE("$1\r\nk\r\n"));

    struct resp_parser parser = {0};
    struct commands commands = {0};
    struct batch batch;
    size_t taken = 0;
    for (size_t length = 1; length < stream.length; length += 5)
        taken += resp_parse(&parser, (struct room){stream.bytes, length}, false, &commands, &batch);
    ck_assert_uint_eq(taken + commands.args.capacity, 0);

    taken =
        resp_parse(&parser, (struct room){stream.bytes, stream.length}, false, &commands, &batch);
    ck_assert_uint_eq(taken, stream.length);
    ck_assert_uint_eq(batch.requests[0].arg_count, MAX_COMMAND_ARGS);
    ck_assert_ptr_eq(batch.requests[0].args[MAX_COMMAND_ARGS - 1].bytes, stream.bytes + taken - 3);
    commands_free(&commands);
    buffer_free(&stream);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_stream_reads_the_same_at_every_split, 0, COUNT_OF(cases));
    tcase_add_test(tests, a_damaged_stream_reads_the_same_whole_or_in_pieces);
    tcase_add_test(tests, an_endless_line_is_refused);
    tcase_add_test(tests,
                   a_huge_command_in_small_pieces_is_read_once_and_costs_no_memory_until_whole);
}
