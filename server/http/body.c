#include "server/http/body.h"

#include <inttypes.h>

#include "proto/base/spelling.h"
#include "proto/base/text.h"
#include "proto/json/binary.h"

enum { MAX_DEPTH = 4 };

struct body_reading {
    struct buffer items;
    struct buffer texts; /* each item's name, and then its text */
    size_t open[MAX_DEPTH + 1], open_count;
    bool is_too_deep;
};

static void spell(const struct json_field *field, struct buffer *texts) {
    if (field->kind == JSON_STRING) buffer_append(texts, field->string);
    if (field->kind == JSON_INTEGER) buffer_printf(texts, "%" PRId64, field->integer);
    if (field->kind == JSON_REAL) buffer_append(texts, slice_of(spell_real(field->real).text));
    if (field->kind == JSON_NULL) buffer_append(texts, SLICE("null"));
    if (field->kind == JSON_BOOLEAN)
        buffer_append(texts, field->boolean ? SLICE("true") : SLICE("false"));
}

static void visit(void *context, const struct json_field *field) {
    struct body_reading *reading = context;
    struct item *items = (struct item *)reading->items.bytes;
    size_t count = reading->items.length / sizeof *items;
    reading->is_too_deep |= field->depth > MAX_DEPTH;
    if (reading->is_too_deep) return;
    if (field->kind == JSON_END) {
        size_t index = reading->open[--reading->open_count];
        items[index].span = count - index;
        return;
    }

    struct item item = {.kind = field->kind, .span = 1};
    if (reading->open_count) {
        items[reading->open[reading->open_count - 1]].count++;
        item.name.length = field->place.name.bytes ? field->place.name.length : 0;
        buffer_append(&reading->texts, (struct slice){field->place.name.bytes, item.name.length});
    }
    size_t text_at = reading->texts.length;
    spell(field, &reading->texts);
    item.text.length = reading->texts.length - text_at;
    *(struct item *)buffer_extend(&reading->items, sizeof item) = item;
    if (item.kind == JSON_OBJECT || item.kind == JSON_ARRAY)
        reading->open[reading->open_count++] = count;
}

/* Now that the texts move no more. */
static const struct item *point_at_texts(struct body_reading *reading) {
    struct item *items = (struct item *)reading->items.bytes;
    buffer_reserve(&reading->texts, 1);
    const char *at = reading->texts.bytes;
    for (size_t i = 0; i < reading->items.length / sizeof *items; i++) {
        items[i].name.bytes = at;
        items[i].text.bytes = at += items[i].name.length;
        at += items[i].text.length;
    }
    return items;
}

static const struct item *parse(struct exchange *exchange, struct body_reading *reading) {
    struct slice text = exchange->body.length ? buffer_slice(&exchange->body) : SLICE("{}");
    struct json_selection all = {&(struct json_path){0}, 1, MAX_BODY_VALUES, visit, reading};
    struct json_scanner *scanner = json_scanner_new();
    struct json_scan scan = json_scan(scanner, text, &all);
    json_scanner_free(scanner);

    if (scan.verdict == JSON_TOO_MANY_VALUES)
        respond_error(exchange, HTTP_CONTENT_TOO_LARGE, "too_large",
                      "the body holds more than %d values", MAX_BODY_VALUES);
    else if (scan.verdict == JSON_TOO_DEEP || reading->is_too_deep)
        refuse_request(exchange, "the body is nested deeper than any request needs");
    else if (scan.verdict == JSON_INVALID || text_utf8_length(text) < text.length)
        refuse_request(exchange, "the body is not JSON in UTF-8");
    else
        return point_at_texts(reading);
    return NULL;
}

static bool is_among(struct slice name, const char *names) {
    while (*names) {
        size_t length = strcspn(names, " ");
        if (slice_equals(name, (struct slice){names, length})) return true;
        names += length + (names[length] == ' ');
    }
    return false;
}

static const struct item *first_named(const struct item *object, struct slice name) {
    ITEMS_EACH (member, object)
        if (slice_equals(member->name, name)) return member;
    return NULL;
}

const struct item *item_member(const struct item *object, const char *name) {
    return first_named(object, slice_of(name));
}

static bool accept_members(struct exchange *exchange, const struct item *object,
                           const char *members) {
    ITEMS_EACH (member, object) {
        bool is_known = is_among(member->name, members);
        if (is_known && first_named(object, member->name) == member) continue;
        refuse_request(exchange, "the member \"%s\" is %s; the body takes: %s",
                       text_excerpt(member->name).text, is_known ? "repeated" : "unknown", members);
        return false;
    }
    return true;
}

void body_read(struct exchange *exchange, const char *members,
               void (*use)(struct exchange *exchange, const struct item *object)) {
    struct body_reading reading = {0};
    const struct item *object = parse(exchange, &reading);
    if (object && item_expect(exchange, object, JSON_OBJECT, "the body") &&
        accept_members(exchange, object, members))
        use(exchange, object);
    buffer_free(&reading.items);
    buffer_free(&reading.texts);
}

bool item_expect(struct exchange *exchange, const struct item *item, enum json_kind kind,
                 const char *what) {
    if (item && item->kind == kind) return true;
    refuse_request(exchange, "%s must be %s", what,
                   kind == JSON_OBJECT  ? "an object"
                   : kind == JSON_ARRAY ? "an array"
                                        : "a string");
    return false;
}

bool item_add_word(struct exchange *exchange, const struct item *item, const char *what) {
    if (item->kind == JSON_STRING || item->kind == JSON_INTEGER) {
        exchange_word(exchange, item->text);
        return true;
    }
    const struct item *encoded = item->count == 1 ? item_member(item, "base64") : NULL;
    buffer_clear(&exchange->scratch);
    if (encoded && encoded->kind == JSON_STRING &&
        binary_decode(encoded->text, &exchange->scratch)) {
        exchange_word(exchange, buffer_slice(&exchange->scratch));
        return true;
    }
    refuse_request(exchange, "%s: write a string, a whole number, or {\"base64\": valid base64}",
                   what);
    return false;
}

bool item_add_words(struct exchange *exchange, const struct item *array, const char *what) {
    if (!item_expect(exchange, array, JSON_ARRAY, what)) return false;
    ITEMS_EACH (item, array)
        if (!item_add_word(exchange, item, what)) return false;
    return true;
}
