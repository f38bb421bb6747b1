#include "proto/json/fields.h"

#include <assert.h>
#include <stdlib.h>
#include <yajl/yajl_parse.h>

#include "proto/base/text.h"
#include "proto/json/json.h"

/* The parser's buffers grow with the longest string, and only shrink by starting afresh. */
#define LONGEST_TEXT_WITH_REUSE (64 * KIB)

/* Stopping early costs a new parser, which takes as long as parsing this much. */
enum { LEAST_SKIPPED_BYTES = 64 };

/* What is wanted of one value. */
struct interest {
    uint32_t paths; /* those that lead here */
    bool is_whole;  /* it is inside the end of a path */
};

/* An open object or array. */
struct level {
    struct interest interest;
    bool is_visited, is_array;
    size_t next_index;
};

struct json_scanner {
    /* It cannot be reset, so it reads all documents as one stream until one is faulty. */
    yajl_handle parser;
    bool is_between_documents;

    const struct json_selection *selection;
    enum extent { ALL_FIELDS, ALL_ENDS, FIRST_ENDS } extent;
    struct json_scan scan;
    size_t text_length;
    uint32_t unseen_paths;
    size_t depth;
    size_t ended_at; /* the offset after the document, once the depth is 0 again */
    struct interest coming;
    struct slice name; /* of the coming member */
    struct buffer name_copy, digits;
    struct level levels[JSON_MAX_DEPTH];
};

static bool is_wanted(struct interest interest) {
    return interest.paths || interest.is_whole;
}

static bool is_same_step(struct json_step a, struct json_step b) {
    if (a.name.bytes && b.name.bytes) return slice_equals(a.name, b.name);
    return !a.name.bytes && !b.name.bytes && a.index == b.index;
}

static inline struct interest interest_in(const struct json_scanner *scanner,
                                          struct json_step place) {
    struct interest interest = scanner->levels[scanner->depth - 1].interest;
    for (uint32_t rest = interest.paths; rest; rest &= rest - 1) {
        int path = __builtin_ctz(rest);
        if (!is_same_step(scanner->selection->paths[path].steps[scanner->depth - 1], place))
            interest.paths &= ~(1U << path);
    }
    return interest;
}

/* Counts the value that begins, and settles `coming`. False stops the parser. */
static inline bool begin_value(struct json_scanner *scanner) {
    if (scanner->depth) {
        struct level *level = &scanner->levels[scanner->depth - 1];
        if (level->is_array)
            scanner->coming =
                interest_in(scanner, (struct json_step){.index = level->next_index++});
    } else if (scanner->scan.values) {
        return false;
    } else {
        scanner->ended_at = yajl_get_bytes_consumed(scanner->parser);
    }
    if (++scanner->scan.values <= scanner->selection->max_values) return true;
    scanner->scan.verdict = JSON_TOO_MANY_VALUES;
    return false;
}

/* Leaves in `coming` what is wanted inside the field. False if the field is not visited. */
static inline bool visit(struct json_scanner *scanner, struct json_field *field) {
    const struct json_selection *selection = scanner->selection;
    for (uint32_t rest = scanner->coming.paths; rest; rest &= rest - 1) {
        int path = __builtin_ctz(rest);
        if (selection->paths[path].step_count == scanner->depth) field->paths |= 1U << path;
    }
    if (scanner->extent != ALL_FIELDS && !field->paths) return false;
    scanner->unseen_paths &= ~field->paths;
    scanner->coming.paths &= ~field->paths;
    scanner->coming.is_whole |= field->paths != 0;
    field->depth = scanner->depth;
    if (scanner->depth) {
        const struct level *level = &scanner->levels[scanner->depth - 1];
        if (level->is_array)
            field->place.index = level->next_index - 1;
        else
            field->place.name = scanner->name;
    }
    selection->visit(selection->context, field);
    return true;
}

/* For a member of the document itself, so nothing that is wanted is still open. */
static bool may_stop(const struct json_scanner *scanner) {
    return scanner->extent == FIRST_ENDS &&
           scanner->text_length - yajl_get_bytes_consumed(scanner->parser) >= LEAST_SKIPPED_BYTES;
}

