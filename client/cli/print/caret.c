#include "client/cli/print/caret.h"

#include <uniwidth.h>

#include "proto/base/text.h"

size_t width_of(struct slice text) {
    size_t width = 0;
    while (text.length) {
        uint32_t code;
        size_t size = text_decode(text, &code);
        int columns = size ? uc_width(code, "UTF-8") : -1;
        width += columns < 0 ? 1 : (size_t)columns;
        text = slice_after(text, MAX(size, 1));
    }
    return width;
}

void append_readable(struct buffer *out, struct slice text) {
    while (text.length) {
        if (slice_starts_with(text, SLICE("\r\n"))) text = slice_after(text, 1);
        uint32_t code;
        size_t size = text_decode(text, &code);
        struct slice character = {text.bytes, MAX(size, 1)};
        if (size == 1 && (code == '\n' || code == '\t' || code == '\\'))
            buffer_append(out, character);
        else
            text_append_escaped(out, character);
        text = slice_after(text, character.length);
    }
}

/* Tabs become spaces, so that the caret does not depend on the terminal's tab stops. */
static void append_indented(struct buffer *out, struct slice line) {
    buffer_append(out, SLICE("  "));
    for (const char *tab; (tab = memchr(line.bytes, '\t', line.length));) {
        size_t before = (size_t)(tab - line.bytes);
        append_readable(out, (struct slice){line.bytes, before});
        buffer_append(out, SLICE("    "));
        line = slice_after(line, before + 1);
    }
    append_readable(out, line);
}

static void append_caret_after(struct buffer *out, struct slice start_of_line) {
    struct buffer shown = {0};
    append_indented(&shown, start_of_line);
    buffer_printf(out, "%*s^\n", (int)width_of(buffer_slice(&shown)), "");
    buffer_free(&shown);
}

void append_with_caret(struct buffer *out, struct slice text, size_t offset) {
    struct slice trimmed = text_trim(text);
    if (trimmed.length == 0) return;
    const char *end = trimmed.bytes + trimmed.length;
    const char *place = text.bytes + MIN(offset, (size_t)(end - text.bytes));
    for (const char *line = text.bytes; line < end;) {
        const char *line_end = memchr(line, '\n', (size_t)(end - line));
        if (!line_end) line_end = end;
        bool has_return = line_end > line && line_end[-1] == '\r';
        append_indented(out, (struct slice){line, (size_t)(line_end - line) - has_return});
        buffer_append(out, SLICE("\n"));
        if (place >= line && place <= line_end)
            append_caret_after(out, (struct slice){line, (size_t)(place - line)});
        line = line_end + 1;
    }
}
