/* The written form of paths. */
#include "server/query/path.h"

#include <ctype.h>
#include <stdlib.h>

#include "proto/base/buffer.h"

static size_t plain_name_length(struct slice text) {
    if (text.length == 0 || isdigit((unsigned char)text.bytes[0])) return 0;
    size_t length = 0;
    for (; length < text.length; length++) {
        unsigned char byte = (unsigned char)text.bytes[length];
        if (!isalnum(byte) && byte != '_' && byte < 0x80) break;
    }
    return length;
}

static void write_name(struct buffer *text, struct slice name) {
    if (name.length && plain_name_length(name) == name.length) {
        buffer_append(text, name);
        return;
    }
    buffer_append(text, SLICE("\""));
    for (size_t i = 0; i < name.length; i++)
        buffer_append(text,
                      name.bytes[i] == '"' ? SLICE("\"\"") : (struct slice){name.bytes + i, 1});
    buffer_append(text, SLICE("\""));
}

/* False if the steps are beyond the limits. */
static bool write_steps(struct buffer *text, const struct json_step *steps, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (!steps[i].name.bytes) {
            if (steps[i].index > PATH_MAX_ITEM) return false;
            buffer_printf(text, "[%zu]", steps[i].index);
            continue;
        }
        if (steps[i].name.length > PATH_MAX_BYTES) return false;
        if (i > 0) buffer_append(text, SLICE("."));
        write_name(text, steps[i].name);
    }
    return text->bytes && text->length <= PATH_MAX_BYTES &&
           !memchr(text->bytes, '\0', text->length);
}

static void copy_steps(struct path *path, const struct json_step *steps, size_t count) {
    char *names = path->names;
    for (size_t i = 0; i < count; i++) {
        path->steps[i] = steps[i];
        if (!steps[i].name.bytes) continue;
        path->steps[i].name.bytes = memcpy(names, steps[i].name.bytes, steps[i].name.length);
        names += steps[i].name.length;
    }
    path->json = (struct json_path){path->steps, count};
}

struct path *path_of_steps(const struct json_step *steps, size_t count) {
    struct buffer text = {0};
    struct path *path = NULL;
    if (count <= PATH_MAX_STEPS && write_steps(&text, steps, count)) {
        path = must_allocate_zeroed(1, sizeof *path);
        memcpy(path->text, text.bytes, text.length);
        copy_steps(path, steps, count);
    }
    buffer_free(&text);
    return path;
}

static bool take(struct slice *rest, char wanted) {
    if (rest->length == 0 || rest->bytes[0] != wanted) return false;
    *rest = slice_after(*rest, 1);
    return true;
}

static bool take_item(struct slice *rest, struct json_step *step) {
    size_t digits = 0;
    while (digits < rest->length && isdigit((unsigned char)rest->bytes[digits]) &&
           step->index <= PATH_MAX_ITEM)
        step->index = 10 * step->index + (size_t)(rest->bytes[digits++] - '0');
    *rest = slice_after(*rest, digits);
    return digits > 0 && take(rest, ']');
}

/* A quoted name is decoded into `room`. */
static bool take_name(struct slice *rest, char *room, struct slice *name) {
    if (!take(rest, '"')) {
        *name = (struct slice){rest->bytes, plain_name_length(*rest)};
        *rest = slice_after(*rest, name->length);
        return name->length > 0;
    }
    *name = (struct slice){room, 0};
    while (rest->length > 0) {
        char byte = rest->bytes[0];
        *rest = slice_after(*rest, 1);
        if (byte == '"' && !take(rest, '"')) return true;
        room[name->length++] = byte;
    }
    return false;
}

struct path *path_parse(struct slice text) {
    if (text.length > PATH_MAX_BYTES) return NULL;
    char decoded[PATH_MAX_BYTES];
    struct json_step steps[PATH_MAX_STEPS] = {0};
    size_t count = 0;
    for (struct slice rest = text; rest.length > 0; count++) {
        if (count == PATH_MAX_STEPS) return NULL;
        char *room = decoded + (text.length - rest.length);
        bool is_step = take(&rest, '[') ? take_item(&rest, &steps[count])
                                        : (count == 0 || take(&rest, '.')) &&
                                              take_name(&rest, room, &steps[count].name);
        if (!is_step) return NULL;
    }
    return path_of_steps(steps, count);
}
