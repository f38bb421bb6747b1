#include "server/front/resp/results.h"

#include "proto/base/common.h"
#include "proto/base/decimal.h"

static struct slice take(struct slice *rest, size_t length) {
    struct slice taken = {rest->bytes, MIN(length, rest->length)};
    *rest = slice_after(*rest, taken.length);
    return taken;
}

struct slice resp_take_line(struct slice *rest) {
    const char *end = memchr(rest->bytes, '\n', rest->length);
    return take(rest, end ? (size_t)(end + 1 - rest->bytes) : rest->length);
}

struct slice resp_take_result(struct slice *rest) {
    const char *start = rest->bytes;
    for (uint64_t owed = 1; owed > 0 && rest->length > 0; owed--) {
        struct slice line = resp_take_line(rest);
        uint64_t size;
        if (line.length < 3 ||
            !decimal_parse_digits((struct slice){line.bytes + 1, line.length - 3}, &size))
            continue;
        char marker = line.bytes[0];
        if (marker == '$' || marker == '=') take(rest, size + 2);
        if (marker == '*' || marker == '~') owed += size;
        if (marker == '%') owed += 2 * size;
    }
    return (struct slice){start, (size_t)(rest->bytes - start)};
}