static int on_name(void *context, const unsigned char *bytes, size_t length) {
    struct json_scanner *scanner = context;
    struct slice name = {(const char *)bytes, length};
    scanner->coming = interest_in(scanner, (struct json_step){.name = name});
    if (scanner->coming.paths) {
        int path = __builtin_ctz(scanner->coming.paths);
        scanner->name = scanner->selection->paths[path].steps[scanner->depth - 1].name;
    } else if (scanner->coming.is_whole) {
        scanner->name_copy.length = 0;
        scanner->name.bytes = memcpy(buffer_extend(&scanner->name_copy, length), bytes, length);
        scanner->name.length = length;
    } else if (!scanner->unseen_paths && scanner->depth == 1 && may_stop(scanner)) {
        scanner->scan.verdict = JSON_VALID;
        return false;
    }
    return true;
}

static int on_null(void *context) {
    struct json_scanner *scanner = context;
    if (!begin_value(scanner)) return false;
    if (is_wanted(scanner->coming)) visit(scanner, &(struct json_field){.kind = JSON_NULL});
    return true;
}

static int on_boolean(void *context, int truth) {
    struct json_scanner *scanner = context;
    if (!begin_value(scanner)) return false;
    if (is_wanted(scanner->coming))
        visit(scanner, &(struct json_field){.kind = JSON_BOOLEAN, .boolean = truth});
    return true;
}

static int on_string(void *context, const unsigned char *bytes, size_t length) {
    struct json_scanner *scanner = context;
    if (!begin_value(scanner)) return false;
    struct slice string = {(const char *)bytes, length};
    if (is_wanted(scanner->coming))
        visit(scanner, &(struct json_field){.kind = JSON_STRING, .string = string});
    return true;
}

static bool read_integer(struct slice number, int64_t *integer) {
    bool is_negative = number.bytes[0] == '-';
    int64_t sum = 0;
    for (size_t at = is_negative; at < number.length; at++) {
        int digit = number.bytes[at] - '0';
        if (digit < 0 || digit > 9 || __builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, is_negative ? -digit : digit, &sum))
            return false;
    }
    *integer = sum;
    return true;
}

/* Up to 15 digits and their power of ten are exact, so one division rounds as strtod does. */
static bool read_short_real(struct slice number, double *real) {
    if (number.length > 16) return false;
    bool is_negative = number.bytes[0] == '-';
    int64_t digits = 0, scale = 0;
    for (size_t at = is_negative; at < number.length; at++) {
        char letter = number.bytes[at];
        if (letter > '9') return false; /* an exponent */
        scale = letter == '.' ? 1 : scale * 10;
        if (letter != '.') digits = digits * 10 + (letter - '0');
    }
    if (!scale) return false;
    *real = (is_negative ? -(double)digits : (double)digits) / (double)scale;
    return true;
}

static double read_real(struct slice number, struct buffer *terminated) {
    double real;
    if (read_short_real(number, &real)) return real;
    terminated->length = 0;
    buffer_append(terminated, number);
    *buffer_reserve(terminated, 1) = '\0';
    return strtod(terminated->bytes, NULL);
}

static int on_number(void *context, const char *bytes, size_t length) {
    struct json_scanner *scanner = context;
    if (!begin_value(scanner)) return false;
    if (!is_wanted(scanner->coming)) return true;
    struct slice number = {bytes, length};
    struct json_field field = {.kind = JSON_INTEGER};
    if (!read_integer(number, &field.integer))
        field = (struct json_field){.kind = JSON_REAL, .real = read_real(number, &scanner->digits)};
    visit(scanner, &field);
    return true;
}

static size_t bracket_offset(const struct json_scanner *scanner) {
    return yajl_get_bytes_consumed(scanner->parser) - 1;
}

static int descend(struct json_scanner *scanner, enum json_kind kind) {
    if (!begin_value(scanner)) return false;
    if (scanner->depth == JSON_MAX_DEPTH) {
        scanner->scan.verdict = JSON_TOO_DEEP;
        return false;
    }
    bool is_visited =
        is_wanted(scanner->coming) &&
        visit(scanner, &(struct json_field){.kind = kind, .offset = bracket_offset(scanner)});
    scanner->levels[scanner->depth++] = (struct level){
        .interest = scanner->coming, .is_visited = is_visited, .is_array = kind == JSON_ARRAY};
    return true;
}

