#include "proto/json/json.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <yajl/yajl_gen.h>
#include <yajl/yajl_tree.h>

#include "proto/base/decimal.h"
#include "proto/base/spelling.h"
#include "proto/base/text.h"
#include "proto/json/fields.h"

/* Our two opaque types are the library's own, under other names. */
static yajl_gen generator(struct json_writer *json) {
    return (yajl_gen)json;
}

static yajl_val tree(const struct json_value *value) {
    return (yajl_val)value;
}

static void check(yajl_gen_status status) {
    assert(status == yajl_gen_status_ok);
    (void)status;
}

/* The library escapes only the controls that JSON forbids. A terminal obeys some others too. */
__attribute__((noinline)) static void append_without_controls(struct buffer *out,
                                                              struct slice rest) {
    for (size_t at = text_plain_length(rest); at < rest.length;) {
        uint32_t code;
        size_t size = text_decode(slice_after(rest, at), &code);
        if (size && text_is_control(code)) {
            buffer_append(out, (struct slice){rest.bytes, at});
            buffer_printf(out, "\\u%04" PRIX32, code);
            rest = slice_after(rest, at + size);
            at = 0;
        } else {
            at += MAX(size, 1);
        }
        at += text_plain_length(slice_after(rest, at));
    }
    buffer_append(out, rest);
}

/* Most calls bring one quote, comma or colon. */
static void append(void *out, const char *bytes, size_t length) {
    if (length == 1 && (unsigned char)*bytes < 0x7f)
        *(char *)buffer_extend(out, 1) = *bytes;
    else
        append_without_controls(out, (struct slice){bytes, length});
}

struct json_writer *json_writer_new(struct buffer *out) {
    yajl_gen made = yajl_gen_alloc(NULL);
    if (!made) out_of_memory(KIB);
    yajl_gen_config(made, yajl_gen_print_callback, append, out);
    return (struct json_writer *)made;
}

void json_writer_free(struct json_writer *json) {
    if (json) yajl_gen_free(generator(json));
}

void json_begin_object(struct json_writer *json) {
    check(yajl_gen_map_open(generator(json)));
}

void json_end_object(struct json_writer *json) {
    check(yajl_gen_map_close(generator(json)));
}

void json_begin_array(struct json_writer *json) {
    check(yajl_gen_array_open(generator(json)));
}

void json_end_array(struct json_writer *json) {
    check(yajl_gen_array_close(generator(json)));
}

struct json_writer *json_key(struct json_writer *json, const char *key) {
    json_string(json, slice_of(key));
    return json;
}

static struct slice repair_utf8(struct slice text, struct buffer *repaired) {
    for (;;) {
        size_t valid = text_utf8_length(text);
        buffer_append(repaired, (struct slice){text.bytes, valid});
        if (valid == text.length) return buffer_slice(repaired);
        buffer_append(repaired, SLICE("\ufffd"));
        text = slice_after(text, valid + 1);
    }
}

static void write_string(struct json_writer *json, struct slice utf8) {
    const char *bytes = utf8.length ? utf8.bytes : "";
    check(yajl_gen_string(generator(json), (const unsigned char *)bytes, utf8.length));
}

static void write_verbatim(struct json_writer *json, struct slice utf8) {
    check(yajl_gen_number(generator(json), utf8.bytes, utf8.length)); /* which copies any text */
}

static inline void write_as_utf8(struct json_writer *json, struct slice text,
                                 void (*write)(struct json_writer *json, struct slice utf8)) {
    if (LIKELY(text_utf8_length(text) == text.length)) {
        write(json, text);
        return;
    }
    struct buffer repaired = {0};
    write(json, repair_utf8(text, &repaired));
    buffer_free(&repaired);
}

void json_string(struct json_writer *json, struct slice text) {
    write_as_utf8(json, text, write_string);
}

void json_text(struct json_writer *json, const char *text) {
    if (text)
        json_string(json, slice_of(text));
    else
        json_null(json);
}

