#include "server/script/mentions.h"

#include <ctype.h>
#include <stdlib.h>

#include "proto/base/common.h"
#include "proto/base/memory.h"

/* A longer path is cut short, and so takes in more. */
enum { MAX_STEPS = 8, MAX_INDEX_DIGITS = 9 };

size_t mentions_word_length(struct slice text) {
    size_t length = 0;
    while (length < text.length &&
           (isalnum((unsigned char)text.bytes[length]) || text.bytes[length] == '_'))
        length++;
    return length;
}

/* Moves `*at` past the next mention. After one dot, but not two, the word is a field's name. */
static bool find_next(struct slice text, struct slice variable, size_t *at) {
    while (*at < text.length) {
        size_t start = *at;
        struct slice word = {text.bytes + start, mentions_word_length(slice_after(text, start))};
        *at += MAX(word.length, 1);
        bool is_field = start >= 2 && word.bytes[-1] == '.' && word.bytes[-2] != '.';
        if (!is_field && slice_equals(word, variable)) return true;
    }
    return false;
}

/* Reads `.name` or `[1]`. Returns its length, or 0 if there is neither. */
static size_t read_step(struct slice text, struct json_step *step) {
    if (!text.length) return 0;
    struct slice word = {text.bytes + 1, mentions_word_length(slice_after(text, 1))};
    if (!word.length) return 0;
    if (text.bytes[0] == '.') {
        *step = (struct json_step){.name = word};
        return 1 + word.length;
    }
    if (text.bytes[0] != '[' || word.length > MAX_INDEX_DIGITS ||
        !slice_starts_with(slice_after(text, 1 + word.length), SLICE("]")))
        return 0;
    size_t number = 0;
    for (size_t i = 0; i < word.length; i++) {
        if (!isdigit((unsigned char)word.bytes[i])) return 0;
        number = number * 10 + (size_t)(word.bytes[i] - '0');
    }
    *step = (struct json_step){.index = number - 1};
    return number ? word.length + 2 : 0;
}

/* Returns the length of the steps' text. */
static size_t read_path(struct slice text, struct json_step *steps, size_t *step_count) {
    size_t length = 0;
    for (*step_count = 0; *step_count < MAX_STEPS; ++*step_count) {
        size_t step_length = read_step(slice_after(text, length), &steps[*step_count]);
        if (!step_length) break;
        length += step_length;
    }
    return length;
}

/* The different ones; or, if those are too many, the variable alone. */
static size_t find_spellings(struct slice text, struct slice variable, struct slice *spellings) {
    size_t count = 0;
    for (size_t at = 0; find_next(text, variable, &at);) {
        struct json_step steps[MAX_STEPS];
        size_t step_count, length = read_path(slice_after(text, at), steps, &step_count);
        struct slice spelling = {text.bytes + at - variable.length, variable.length + length};
        size_t known = 0;
        while (known < count && !slice_equals(spellings[known], spelling)) known++;
        if (known == JSON_MAX_PATHS) {
            spellings[0].length = variable.length;
            return 1;
        }
        if (known == count) spellings[count++] = spelling;
    }
    return count;
}

struct mentions mentions_find(struct slice text, struct slice variable) {
    struct slice spellings[JSON_MAX_PATHS];
    size_t count = find_spellings(text, variable, spellings);
    if (!count) return (struct mentions){0};
    struct mentions mentions = {
        .count = count,
        .paths = must_allocate_zeroed(count, sizeof(struct json_path)),
        .spellings = must_allocate_zeroed(count, sizeof(struct slice)),
        .steps = must_allocate_zeroed(count * MAX_STEPS, sizeof(struct json_step)),
    };
    for (size_t i = 0; i < count; i++) {
        struct json_step *steps = &mentions.steps[i * MAX_STEPS];
        mentions.spellings[i] = spellings[i];
        mentions.paths[i].steps = steps;
        read_path(slice_after(spellings[i], variable.length), steps, &mentions.paths[i].step_count);
    }
    return mentions;
}

void mentions_free(struct mentions *mentions) {
    free(mentions->paths);
    free(mentions->spellings);
    free(mentions->steps);
}

bool mentions_any(struct slice text, struct slice variable) {
    return find_next(text, variable, &(size_t){0});
}
