#include "client/cli/load/csv_cell.h"

#include "proto/json/json.h"

static bool needs_no_escape(struct slice text) {
    for (size_t i = 0; i < text.length; i++)
        if (text.bytes[i] < ' ' || text.bytes[i] > '~' || text.bytes[i] == '"' ||
            text.bytes[i] == '\\')
            return false;
    return true;
}

void csv_append_text(struct buffer *out, struct slice cell) {
    if (needs_no_escape(cell)) {
        buffer_append(out, SLICE("\""));
        buffer_append(out, cell);
        buffer_append(out, SLICE("\""));
        return;
    }
    struct json_writer *json = json_writer_new(out);
    json_string(json, cell);
    json_writer_free(json);
}

static bool skip(struct slice *rest, struct slice prefix) {
    if (!slice_starts_with(*rest, prefix)) return false;
    *rest = slice_after(*rest, prefix.length);
    return true;
}

static size_t copy_digits(struct buffer *out, struct slice *rest) {
    size_t count = 0;
    while (count < rest->length && rest->bytes[count] >= '0' && rest->bytes[count] <= '9') count++;
    buffer_append(out, (struct slice){rest->bytes, count});
    *rest = slice_after(*rest, count);
    return count;
}

/* A plain space is none, since phone numbers have those. */
static bool skip_group_mark(struct slice *rest, char decimal_mark) {
    return skip(rest, decimal_mark == '.' ? SLICE(",") : SLICE(".")) || skip(rest, SLICE("'")) ||
           skip(rest, SLICE("\u2019")) || skip(rest, SLICE("\u00a0")) ||
           skip(rest, SLICE("\u202f"));
}

/* A leading zero makes it a code. */
static bool copy_whole_part(struct buffer *out, struct slice *rest, char decimal_mark) {
    bool starts_with_zero = slice_starts_with(*rest, SLICE("0"));
    size_t count = copy_digits(out, rest);
    if (starts_with_zero) return count == 1;
    if (count == 0) {
        buffer_append(out, SLICE("0"));
        return slice_starts_with(*rest, (struct slice){&decimal_mark, 1});
    }
    while (count <= 3 && rest->length && skip_group_mark(rest, decimal_mark))
        if (copy_digits(out, rest) != 3) return false;
    return true;
}

/* With no sign and three digits, as in 12E345, it is a code. */
static bool copy_exponent(struct buffer *out, struct slice *rest) {
    const char *start = rest->bytes;
    if (!skip(rest, SLICE("e")) && !skip(rest, SLICE("E"))) return true;
    bool has_sign = skip(rest, SLICE("+")) || skip(rest, SLICE("-"));
    buffer_append(out, (struct slice){start, (size_t)(rest->bytes - start)});
    size_t count = copy_digits(out, rest);
    return count && count <= (has_sign ? 3 : 2);
}

static bool copy_number(struct buffer *out, struct slice rest, char decimal_mark) {
    if (skip(&rest, SLICE("-")) || skip(&rest, SLICE("\u2212"))) buffer_append(out, SLICE("-"));
    if (!copy_whole_part(out, &rest, decimal_mark)) return false;
    if (skip(&rest, (struct slice){&decimal_mark, 1})) {
        buffer_append(out, SLICE("."));
        if (copy_digits(out, &rest) == 0) return false;
    }
    return copy_exponent(out, &rest) && rest.length == 0;
}

static bool is_number(struct buffer *scratch, struct slice cell, char decimal_mark) {
    size_t length = scratch->length;
    bool copied = copy_number(scratch, cell, decimal_mark);
    scratch->length = length;
    return copied;
}

/* Where semicolons part the cells, a point is as likely to group thousands. */
static bool is_doubtful(struct buffer *scratch, struct slice cell, char delimiter) {
    bool has_comma = memchr(cell.bytes, ',', cell.length);
    bool has_point = delimiter == ';' && memchr(cell.bytes, '.', cell.length);
    return (has_comma || has_point) && is_number(scratch, cell, ',');
}

bool csv_append_value(struct buffer *out, struct slice cell, struct csv_dialect dialect) {
    char mark = dialect.decimal_mark;
    if (!mark && is_doubtful(out, cell, dialect.delimiter)) return false;

    size_t length = out->length;
    if (copy_number(out, cell, mark == ',' ? ',' : '.')) return true;
    out->length = length;
    if (mark && is_number(out, cell, mark == ',' ? '.' : ',')) return false;
    csv_append_text(out, cell);
    return true;
}
