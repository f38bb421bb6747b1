#include "server/query/like.h"

enum { SPARE_STEPS = 200000 };

/* `text` is not empty. */
static struct slice first_character(struct slice text) {
    size_t length = 1;
    if ((unsigned char)text.bytes[0] >= 0xc0)
        while (length < text.length && (text.bytes[length] & 0xc0) == 0x80) length++;
    return (struct slice){text.bytes, length};
}

static int folded(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static bool starts_with_escape(struct slice pattern, struct slice escape) {
    return escape.length > 0 && slice_starts_with(pattern, escape);
}

struct attempt {
    struct slice pattern, text; /* what is left of each */
};

/* Passes one character of the text, if the pattern's next one stands for it. */
static bool match_character(struct attempt *attempt, struct slice escape) {
    bool is_escaped = starts_with_escape(attempt->pattern, escape);
    struct slice pattern = slice_after(attempt->pattern, is_escaped ? escape.length : 0);
    if (pattern.length == 0 || attempt->text.length == 0) return false;

    struct slice wanted = first_character(pattern), found = first_character(attempt->text);
    attempt->pattern = slice_after(pattern, wanted.length);
    attempt->text = slice_after(attempt->text, found.length);
    if (wanted.length > 1) return slice_equals(wanted, found);
    return (wanted.bytes[0] == '_' && !is_escaped) ||
           folded(wanted.bytes[0]) == folded(found.bytes[0]);
}

/* Only the latest `%` ever needs to take more, so there is one place to go back to. */
struct like_result like_match(struct slice pattern, struct slice escape, struct slice text) {
    struct attempt attempt = {pattern, text}, fallback = {0};
    size_t max_steps = SPARE_STEPS + 2 * text.length;
    for (size_t steps = 1; steps < max_steps; steps++) {
        if (slice_starts_with(attempt.pattern, SLICE("%")) &&
            !starts_with_escape(attempt.pattern, escape)) {
            attempt.pattern = slice_after(attempt.pattern, 1);
            if (attempt.pattern.length == 0) return (struct like_result){LIKE_MATCHES, steps};
            fallback = attempt;
        } else if (attempt.pattern.length == 0 && attempt.text.length == 0) {
            return (struct like_result){LIKE_MATCHES, steps};
        } else if (!match_character(&attempt, escape)) {
            if (fallback.text.length == 0) return (struct like_result){LIKE_DIFFERS, steps};
            fallback.text = slice_after(fallback.text, first_character(fallback.text).length);
            attempt = fallback;
        }
    }
    return (struct like_result){LIKE_TOO_COSTLY, max_steps};
}
