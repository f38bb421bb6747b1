#include "client/cli/print/figures.h"

#include <inttypes.h>

#include "proto/base/text.h"
#include "proto/base/units.h"

const char *text_in(const struct json_value *object, const char *key) {
    return json_as_text(json_member(object, key));
}

const char *text_or_dash(const struct json_value *object, const char *key) {
    const char *text = text_in(object, key);
    return text ? text : "-";
}

bool number_in(const struct json_value *object, const char *key, uint64_t *number) {
    return json_as_unsigned(json_member(object, key), number);
}

struct buffer written_form(const struct json_value *value) {
    struct buffer text = {0};
    struct json_writer *json = json_writer_new(&text);
    json_copy(json, value);
    json_writer_free(json);
    *buffer_reserve(&text, 1) = '\0';
    return text;
}

void add_count(struct text_table *table, const struct json_value *object, const char *key) {
    uint64_t count;
    if (number_in(object, key, &count))
        table_add(table, "%" PRIu64, count);
    else
        table_add(table, "-");
}

void add_hit_ratio(struct text_table *table, const struct json_value *object) {
    uint64_t hits, misses;
    if (number_in(object, "hits", &hits) && number_in(object, "misses", &misses) && hits + misses)
        table_add(table, "%.1f%%", 100 * (double)hits / (double)(hits + misses));
    else
        table_add(table, "-");
}

void add_memory(struct text_table *table, const struct json_value *node) {
    uint64_t used, limit;
    if (number_in(node, "used_memory", &used) && number_in(node, "max_memory", &limit))
        table_add(table, "%s / %s", units_format_size(used).text, units_format_size(limit).text);
    else
        table_add(table, "-");
}

void print_line(struct buffer *out, const char *label, const char *text) {
    text_append_escaped(out, slice_of(label));
    buffer_append(out, SLICE(": "));
    text_append_escaped(out, slice_of(text));
    buffer_append(out, SLICE("\n"));
}
