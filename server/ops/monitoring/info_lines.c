#include "server/ops/monitoring/info_lines.h"

#include <inttypes.h>

#include "proto/base/decimal.h"

void info_put_title(struct buffer *text, const char *title) {
    buffer_append(text, SLICE("# "));
    buffer_append(text, slice_of(title));
    buffer_append(text, SLICE("\r\n"));
}

void info_put_text(struct buffer *text, const char *name, struct slice value) {
    buffer_append(text, slice_of(name));
    buffer_append(text, SLICE(":"));
    buffer_append(text, value);
    buffer_append(text, SLICE("\r\n"));
}

void info_put_number(struct buffer *text, const char *name, uint64_t number) {
    char digits[MAX_DECIMAL_BYTES];
    info_put_text(text, name, decimal_spell_unsigned(digits, number));
}

void info_put_seconds(struct buffer *text, const char *name, uint64_t duration_us) {
    buffer_printf(text, "%s:%" PRIu64 ".%06" PRIu64 "\r\n", name, duration_us / 1000000,
                  duration_us % 1000000);
}

void info_put_size(struct buffer *text, const char *name, uint64_t bytes) {
    info_put_number(text, name, bytes);
    buffer_printf(text, "%s_human:%.2fM\r\n", name, (double)bytes / MIB);
}
