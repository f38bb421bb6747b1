#include "server/ops/commands/floats.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

bool float_parse(struct slice text, long double *number) {
    struct float_text copy;
    if (text.length == 0 || text.length >= sizeof copy || isspace((unsigned char)text.bytes[0]))
        return false;
    memcpy(copy.bytes, text.bytes, text.length);
    copy.bytes[text.length] = '\0';

    char *end;
    errno = 0;
    *number = strtold(copy.bytes, &end);
    bool is_out_of_range = errno == ERANGE && (isinf(*number) || *number == 0);
    return end == copy.bytes + text.length && !is_out_of_range && !isnan(*number);
}

bool parse_float(struct execution *run, struct slice word, long double *number) {
    if (float_parse(word, number)) return true;
    reply_error(run->reply, "ERR value is not a valid float");
    return false;
}

static struct slice spell(long double number, struct float_text *room) {
    size_t length = (size_t)snprintf(room->bytes, sizeof room->bytes, "%.17Lf", number);
    while (room->bytes[length - 1] == '0') length--;
    if (room->bytes[length - 1] == '.') length--;
    struct slice text = {room->bytes, length};
    return slice_equals(text, SLICE("-0")) ? SLICE("0") : text;
}

bool add_floats(struct execution *run, long double left, long double right, struct float_text *room,
                struct slice *sum) {
    if (!isfinite(left + right)) {
        reply_error(run->reply, "ERR increment would produce NaN or Infinity");
        return false;
    }
    *sum = spell(left + right, room);
    run->turn.work += sum->length; /* a digit is slow to print */
    return true;
}
