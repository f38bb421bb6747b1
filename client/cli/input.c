#include "client/cli/input.h"

#include <errno.h>
#include <unistd.h>

#include "client/cli/print/output.h"
#include "client/cli/source.h"
#include "proto/base/bounds.h"
#include "proto/base/text.h"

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

bool input_read_text(struct cli *cli, const char *path, struct buffer *out) {
    bool is_input = strcmp(path, "-") == 0;
    struct source source;
    struct slice piece;
    if (source_open(&source, is_input ? NULL : path, cli->options[OPTION_ENCODING].text))
        while (out->length <= MAX_VALUE_BYTES && source_next(&source, &piece))
            buffer_append(out, piece);
    source_close(&source);

    const char *complaint = out->length > MAX_VALUE_BYTES ? strerror(EFBIG) : source.complaint;
    if (*complaint)
        fail(cli, EXIT_WRONG_USE, "%s: %s",
             is_input ? "standard input" : text_excerpt(slice_of(path)).text, complaint);
    return !*complaint;
}

void input_add_arguments(const struct cli *cli, size_t first, struct buffer *words, zc_op *op) {
    for (size_t i = first; i < cli->word_count; i++)
        *(zc_bytes *)buffer_extend(words, sizeof(zc_bytes)) = zc_text(cli->words[i]);
    op->words = (const zc_bytes *)words->bytes;
    op->word_count = words->length / sizeof(zc_bytes);
}
