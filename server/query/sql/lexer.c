#include "server/query/sql/lexer.h"

#include "proto/base/common.h"

static char byte_at(struct slice text, size_t at) {
    return at < text.length ? text.bytes[at] : '\0';
}

static bool is_one_of(char byte, const char *set) {
    return byte != '\0' && strchr(set, byte);
}

static bool is_digit(char byte) {
    return byte >= '0' && byte <= '9';
}

static bool is_letter(char byte) {
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') || byte == '_' ||
           (unsigned char)byte >= 0x80;
}

static struct slice after_comment(struct slice text, struct slice closer) {
    text = slice_after(text, 2);
    const char *end = memmem(text.bytes, text.length, closer.bytes, closer.length);
    return slice_after(text, end ? (size_t)(end - text.bytes) + closer.length : text.length);
}

static struct slice skip_blanks(struct slice text) {
    for (;;) {
        if (is_one_of(byte_at(text, 0), " \t\n\r\f"))
            text = slice_after(text, 1);
        else if (slice_starts_with(text, SLICE("--")))
            text = after_comment(text, SLICE("\n"));
        else if (slice_starts_with(text, SLICE("/*")))
            text = after_comment(text, SLICE("*/"));
        else
            return text;
    }
}

static size_t end_of_digits(struct slice text, size_t at) {
    while (is_digit(byte_at(text, at))) at++;
    return at;
}

static size_t end_of_word(struct slice text, size_t at) {
    while (is_letter(byte_at(text, at)) || is_digit(byte_at(text, at))) at++;
    return at;
}

size_t number_length(struct slice text) {
    if (!is_digit(byte_at(text, byte_at(text, 0) == '.'))) return 0;
    size_t at = end_of_digits(text, 0);
    if (byte_at(text, at) == '.') at = end_of_digits(text, at + 1);
    if (!is_one_of(byte_at(text, at), "eE")) return at;
    size_t exponent = at + 1 + is_one_of(byte_at(text, at + 1), "+-");
    return is_digit(byte_at(text, exponent)) ? end_of_digits(text, exponent) : at;
}

/* A quote that is written twice stands for itself. */
static struct token quoted(struct slice text) {
    char quote = text.bytes[0];
    for (size_t at = 1; at < text.length; at++) {
        if (text.bytes[at] != quote) continue;
        if (byte_at(text, ++at) != quote)
            return (struct token){quote == '\'' ? TOKEN_STRING : TOKEN_QUOTED_NAME,
                                  {text.bytes, at}};
    }
    return (struct token){TOKEN_UNCLOSED, text};
}

static struct token symbol(struct slice text) {
    static const char *const pairs[] = {"<=", ">=", "<>", "!=", "==", "||", "->", "<<", ">>"};
    size_t length = 1;
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (slice_starts_with(text, slice_of(pairs[i]))) length = 2;
    return (struct token){TOKEN_SYMBOL, {text.bytes, length}};
}

struct token token_first(struct slice text) {
    text = skip_blanks(text);
    if (text.length == 0) return (struct token){TOKEN_END, text};
    char first = text.bytes[0];
    if (is_one_of(first, "'\"`")) return quoted(text);
    if (is_letter(first)) return (struct token){TOKEN_WORD, {text.bytes, end_of_word(text, 0)}};
    size_t length = number_length(text);
    return length ? (struct token){TOKEN_NUMBER, {text.bytes, length}} : symbol(text);
}

bool token_is(struct token token, const char *spelling) {
    return (token.kind == TOKEN_WORD || token.kind == TOKEN_SYMBOL) &&
           slice_is_word(token.text, spelling);
}

bool token_is_among(struct token token, const char *spellings) {
    for (const char *space = spellings; space[1] != '\0'; space = strchr(space + 1, ' '))
        if (strcspn(space + 1, " ") == token.text.length &&
            strncasecmp(space + 1, token.text.bytes, token.text.length) == 0)
            return true;
    return false;
}

struct slice token_unquote(struct token token, char *room) {
    size_t length = 0;
    for (size_t at = 1; at + 1 < token.text.length; at++) {
        room[length++] = token.text.bytes[at];
        at += token.text.bytes[at] == token.text.bytes[0];
    }
    return (struct slice){room, length};
}
