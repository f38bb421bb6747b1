#include "proto/base/secret.h"

#include "proto/base/bounds.h"
#include "proto/base/text.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

const char *secret_find(struct slice file, struct slice *secret) {
    size_t start = sizeof BYTE_ORDER_MARK - 1;
    if (file.length < start || memcmp(file.bytes, BYTE_ORDER_MARK, start) != 0) start = 0;
    size_t end = start;
    while (end < file.length && file.bytes[end] != '\r' && file.bytes[end] != '\n') end++;
    *secret = (struct slice){file.bytes + start, end - start};

    if (!secret->length) return "its first line is empty; write the password there";
    if (secret->length > MAX_PASSWORD_BYTES) return "a password may have 4096 bytes";
    if (memchr(file.bytes, '\0', file.length)) return "it has a NUL byte; save it as UTF-8";
    if (text_trim(*secret).length < secret->length)
        return "the password starts or ends with white space; remove that";
    return NULL;
}
