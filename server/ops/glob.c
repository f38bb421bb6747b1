#include "server/ops/glob.h"

#include "proto/base/common.h"

struct pattern_reader {
    const unsigned char *at, *end;
};

static bool take_if(struct pattern_reader *pattern, char wanted) {
    bool found = pattern->at < pattern->end && *pattern->at == (unsigned char)wanted;
    pattern->at += found;
    return found;
}

/* A backslash that ends the pattern stands for itself. */
static bool take_escape(struct pattern_reader *pattern) {
    return pattern->end - pattern->at >= 2 && take_if(pattern, '\\');
}

/* A class that is never closed runs to the pattern's end. */
static bool take_class(struct pattern_reader *pattern, unsigned char byte) {
    bool negated = take_if(pattern, '^'), found = false;
    while (pattern->at < pattern->end && !take_if(pattern, ']')) {
        bool escaped = take_escape(pattern);
        unsigned char first = *pattern->at++, last = first;
        if (!escaped && pattern->end - pattern->at >= 2 && take_if(pattern, '-'))
            last = *pattern->at++;
        found |= byte >= MIN(first, last) && byte <= MAX(first, last);
    }
    return found != negated;
}

/* Takes one element, not a star, and says whether it matches the byte. */
static bool take_element(struct pattern_reader *pattern, unsigned char byte) {
    if (pattern->at == pattern->end) return false;
    if (take_if(pattern, '?')) return true;
    if (take_if(pattern, '[')) return take_class(pattern, byte);
    take_escape(pattern);
    return *pattern->at++ == byte;
}

/* On a mismatch only the latest star takes one more byte: it can take whatever an earlier one
 * could have, so there is no search among the stars. */
struct glob_result glob_match(struct slice pattern, struct slice text) {
    if (pattern.length > MAX_GLOB_STEPS) return (struct glob_result){GLOB_TOO_COSTLY, 0};
    const unsigned char *start = (const unsigned char *)pattern.bytes, *after_star = NULL;
    struct pattern_reader reader = {start, start + pattern.length};
    size_t position = 0, star_end = 0, steps = 0;

    while (steps++ < MAX_GLOB_STEPS) {
        if (take_if(&reader, '*')) {
            if (reader.at == reader.end) return (struct glob_result){GLOB_MATCHES, steps};
            after_star = reader.at;
            star_end = position;
            continue;
        }
        if (position == text.length)
            return (struct glob_result){reader.at == reader.end ? GLOB_MATCHES : GLOB_DIFFERS,
                                        steps};

        const unsigned char *element = reader.at;
        bool matches = take_element(&reader, (unsigned char)text.bytes[position++]);
        steps += (size_t)(reader.at - element);
        if (matches) continue;
        if (!after_star) return (struct glob_result){GLOB_DIFFERS, steps};
        reader.at = after_star;
        position = ++star_end;
    }
    return (struct glob_result){GLOB_TOO_COSTLY, steps};
}
