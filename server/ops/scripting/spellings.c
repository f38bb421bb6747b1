#include "server/ops/scripting/spellings.h"

#include <ctype.h>
#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "proto/json/fields.h"
#include "proto/json/json.h"
#include "server/script/document.h"

enum {
    LONGEST_SAFE_INTEGER_DIGITS = 18,
    LONGEST_SAFE_REAL_DIGITS = 15,
};

struct number {
    uint64_t place; /* a hash of its path */
    double value;
    struct slice text;
};

/* One scan of a document, with a lexer in step, as the scanner does not give a number's text. */
struct pass {
    struct spellings *spellings;
    void (*visit)(struct pass *pass, const struct json_field *field, struct number number);
    struct slice unread;
    const char *uncopied;
    uint64_t places[JSON_MAX_DEPTH + 1];
};

/* Empty if there is no other. */
static struct slice take_number(struct slice *unread) {
    const char *text = unread->bytes;
    size_t start = 0;
    for (bool in_string = false; start < unread->length; start++) {
        if (text[start] == '"') in_string = !in_string;
        if (text[start] == '\\' && start + 1 < unread->length)
            start++;
        else if (!in_string && (text[start] == '-' || isdigit((unsigned char)text[start])))
            break;
    }
    size_t end = start;
    while (end < unread->length && text[end] && strchr("0123456789+-.eE", text[end])) end++;
    *unread = slice_after(*unread, end);
    return (struct slice){text + start, end - start};
}

/* As 250 and 19.99 are, but not 1.10, 1e3 or 0.00001. */
static bool is_written_back_alike(struct slice number) {
    if (memchr(number.bytes, 'e', number.length) || memchr(number.bytes, 'E', number.length))
        return false;
    if (!memchr(number.bytes, '.', number.length))
        return number.length <= LONGEST_SAFE_INTEGER_DIGITS;
    return number.length <= LONGEST_SAFE_REAL_DIGITS && number.bytes[number.length - 1] != '0' &&
           !slice_starts_with(slice_after(number, number.bytes[0] == '-'), SLICE("0.0000"));
}

static bool needs_restoring(struct slice text) {
    for (struct slice number; (number = take_number(&text)).length > 0;)
        if (!is_written_back_alike(number)) return true;
    return false;
}

static void visit_field(void *context, const struct json_field *field) {
    struct pass *pass = context;
    if (field->kind == JSON_END || field->depth >= COUNT_OF(pass->places)) return;
    uint64_t *place = &pass->places[field->depth];
    if (field->depth > 0) {
        struct json_step step = field->place;
        *place = step.name.bytes
                     ? XXH3_64bits_withSeed(step.name.bytes, step.name.length, place[-1])
                     : XXH3_64bits_withSeed(&step.index, sizeof step.index, ~place[-1]);
    }
    if (field->kind != JSON_INTEGER && field->kind != JSON_REAL) return;
    double value = field->kind == JSON_REAL ? field->real : (double)field->integer;
    pass->visit(pass, field, (struct number){*place, value, take_number(&pass->unread)});
}

static bool scan(struct pass *pass) {
    struct json_selection all = {&(struct json_path){0}, 1, DOCUMENT_MAX_VALUES, visit_field, pass};
    return json_scan(pass->spellings->scanner, pass->unread, &all).verdict == JSON_VALID;
}

static int by_place(const void *left, const void *right) {
    const struct number *a = left, *b = right;
    return (a->place > b->place) - (a->place < b->place);
}

static void remember(struct pass *pass, const struct json_field *field, struct number number) {
    if (field->kind == JSON_REAL)
        *(struct number *)buffer_extend(&pass->spellings->numbers, sizeof number) = number;
}

static void copy_up_to(struct pass *pass, const char *end) {
    buffer_append(&pass->spellings->text,
                  (struct slice){pass->uncopied, (size_t)(end - pass->uncopied)});
}

static void restore(struct pass *pass, const struct json_field *field, struct number number) {
    const struct buffer *numbers = &pass->spellings->numbers;
    const struct number *old =
        bsearch(&number, numbers->bytes, numbers->length / sizeof number, sizeof number, by_place);
    if (!old || old->value != number.value) return;
    if (field->kind == JSON_INTEGER && (long double)field->integer != old->value) return;
    copy_up_to(pass, number.text.bytes);
    buffer_append(&pass->spellings->text, old->text);
    pass->uncopied = pass->unread.bytes;
}

struct slice spellings_restore(struct spellings *spellings, struct slice original,
                               struct slice rewritten) {
    if (original.length > DOCUMENT_MAX_BYTES || !needs_restoring(original)) return rewritten;
    if (!spellings->scanner) spellings->scanner = json_scanner_new();
    struct buffer *numbers = &spellings->numbers;
    numbers->length = spellings->text.length = 0;
    if (!scan(&(struct pass){.spellings = spellings, .visit = remember, .unread = original}) ||
        numbers->length == 0)
        return rewritten;
    qsort(numbers->bytes, numbers->length / sizeof(struct number), sizeof(struct number), by_place);

    struct pass pass = {
        .spellings = spellings, .visit = restore, .unread = rewritten, .uncopied = rewritten.bytes};
    if (!scan(&pass)) return rewritten;
    copy_up_to(&pass, rewritten.bytes + rewritten.length);
    return buffer_slice(&spellings->text);
}

void spellings_free(struct spellings *spellings) {
    if (spellings->scanner) json_scanner_free(spellings->scanner);
    buffer_free(&spellings->numbers);
    buffer_free(&spellings->text);
}
