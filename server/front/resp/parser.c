#include "server/front/resp/parser.h"

#include <ctype.h>
#include <stdio.h>

#include "proto/base/decimal.h"
#include "server/front/resp/inline.h"
#include "server/ops/table.h"

enum { SHORTEST_WORD_BYTES = sizeof "$0\r\n\r\n" - 1 };

/* One call's view of the input. The steps below return where they ended, or NULL if they could not:
 * for a fault, or for want of bytes. */
struct scan {
    struct resp_parser *parser;
    const char *command, *end;
    size_t max_words, max_word_bytes;
    bool stranger;
};

__attribute__((cold)) static const char *fail(struct resp_parser *parser, const char *error) {
    parser->fault = RESP_BROKEN;
    snprintf(parser->error, sizeof parser->error, "%s", error);
    return NULL;
}

static inline bool is_line_end(const char *at) {
    return memcmp(at, "\r\n", 2) == 0;
}

static const char *read_any_number(struct resp_parser *parser, struct slice rest, int64_t *number,
                                   const char *error) {
    const char *stop = memchr(rest.bytes, '\r', MIN(rest.length, MAX_DECIMAL_BYTES + 1));
    if (!stop) return rest.length > MAX_DECIMAL_BYTES ? fail(parser, error) : NULL;
    struct slice digits = {rest.bytes, (size_t)(stop - rest.bytes)};
    if (rest.length < digits.length + 2) return NULL;
    if (!is_line_end(stop)) return fail(parser, "invalid CRLF in request");
    return decimal_parse(digits, number) ? stop + 2 : fail(parser, error);
}

/* Reads a number and its line's end. Nearly all have one or two digits. */
static inline const char *read_number(const struct scan *scan, const char *at, int64_t *number,
                                      const char *error) {
    if (LIKELY(scan->end - at >= 4)) {
        unsigned first = (unsigned)(at[0] - '0'), second = (unsigned)(at[1] - '0');
        if (first <= 9 && is_line_end(at + 1)) {
            *number = first;
            return at + 3;
        }
        if (first - 1 <= 8 && second <= 9 && is_line_end(at + 2)) {
            *number = first * 10 + second;
            return at + 4;
        }
    }
    int64_t any = 0;
    at = read_any_number(scan->parser, (struct slice){at, (size_t)(scan->end - at)}, &any, error);
    *number = any;
    return at;
}

__attribute__((cold)) static const char *refuse_marker(struct resp_parser *parser, char marker) {
    char error[32];
    snprintf(error, sizeof error, "expected '$', got '%c'", marker > ' ' ? marker : ' ');
    return fail(parser, error);
}

__attribute__((cold)) static const char *refuse_length(struct resp_parser *parser, int64_t length,
                                                       bool stranger) {
    if (length < 0) return fail(parser, "invalid bulk length");
    if (stranger) return fail(parser, "unauthenticated bulk length");
    return fail(parser, "invalid bulk length: a value may have 64 MiB, and a command 129 MiB");
}

static inline const char *read_word(const struct scan *scan, const char *at, struct slice *word) {
    if (UNLIKELY(at == scan->end)) return NULL;
    if (UNLIKELY(*at != '$')) return refuse_marker(scan->parser, *at);
    int64_t number;
    at = read_number(scan, at + 1, &number, "invalid bulk length");
    if (UNLIKELY(!at)) return NULL;

    size_t length = (size_t)number;
    size_t command_bytes = (size_t)(at - scan->command) + length + 2;
    if (UNLIKELY(length > scan->max_word_bytes || command_bytes > MAX_COMMAND_BYTES))
        return refuse_length(scan->parser, number, scan->stranger);
    if (UNLIKELY(length + 2 > (size_t)(scan->end - at))) {
        scan->parser->wanted_bytes = command_bytes;
        return NULL;
    }
    if (UNLIKELY(!is_line_end(at + length))) return fail(scan->parser, "invalid CRLF in request");
    *word = (struct slice){at, length};
    return at + length + 2;
}

static const char *pause_array(const struct scan *scan, const char *at, size_t words_left) {
    scan->parser->checked_bytes = (size_t)(at - scan->command);
    scan->parser->words_left = words_left;
    return NULL;
}

/* Goes on where an unfinished array paused. Its words are collected only once all have come. */
static bool array_has_come(struct scan scan) {
    const char *at = scan.command + scan.parser->checked_bytes;
    for (size_t left = scan.parser->words_left; left > 0; left--) {
        struct slice word;
        const char *next = read_word(&scan, at, &word);
        if (!next) return pause_array(&scan, at, left);
        at = next;
    }
    scan.parser->checked_bytes = scan.parser->words_left = 0;
    return true;
}

