#include "server/ops/reply.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "proto/base/decimal.h"
#include "proto/base/spelling.h"
#include "proto/client.pb-c.h"

enum {
    MAX_ERROR_BYTES = 1024,
    MAX_HEAD_BYTES = 1 + MAX_DECIMAL_BYTES + 2, /* a marker, a number and the line's end */
};

static inline void put_native(struct reply *reply, Wire__Kind kind, uint64_t number) {
    uint64_t result[] = {kind, number};
    memcpy(buffer_extend(&reply->columns.numbers, sizeof result), result, sizeof result);
}

static inline void put_native_text(struct reply *reply, Wire__Kind kind, struct slice text) {
    put_native(reply, kind, text.length);
    buffer_append(&reply->columns.bytes, text);
}

static inline char *end_line(char *at) {
    at[0] = '\r';
    at[1] = '\n';
    return at + 2;
}

static inline char *write_head(char *at, char marker, int64_t number) {
    *at = marker;
    return end_line(decimal_write(at + 1, number));
}

static void put_head(struct reply *reply, char marker, int64_t number) {
    struct buffer *output = &reply->columns.bytes;
    char *end = write_head(buffer_reserve(output, MAX_HEAD_BYTES), marker, number);
    output->length = (size_t)(end - output->bytes);
}

static void put_line(struct reply *reply, Wire__Kind kind, struct slice text) {
    if (reply->form == REPLY_NATIVE) {
        put_native_text(reply, kind, text);
        return;
    }
    char *at = buffer_extend(&reply->columns.bytes, 1 + text.length + 2);
    *at = kind == WIRE__KIND__ERROR ? '-' : '+';
    end_line(mempcpy(at + 1, text.bytes, text.length));
}

void reply_nil(struct reply *reply) {
    if (reply->form == REPLY_NATIVE)
        put_native(reply, WIRE__KIND__NIL, 0);
    else if (reply->form == REPLY_RESP2)
        buffer_append(&reply->columns.bytes, SLICE("$-1\r\n"));
    else
        buffer_append(&reply->columns.bytes, SLICE("_\r\n"));
}

void reply_nil_array(struct reply *reply) {
    if (reply->form == REPLY_RESP2)
        buffer_append(&reply->columns.bytes, SLICE("*-1\r\n"));
    else
        reply_nil(reply);
}

void reply_queued(struct reply *reply) {
    buffer_append(&reply->columns.bytes, SLICE("+QUEUED\r\n"));
}

void reply_ok(struct reply *reply) {
    if (reply->form == REPLY_NATIVE)
        put_native_text(reply, WIRE__KIND__STATUS, SLICE("OK"));
    else
        buffer_append(&reply->columns.bytes, SLICE("+OK\r\n"));
}

void reply_status(struct reply *reply, const char *text) {
    put_line(reply, WIRE__KIND__STATUS, slice_of(text));
}

void reply_integer(struct reply *reply, int64_t number) {
    if (reply->form == REPLY_NATIVE)
        put_native(reply, WIRE__KIND__INTEGER, (uint64_t)number);
    else
        put_head(reply, ':', number);
}

void reply_bytes(struct reply *reply, struct slice bytes) {
    if (reply->form == REPLY_NATIVE) {
        put_native_text(reply, WIRE__KIND__BYTES, bytes);
        return;
    }
    struct buffer *output = &reply->columns.bytes;
    char *at = buffer_reserve(output, MAX_HEAD_BYTES + bytes.length + 2);
    at = write_head(at, '$', (int64_t)bytes.length);
    if (bytes.length) memcpy(at, bytes.bytes, bytes.length);
    output->length = (size_t)(end_line(at + bytes.length) - output->bytes);
}

void reply_lent_bytes(struct reply *reply, struct slice bytes) {
    struct buffer *output = &reply->columns.bytes;
    if (reply->form == REPLY_NATIVE)
        put_native(reply, WIRE__KIND__BYTES, bytes.length);
    else
        put_head(reply, '$', (int64_t)bytes.length);
    loans_add(reply->loans, output->length, bytes);
    if (reply->form != REPLY_NATIVE) buffer_append(output, SLICE("\r\n"));
}

void reply_end_loans(struct reply *reply) {
    if (UNLIKELY(reply_lent_length(reply))) loans_end(reply->loans, &reply->columns.bytes, 1, 0);
    reply->loans = NULL;
}

void reply_text(struct reply *reply, struct slice text) {
    if (reply->form != REPLY_RESP3) {
        reply_bytes(reply, text);
        return;
    }
    struct slice format = SLICE("txt:");
    put_head(reply, '=', (int64_t)(format.length + text.length));
    buffer_append(&reply->columns.bytes, format);
    buffer_append(&reply->columns.bytes, text);
    buffer_append(&reply->columns.bytes, SLICE("\r\n"));
}

void reply_array(struct reply *reply, size_t count) {
    if (reply->form == REPLY_NATIVE)
        put_native(reply, WIRE__KIND__ARRAY, count);
    else
        put_head(reply, '*', (int64_t)count);
}

void reply_map(struct reply *reply, size_t pair_count) {
    if (reply->form == REPLY_NATIVE)
        put_native(reply, WIRE__KIND__MAP, pair_count);
    else if (reply->form == REPLY_RESP2)
        put_head(reply, '*', (int64_t)(2 * pair_count));
    else
        put_head(reply, '%', (int64_t)pair_count);
}

void reply_pairs(struct reply *reply, size_t pair_count) {
    reply_array(reply, reply->form == REPLY_RESP3 ? pair_count : 2 * pair_count);
}

void reply_pair(struct reply *reply) {
    if (reply->form == REPLY_RESP3) reply_array(reply, 2);
}

void reply_boolean(struct reply *reply, bool truth) {
    if (reply->form == REPLY_RESP3)
        buffer_append(&reply->columns.bytes, truth ? SLICE("#t\r\n") : SLICE("#f\r\n"));
    else
        reply_integer(reply, truth);
}

void reply_double(struct reply *reply, double number) {
    struct spelling digits = spell_real(number);
    if (reply->form == REPLY_RESP3)
        buffer_printf(&reply->columns.bytes, ",%s\r\n", isnan(number) ? "nan" : digits.text);
    else
        reply_bytes(reply, slice_of(digits.text));
}

void reply_set(struct reply *reply, size_t count) {
    if (reply->form == REPLY_RESP3)
        put_head(reply, '~', (int64_t)count);
    else
        reply_array(reply, count);
}

void reply_error(struct reply *reply, const char *format, ...) {
    char text[MAX_ERROR_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    for (char *at = text; *at; at++)
        if ((unsigned char)*at < ' ' || *at == '\x7f') *at = ' ';
    reply->error_count++;
    put_line(reply, WIRE__KIND__ERROR, slice_of(text));
}
