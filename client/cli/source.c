#include "client/cli/source.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "proto/base/text.h"

#define READ_BYTES (64 * KIB)

/* Large, since the JSON parser starts a string again with each piece of it. */
#define LONG_PIECE_BYTES (8 * MIB)

static void read_more(struct source *source) {
    ssize_t count;
    do count = read(source->descriptor, buffer_reserve(&source->raw, READ_BYTES), READ_BYTES);
    while (count < 0 && errno == EINTR);
    source->ended = count <= 0;
    if (count < 0) {
        source->fault = SOURCE_UNREADABLE;
        source->read_errno = errno;
        return;
    }
    source->raw.length += (size_t)count;
    source->bytes_read += (size_t)count;
}

static void take_byte_order_mark(struct source *source) {
    const struct {
        struct slice mark;
        const char *encoding;
    } marks[] = {
        {SLICE("\xef\xbb\xbf"), "utf-8"},    {SLICE("\xff\xfe\0\0"), "utf-32le"},
        {SLICE("\0\0\xfe\xff"), "utf-32be"}, {SLICE("\xff\xfe"), "utf-16le"},
        {SLICE("\xfe\xff"), "utf-16be"},
    };
    while (source->raw.length < 4 && !source->ended) read_more(source);
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (!slice_starts_with(buffer_slice(&source->raw), marks[i].mark)) continue;
        buffer_consume(&source->raw, marks[i].mark.length);
        source->encoding = marks[i].encoding;
        return;
    }
}

/* Leaves in `raw` only the start of a character, and a NUL after `text`. */
static void decode(struct source *source) {
    size_t left = source->raw.length, room = 4 * left + 16;
    char *in = source->raw.bytes, *start = buffer_reserve(&source->text, room + 1), *out = start;
    bool invalid = iconv(source->decoder, &in, &left, &out, &room) == (size_t)-1 &&
                   (errno != EINVAL || source->ended);
    buffer_consume(&source->raw, source->raw.length - left);

    *out = '\0';
    size_t length = strlen(start); /* no text holds a NUL */
    source->text.length += length;
    if (!invalid && start + length == out) return;
    source->ended = true;
    if (source->fault == SOURCE_SOUND)
        source->fault = start + length < out ? SOURCE_NUL : SOURCE_UNDECODABLE;
}

bool source_open(struct source *source, const char *path, const char *encoding) {
    *source = (struct source){.encoding = encoding, .at_line_start = true};
    source->descriptor = path ? open(path, O_RDONLY | O_CLOEXEC) : STDIN_FILENO;
    struct stat file;
    if (source->descriptor < 0 || fstat(source->descriptor, &file) != 0) {
        snprintf(source->complaint, sizeof source->complaint, "%s", strerror(errno));
        return false;
    }
    if (S_ISREG(file.st_mode)) source->size = (uint64_t)file.st_size;

    take_byte_order_mark(source);
    iconv_t decoder = iconv_open("utf-8", source->encoding);
    if ((intptr_t)decoder == -1) {
        snprintf(source->complaint, sizeof source->complaint,
                 "there is no encoding \"%s\"; iconv --list shows the names",
                 text_excerpt(slice_of(source->encoding)).text);
        return false;
    }
    source->decoder = decoder;
    decode(source);
    return true;
}

void source_close(struct source *source) {
    if (source->decoder) iconv_close(source->decoder);
    if (source->descriptor > STDIN_FILENO) close(source->descriptor);
    buffer_free(&source->raw);
    buffer_free(&source->text);
}

static void complain(struct source *source) {
    if (source->fault == SOURCE_UNREADABLE)
        snprintf(source->complaint, sizeof source->complaint, "%s", strerror(source->read_errno));
    else if (source->fault == SOURCE_NUL)
        snprintf(source->complaint, sizeof source->complaint,
                 "there is a NUL byte, which no text has; if the file is UTF-16, add --encoding "
                 "utf-16le, and if it is a workbook, save it as CSV");
    else
        snprintf(source->complaint, sizeof source->complaint,
                 "this is not %.40s text; name the file's encoding, such as --encoding "
                 "windows-1252 or --encoding utf-16le, or save it as UTF-8 CSV or JSON",
                 text_excerpt(slice_of(source->encoding)).text);
}

/* Reads until the next piece is whole, and returns its length without the line's end. */
static size_t find_line_end(struct source *source) {
    for (size_t length = 0;;) {
        const char *rest = source->text.bytes + source->taken;
        length += strcspn(rest + length, "\r\n");
        bool is_whole = rest[length] == '\n' || (rest[length] == '\r' && rest[length + 1]);
        if (is_whole || source->ended || (!rest[length] && length >= LONG_PIECE_BYTES))
            return length;
        if (source->taken) buffer_consume(&source->text, source->taken);
        source->taken = 0;
        read_more(source);
        decode(source);
    }
}

bool source_next(struct source *source, struct slice *piece) {
    size_t length = find_line_end(source);
    const char *start = source->text.bytes + source->taken, *end = start + length;
    if (*end == '\r') end++;
    if (*end == '\n') end++;
    if (end == start && source->fault == SOURCE_SOUND) return false;

    source->line += source->at_line_start;
    source->at_line_start = end > start + length;
    if (!source->at_line_start && source->fault != SOURCE_SOUND) {
        complain(source);
        return false;
    }
    *piece = (struct slice){start, (size_t)(end - start)};
    source->taken += piece->length;
    return true;
}
