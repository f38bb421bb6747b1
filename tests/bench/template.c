#include "tests/bench/template.h"

#include <ctype.h>
#include <stdlib.h>

enum { ANY_INTEGER = TEMPLATE_KEYS };

static void add_blank(struct template *template, size_t at, size_t key) {
    if (template->blank_count == TEMPLATE_BLANKS) die("a template has too many blanks");
    template->blanks[template->blank_count++] = (struct blank){at, key};
    if (key != ANY_INTEGER) template->key_count = MAX(template->key_count, key + 1);
}

static void add_string(struct template *template, const char *word,
                       const struct settings *settings) {
    const char *brace = strchrnul(word, '{');
    if (!*brace) {
        buffer_printf(&template->text, "$%zu\r\n%s\r\n", strlen(word), word);
        return;
    }
    bool is_key = slice_starts_with(slice_of(brace), SLICE("{key"));
    const char *number = brace + strcspn(brace, "0123456789");
    if ((!is_key && !slice_starts_with(slice_of(brace), SLICE("{value"))) || !*number ||
        strcmp(number + 1, "}") != 0)
        die("\"%s\" must end in {keyN} or {valueN}", word);

    char *text = is_key ? key_new() : value_new(settings);
    int prefix_length = (int)(brace - word);
    buffer_printf(&template->text, "$%zu\r\n%.*s", (size_t)prefix_length + strlen(text),
                  prefix_length, word);
    add_blank(template, template->text.length + (is_key ? strlen(KEY_PREFIX) : 0),
              (size_t)(*number - '0'));
    buffer_printf(&template->text, "%s\r\n", text);
    free(text);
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
        if (strcmp(word, ":") == 0) add_blank(&template, template.text.length + 1, ANY_INTEGER);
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
            write_digits(template->text.bytes + blank->at, keys[blank->key]);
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
