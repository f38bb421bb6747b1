#include "tests/bench/template.h"

#include <ctype.h>
#include <stdlib.h>

enum { ANY_INTEGER = TEMPLATE_KEYS };

static void add_blank(struct template *template, struct blank blank) {
    if (template->blank_count == TEMPLATE_BLANKS) die("a template has too many blanks");
    template->blanks[template->blank_count++] = blank;
    if (blank.key != ANY_INTEGER) template->key_count = MAX(template->key_count, blank.key + 1);
}

static bool names_key(const char *brace) {
    return slice_starts_with(slice_of(brace), SLICE("{key"));
}

/* Adds what {keyN} or {valueN} stands for, and returns the text after it. */
static const char *add_placeholder(struct template *template, const char *brace,
                                   const struct settings *settings) {
    bool is_key = names_key(brace);
    const char *number = brace + strcspn(brace, "0123456789");
    if ((!is_key && !slice_starts_with(slice_of(brace), SLICE("{value"))) || !*number ||
        number[1] != '}')
        die("\"%s\" must be {keyN} or {valueN}", brace);

    char *text = is_key ? key_new(settings) : value_new(settings);
    size_t at = template->text.length + (is_key ? settings->key_bytes - DIGITS : 0);
    add_blank(template, (struct blank){at, (size_t)(*number - '0'), MIN(strlen(text), DIGITS)});
    buffer_append(&template->text, slice_of(text));
    free(text);
    return number + 2;
}

static void add_text(struct template *template, const char *text, const struct settings *settings) {
    for (const char *brace; (brace = strchr(text, '{'));) {
        buffer_append(&template->text, (struct slice){text, (size_t)(brace - text)});
        text = add_placeholder(template, brace, settings);
    }
    buffer_append(&template->text, slice_of(text));
}

static void add_string(struct template *template, const char *word,
                       const struct settings *settings) {
    const char *brace = strchrnul(word, '{');
    size_t length = (size_t)(brace - word);
    if (*brace && strlen(brace) != strcspn(brace, "}") + 1)
        die("\"%s\" must end in {keyN} or {valueN}", word);
    if (*brace) length += names_key(brace) ? settings->key_bytes : settings->value_bytes;
    buffer_printf(&template->text, "$%zu\r\n", length);
    add_text(template, word, settings);
    buffer_append(&template->text, SLICE("\r\n"));
}

struct template template_of_text(const char *text, const struct settings *settings) {
    struct template template = {0};
    add_text(&template, text, settings);
    return template;
}

static size_t count_words(const char *words) {
    size_t count = 0;
    for (const char *at = words; *at; at++) count += *at != ' ' && (at == words || at[-1] == ' ');
    return count;
}

struct template template_of_request(const char *words, const struct settings *settings) {
    struct template template = {0};
    char *copy = strdup(words), *commands = copy;
    for (char *command; (command = strtok_r(commands, ";", &commands));) {
        buffer_printf(&template.text, "*%zu\r\n", count_words(command));
        for (char *word; (word = strtok_r(command, " ", &command));)
            add_string(&template, word, settings);
    }
    free(copy);
    return template;
}

struct template template_of_reply(const char *words, const struct settings *settings) {
    struct template template = {0};
    char *copy = strdup(words), *rest = copy;
    for (char *word; (word = strtok_r(rest, " ", &rest));) {
        if (strcmp(word, ":") == 0)
            add_blank(&template,
                      (struct blank){.at = template.text.length + 1, .key = ANY_INTEGER});
        if (strchr("+*:", *word))
            buffer_printf(&template.text, "%s\r\n", word);
        else
            add_string(&template, word, settings);
    }
    free(copy);
    return template;
}

struct slice template_fill(struct template *template, const uint64_t *keys) {
    for (size_t i = 0; i < template->blank_count; i++) {
        const struct blank *blank = &template->blanks[i];
        if (blank->key != ANY_INTEGER)
            write_last_digits(template->text.bytes + blank->at, blank->digits, keys[blank->key]);
    }
    return buffer_slice(&template->text);
}

static bool take_exactly(struct slice expected, struct slice *input) {
    if (memcmp(input->bytes, expected.bytes, MIN(input->length, expected.length)) != 0)
        die("wrong reply: %.*s", (int)MIN(input->length, 80), input->bytes);
    if (input->length < expected.length) return false;
    *input = slice_after(*input, expected.length);
    return true;
}

bool template_take_reply(struct template *template, const uint64_t *keys, struct slice *input) {
    struct slice expected = template_fill(template, keys), rest = *input;
    size_t matched = 0;
    for (size_t i = 0; i < template->blank_count; i++) {
        const struct blank *each = &template->blanks[i];
        if (each->key != ANY_INTEGER) continue;
        if (!take_exactly((struct slice){expected.bytes + matched, each->at - matched}, &rest))
            return false;
        matched = each->at;
        while (rest.length && isdigit((unsigned char)*rest.bytes)) rest = slice_after(rest, 1);
    }
    if (!take_exactly(slice_after(expected, matched), &rest)) return false;
    *input = rest;
    return true;
}