void json_verbatim(struct json_writer *json, struct slice text) {
    write_as_utf8(json, text, write_verbatim);
}

void json_integer(struct json_writer *json, int64_t number) {
    char digits[MAX_DECIMAL_BYTES];
    write_verbatim(json, (struct slice){digits, (size_t)(decimal_write(digits, number) - digits)});
}

void json_unsigned(struct json_writer *json, uint64_t number) {
    char digits[MAX_DECIMAL_BYTES];
    char *end = decimal_write_unsigned(digits, number);
    write_verbatim(json, (struct slice){digits, (size_t)(end - digits)});
}

void json_double(struct json_writer *json, double number) {
    if (!isfinite(number)) {
        json_null(json);
        return;
    }
    struct spelling digits = spell_real(number);
    write_verbatim(json, slice_of(digits.text));
}

void json_bool(struct json_writer *json, bool truth) {
    check(yajl_gen_bool(generator(json), truth));
}

void json_null(struct json_writer *json) {
    check(yajl_gen_null(generator(json)));
}

/* The library's tree builder has no depth limit, overlooks an unfinished token after the value, and
 * leaks when it meets an error. */
static bool is_valid(struct slice text) {
    struct json_scanner *scanner = json_scanner_new();
    struct json_scan scan =
        json_scan(scanner, text, &(struct json_selection){.max_values = SIZE_MAX});
    json_scanner_free(scanner);
    return scan.verdict == JSON_VALID;
}

struct json_value *json_parse(struct slice text) {
    if (!text.length || !is_valid(text)) return NULL;
    char *terminated = memcpy(must_allocate_zeroed(text.length + 1, 1), text.bytes, text.length);
    yajl_val document = yajl_tree_parse(terminated, NULL, 0);
    free(terminated);
    return (struct json_value *)document;
}

void json_free(struct json_value *document) {
    yajl_tree_free(tree(document));
}

const struct json_value *json_member(const struct json_value *object, const char *key) {
    if (!YAJL_IS_OBJECT(tree(object))) return NULL;
    return (struct json_value *)yajl_tree_get(tree(object), (const char *[]){key, NULL},
                                              yajl_t_any);
}

const struct json_value *json_item(const struct json_value *array, size_t index) {
    yajl_val items = tree(array);
    if (!YAJL_IS_ARRAY(items) || index >= items->u.array.len) return NULL;
    return (struct json_value *)items->u.array.values[index];
}

const char *json_as_text(const struct json_value *value) {
    return YAJL_GET_STRING(tree(value));
}

bool json_as_unsigned(const struct json_value *value, uint64_t *number) {
    if (!YAJL_IS_INTEGER(tree(value)) || YAJL_GET_INTEGER(tree(value)) < 0) return false;
    *number = (uint64_t)YAJL_GET_INTEGER(tree(value));
    return true;
}

bool json_is_true(const struct json_value *value) {
    return YAJL_IS_TRUE(tree(value));
}

/* NOLINTNEXTLINE(misc-no-recursion): json_parse bounds the depth */
void json_copy(struct json_writer *json, const struct json_value *value) {
    yajl_val node = tree(value);
    if (YAJL_IS_OBJECT(node)) {
        json_begin_object(json);
        for (size_t i = 0; i < node->u.object.len; i++)
            json_copy(json_key(json, node->u.object.keys[i]),
                      (struct json_value *)node->u.object.values[i]);
        json_end_object(json);
    } else if (YAJL_IS_ARRAY(node)) {
        json_begin_array(json);
        for (size_t i = 0; i < node->u.array.len; i++) json_copy(json, json_item(value, i));
        json_end_array(json);
    } else if (YAJL_IS_NUMBER(node)) {
        write_verbatim(json, slice_of(node->u.number.r));
    } else if (YAJL_IS_TRUE(node) || YAJL_IS_FALSE(node)) {
        json_bool(json, json_is_true(value));
    } else {
        json_text(json, json_as_text(value));
    }
}
