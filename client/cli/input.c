#include "client/cli/input.h"

#include <errno.h>
#include <unistd.h>

#define CHUNK_BYTES (64 * KIB)

int input_read_all(int descriptor, size_t limit, struct buffer *out) {
    while (out->length <= limit) {
        ssize_t count = read(descriptor, buffer_reserve(out, CHUNK_BYTES), CHUNK_BYTES);
        if (count == 0) return 0;
        if (count > 0)
            out->length += (size_t)count;
        else if (errno != EINTR)
            return errno;
    }
    return EFBIG;
}