static inline const char *read_array(const struct scan *scan, struct buffer *words) {
    int64_t number;
    const char *at = read_number(scan, scan->command + 1, &number, "invalid multibulk length");
    if (UNLIKELY(!at || number <= 0)) return at;
    size_t count = (size_t)number;
    if (UNLIKELY(count > scan->max_words))
        return fail(scan->parser,
                    scan->stranger ? "unauthenticated multibulk length"
                                   : "invalid multibulk length: a command may have 1048576 words");
    if (UNLIKELY(count * SHORTEST_WORD_BYTES > (size_t)(scan->end - at))) {
        pause_array(scan, at, count);
        array_has_come(*scan); /* it has not, but it may be broken already */
        return NULL;
    }

    struct slice *word = (struct slice *)buffer_reserve(words, count * sizeof *word);
    for (size_t left = count; left > 0; left--) {
        const char *next = read_word(scan, at, word++);
        if (UNLIKELY(!next)) return pause_array(scan, at, left);
        at = next;
    }
    words->length += count * sizeof *word;
    return at;
}

/* As in "GET /path HTTP/1.1", whatever the method. */
static bool is_http_request_line(struct slice line) {
    struct slice protocol = SLICE(" HTTP/");
    size_t tail_length = protocol.length + strlen("1.1");
    if (line.length < tail_length) return false;
    struct slice tail = slice_after(line, line.length - tail_length);
    return slice_starts_with(tail, protocol) && isdigit((unsigned char)tail.bytes[protocol.length]);
}

static const char *read_line(struct resp_parser *parser, struct room rest, struct buffer *words) {
    size_t reach = MIN(rest.length, MAX_INLINE_BYTES);
    char *stop = memchr(rest.bytes + parser->checked_bytes, '\n', reach - parser->checked_bytes);
    parser->checked_bytes = stop ? 0 : reach;
    if (!stop) return reach == MAX_INLINE_BYTES ? fail(parser, "too big inline request") : NULL;

    size_t length = (size_t)(stop - rest.bytes);
    if (length && stop[-1] == '\r') length--;
    if (is_http_request_line((struct slice){rest.bytes, length})) {
        parser->fault = RESP_HTTP;
        return NULL;
    }
    if (!inline_split(rest.bytes, length, words))
        return fail(parser, "unbalanced quotes in request");
    return stop + 1;
}

/* The words' array may have moved as it grew. */
static void point_at_words(struct request *requests, size_t count, const struct buffer *words) {
    const struct slice *word = (const struct slice *)words->bytes;
    for (size_t i = 0; i < count; i++) {
        requests[i].args = word;
        word += requests[i].arg_count;
    }
}

size_t resp_parse(struct resp_parser *parser, struct room input, bool stranger,
                  struct commands *commands, struct batch *batch) {
    batch->count = 0;
    if (input.length == 0 || input.length < parser->wanted_bytes || parser->fault) return 0;
    parser->wanted_bytes = 0;
    struct scan scan = {.parser = parser,
                        .command = input.bytes,
                        .end = input.bytes + input.length,
                        .max_words = stranger ? MAX_STRANGER_WORDS : MAX_COMMAND_ARGS,
                        .max_word_bytes = stranger ? MAX_STRANGER_WORD_BYTES : MAX_COMMAND_BYTES,
                        .stranger = stranger};
    if (parser->words_left && !array_has_come(scan)) return 0;

    struct buffer *words = &commands->args;
    buffer_clear(words);
    buffer_clear(&commands->requests);
    size_t count = 0, taken = 0, max_count = stranger ? 1 : MAX_BATCH_REQUESTS;
    while (count < max_count && taken < input.length) {
        size_t words_before = words->length;
        struct room rest = {input.bytes + taken, input.length - taken};
        scan.command = rest.bytes;
        const char *next =
            LIKELY(*rest.bytes == '*') ? read_array(&scan, words) : read_line(parser, rest, words);
        if (!next) break;
        taken = (size_t)(next - input.bytes);
        if (words->length == words_before) continue;

        struct slice name = *(const struct slice *)(words->bytes + words_before);
        struct request *request = buffer_extend(&commands->requests, sizeof *request);
        request->op = op_find(name);
        request->arg_count = (words->length - words_before) / sizeof(struct slice);
        count++;
        if (UNLIKELY(!request->op) &&
            (slice_is_word(name, "post") || slice_is_word(name, "host:"))) {
            parser->fault = RESP_HTTP;
            break;
        }
    }
    struct request *requests = (struct request *)commands->requests.bytes;
    point_at_words(requests, count, words);
    batch->requests = requests;
    batch->count = parser->fault == RESP_HTTP ? 0 : count;
    return taken;
}