static int on_object(void *scanner) {
    return descend(scanner, JSON_OBJECT);
}

static int on_array(void *scanner) {
    return descend(scanner, JSON_ARRAY);
}

static int on_end(void *context) {
    struct json_scanner *scanner = context;
    if (!--scanner->depth) scanner->ended_at = yajl_get_bytes_consumed(scanner->parser);
    if (scanner->levels[scanner->depth].is_visited)
        scanner->selection->visit(scanner->selection->context,
                                  &(struct json_field){.kind = JSON_END,
                                                       .depth = scanner->depth,
                                                       .offset = bracket_offset(scanner)});
    return true;
}

static void release(struct json_scanner *scanner) {
    if (scanner->parser) yajl_free(scanner->parser);
    scanner->parser = NULL;
    buffer_free(&scanner->name_copy);
    buffer_free(&scanner->digits);
}

static void start_afresh(struct json_scanner *scanner) {
    static const yajl_callbacks callbacks = {
        .yajl_null = on_null,
        .yajl_boolean = on_boolean,
        .yajl_number = on_number,
        .yajl_string = on_string,
        .yajl_start_map = on_object,
        .yajl_map_key = on_name,
        .yajl_end_map = on_end,
        .yajl_start_array = on_array,
        .yajl_end_array = on_end,
    };
    release(scanner);
    scanner->parser = yajl_alloc(&callbacks, NULL, scanner);
    if (!scanner->parser) out_of_memory(KIB);
    yajl_config(scanner->parser, yajl_allow_multiple_values, 1);
}

static bool feed(struct json_scanner *scanner, struct slice text) {
    return yajl_parse(scanner->parser, (const unsigned char *)text.bytes, text.length) ==
           yajl_status_ok;
}

static bool is_one_document(struct json_scanner *scanner, struct slice text) {
    if (!feed(scanner, text) || scanner->depth) return false;
    /* A bare number ends only with the byte after it. */
    if (!scanner->scan.values) return feed(scanner, SLICE(" ")) && scanner->scan.values;
    return scanner->ended_at == text.length ||
           !text_trim(slice_after(text, scanner->ended_at)).length;
}

static struct json_scan scan_for(struct json_scanner *scanner, struct slice text,
                                 const struct json_selection *selection, enum extent extent) {
    assert(selection->path_count <= JSON_MAX_PATHS);
    if (!scanner->is_between_documents) start_afresh(scanner);
    scanner->is_between_documents = false;
    scanner->selection = selection;
    scanner->extent = extent;
    scanner->scan = (struct json_scan){.verdict = JSON_INVALID};
    scanner->depth = 0;
    scanner->text_length = text.length;
    scanner->unseen_paths = (uint32_t)((1ULL << selection->path_count) - 1);
    scanner->coming = (struct interest){.paths = scanner->unseen_paths};

    bool has_read_all = is_one_document(scanner, text);
    if (has_read_all) scanner->scan.verdict = JSON_VALID;
    if (text.length > LONGEST_TEXT_WITH_REUSE)
        release(scanner);
    else
        scanner->is_between_documents = has_read_all;
    return scanner->scan;
}

struct json_scan json_scan(struct json_scanner *scanner, struct slice text,
                           const struct json_selection *selection) {
    return scan_for(scanner, text, selection, ALL_FIELDS);
}

struct json_scan json_scan_ends(struct json_scanner *scanner, struct slice text,
                                const struct json_selection *selection, bool is_known_valid) {
    return scan_for(scanner, text, selection, is_known_valid ? FIRST_ENDS : ALL_ENDS);
}

struct json_scanner *json_scanner_new(void) {
    return must_allocate_zeroed(1, sizeof(struct json_scanner));
}

void json_scanner_free(struct json_scanner *scanner) {
    if (scanner) release(scanner);
    free(scanner);
}
