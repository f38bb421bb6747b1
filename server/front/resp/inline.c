#include "server/front/resp/inline.h"

#include <ctype.h>
#include <stdlib.h>

/* Unquoting never lengthens a word, so `out` stays at or behind `at`. */
struct cursor {
    const char *at, *end;
    char *out;
};

static bool is_hex_digit(char byte) {
    return isxdigit((unsigned char)byte);
}

static bool is_space(char byte) {
    return isspace((unsigned char)byte);
}

/* What follows a backslash in double quotes. */
static char take_escape(struct cursor *cursor) {
    char letter = *cursor->at++;
    const char *at = cursor->at;
    if (letter == 'x' && cursor->end - at >= 2 && is_hex_digit(at[0]) && is_hex_digit(at[1])) {
        cursor->at += 2;
        return (char)strtol((char[]){at[0], at[1], '\0'}, NULL, 16);
    }
    static const char letters[] = "nrtba", meanings[] = "\n\r\t\b\a";
    const char *known = memchr(letters, letter, sizeof letters);
    return known ? meanings[known - letters] : letter;
}

static bool take_quoted(struct cursor *cursor, char quote) {
    while (cursor->at < cursor->end) {
        char byte = *cursor->at++;
        if (byte == quote) return true;
        if (byte == '\\' && cursor->at < cursor->end) {
            if (quote == '"')
                byte = take_escape(cursor);
            else if (*cursor->at == quote)
                byte = *cursor->at++;
        }
        *cursor->out++ = byte;
    }
    return false;
}

static bool take_word(struct cursor *cursor) {
    while (cursor->at < cursor->end && !is_space(*cursor->at)) {
        char byte = *cursor->at++;
        if (byte != '"' && byte != '\'')
            *cursor->out++ = byte;
        else if (!take_quoted(cursor, byte))
            return false;
    }
    return true;
}

bool inline_split(char *line, size_t length, struct buffer *words) {
    struct cursor cursor = {.at = line, .end = line + length, .out = line};
    for (;;) {
        while (cursor.at < cursor.end && is_space(*cursor.at)) cursor.at++;
        if (cursor.at == cursor.end) return true;
        const char *start = cursor.out;
        if (!take_word(&cursor)) return false;
        struct slice *word = buffer_extend(words, sizeof *word);
        *word = (struct slice){start, (size_t)(cursor.out - start)};
    }
}
