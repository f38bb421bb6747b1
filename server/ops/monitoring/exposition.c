/* A thousand caches make tens of thousands of samples, so those are written without printf. */
#include "server/ops/monitoring/exposition.h"

#include <inttypes.h>

#include "proto/base/decimal.h"
#include "proto/base/text.h"

static void begin_family(struct exposition *page, const char *name, const char *help,
                         const char *type) {
    buffer_printf(page->text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
    page->name = name;
    page->suffix = "";
}

void expose_family(struct exposition *page, const char *name, const char *help) {
    begin_family(page, name, help, strcmp(strrchr(name, '_'), "_total") ? "gauge" : "counter");
}

void expose_histogram(struct exposition *page, const char *name, const char *help) {
    begin_family(page, name, help, "histogram");
}

static bool is_plain(const char *value) {
    while (*value >= ' ' && *value <= '~' && *value != '"' && *value != '\\') value++;
    return !*value;
}

/* As a log would show it, which is one line of UTF-8, and then with the format's own escapes. */
static void write_escaped(struct buffer *text, const char *value) {
    struct buffer shown = {0};
    text_append_escaped(&shown, slice_of(value));
    for (const char *at = shown.bytes; at < shown.bytes + shown.length; at++) {
        if (*at == '"' || *at == '\\') buffer_append(text, SLICE("\\"));
        buffer_append(text, (struct slice){at, 1});
    }
    buffer_free(&shown);
}

static void begin_sample(struct exposition *page, const struct metric_label *labels) {
    struct buffer *text = page->text;
    buffer_append(text, slice_of(page->name));
    buffer_append(text, slice_of(page->suffix));
    for (const struct metric_label *label = labels; label && label->name; label++) {
        buffer_append(text, label == labels ? SLICE("{") : SLICE(","));
        buffer_append(text, slice_of(label->name));
        buffer_append(text, SLICE("=\""));
        if (is_plain(label->value))
            buffer_append(text, slice_of(label->value));
        else
            write_escaped(text, label->value);
        buffer_append(text, label[1].name ? SLICE("\"") : SLICE("\"}"));
    }
    buffer_append(text, SLICE(" "));
}

void expose_count(struct exposition *page, const struct metric_label *labels, uint64_t count) {
    begin_sample(page, labels);
    char *start = buffer_reserve(page->text, MAX_DECIMAL_BYTES);
    page->text->length += (size_t)(decimal_write_unsigned(start, count) - start);
    buffer_append(page->text, SLICE("\n"));
}

void expose_seconds(struct exposition *page, const struct metric_label *labels,
                    uint64_t duration_us) {
    begin_sample(page, labels);
    buffer_printf(page->text, "%" PRIu64 ".%06" PRIu64 "\n", duration_us / 1000000,
                  duration_us % 1000000);
}

void expose(struct exposition *page, const char *name, const char *help, uint64_t count) {
    expose_family(page, name, help);
    expose_count(page, NULL, count);
}
