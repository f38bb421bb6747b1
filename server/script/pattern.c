#include "server/script/pattern.h"

#include <ctype.h>
#include <lauxlib.h>

enum { MAX_DEPTH = 200, BYTES_PER_WORK = 4, STRETCH_BYTES = 64 };

/* Where a match has come to, in the subject and in the pattern. */
struct cursor {
    const char *at, *item;
    int depth;
};

static bool match_rest(struct matcher *matcher, struct cursor cursor);

static const char *end_of(struct slice slice) {
    return slice.bytes + slice.length;
}

static void charge_bytes(const struct matcher *matcher, size_t bytes) {
    meter_charge(matcher->meter, 1 + bytes / BYTES_PER_WORK);
}

static void require(const struct matcher *matcher, bool condition, const char *fault) {
    if (!condition) luaL_error(matcher->meter->lua, "%s", fault);
}

/* For what follows a `%`. */
static inline bool is_in_class(int byte, int letter) {
    bool is_in;
    /* clang-format off */
    switch (tolower(letter)) {
    case 'a': is_in = isalpha(byte); break;
    case 'c': is_in = iscntrl(byte); break;
    case 'd': is_in = isdigit(byte); break;
    case 'g': is_in = isgraph(byte); break;
    case 'l': is_in = islower(byte); break;
    case 'p': is_in = ispunct(byte); break;
    case 's': is_in = isspace(byte); break;
    case 'u': is_in = isupper(byte); break;
    case 'w': is_in = isalnum(byte); break;
    case 'x': is_in = isxdigit(byte); break;
    case 'z': is_in = !byte; break;
    default: return byte == letter;
    }
    /* clang-format on */
    return isupper(letter) ? !is_in : is_in;
}

/* `set` includes its brackets. */
static inline bool is_in_set(int byte, struct slice set) {
    const unsigned char *member = (const unsigned char *)set.bytes + 1;
    const unsigned char *end = member + set.length - 2;
    bool is_negated = *member == '^';
    bool is_in = false;
    for (member += is_negated; member < end && !is_in; member++) {
        if (*member == '%') {
            is_in = is_in_class(byte, *++member);
        } else if (member + 2 < end && member[1] == '-') {
            is_in = member[0] <= byte && byte <= member[2];
            member += 2;
        } else {
            is_in = *member == byte;
        }
    }
    return is_in != is_negated;
}

/* An atom matches one byte: it is a literal, a dot, a class or a set. */
static inline struct slice atom_at(const struct matcher *matcher, const char *item) {
    size_t room = (size_t)(end_of(matcher->pattern) - item), length = 1;
    if (*item == '%') {
        require(matcher, room > 1, "malformed pattern (ends with '%')");
        length = 2;
    } else if (*item == '[') {
        length += room > 1 && item[1] == '^';
        size_t first = length; /* here a `]` is a member */
        while (length < room && (item[length] != ']' || length == first))
            length += item[length] == '%' ? 2 : 1;
        charge_bytes(matcher, length);
        require(matcher, length++ < room, "malformed pattern (missing ']')");
    }
    return (struct slice){item, length};
}

static inline bool is_in_atom(int byte, struct slice atom) {
    if (atom.bytes[0] == '[') return is_in_set(byte, atom);
    if (atom.bytes[0] == '%') return is_in_class(byte, (unsigned char)atom.bytes[1]);
    return atom.bytes[0] == '.' || (unsigned char)atom.bytes[0] == byte;
}

static bool atom_matches(const struct matcher *matcher, struct slice atom, const char *at) {
    charge_bytes(matcher, atom.length);
    return at < end_of(matcher->subject) && is_in_atom((unsigned char)*at, atom);
}

/* How many bytes in a row, from `start` on, are in the atom, or else are not. */
static size_t run_length(const struct matcher *matcher, struct slice atom, const char *start,
                         bool are_in) {
    size_t room = (size_t)(end_of(matcher->subject) - start), length = 0;
    size_t stretch = atom.length > STRETCH_BYTES ? 1 : STRETCH_BYTES; /* between two charges */
    for (;;) {
        size_t before = length, most = MIN(room, length + stretch);
        while (length < most && is_in_atom((unsigned char)start[length], atom) == are_in) length++;
        charge_bytes(matcher, (length - before) * (BYTES_PER_WORK + atom.length));
        if (length < before + stretch) return length;
    }
}

/* What follows the atom: `?`, `*`, `+`, `-`, or else 0. */
static int repeat_of(const struct matcher *matcher, struct slice atom) {
    int next = end_of(atom) < end_of(matcher->pattern) ? *end_of(atom) : 0;
    return next == '?' || next == '*' || next == '+' || next == '-' ? next : 0;
}

/* Each step below either moves the cursor on, or settles the whole match. */
enum step { STEP_ON, STEP_FAILED, STEP_MATCHED };

static enum step settle(bool matched) {
    return matched ? STEP_MATCHED : STEP_FAILED;
}

static enum step step_longest(struct matcher *matcher, struct cursor *cursor, struct slice atom,
                              size_t fewest) {
    size_t count = run_length(matcher, atom, cursor->at, true);
    if (count < fewest) return STEP_FAILED;
    if (cursor->item == end_of(matcher->pattern)) fewest = count; /* nothing can fail after it */
    for (; count > fewest; count--)
        if (match_rest(matcher, (struct cursor){cursor->at + count, cursor->item, cursor->depth}))
            return STEP_MATCHED;
    cursor->at += count;
    return STEP_ON;
}

static bool match_shortest(struct matcher *matcher, struct cursor cursor, struct slice atom) {
    for (; !match_rest(matcher, cursor); cursor.at++)
        if (!atom_matches(matcher, atom, cursor.at)) return false;
    return true;
}

static enum step step_atom(struct matcher *matcher, struct cursor *cursor) {
    struct slice atom = atom_at(matcher, cursor->item);
    int repeat = repeat_of(matcher, atom);
    cursor->item = end_of(atom) + (repeat != 0);
    if (repeat == '*' || repeat == '+') return step_longest(matcher, cursor, atom, repeat == '+');
    bool matches = atom_matches(matcher, atom, cursor->at);
    if (!repeat) {
        cursor->at += matches;
        return matches ? STEP_ON : STEP_FAILED;
    }
    if (!matches) return STEP_ON;
    if (repeat == '-') return settle(match_shortest(matcher, *cursor, atom));
    struct cursor taken = {cursor->at + 1, cursor->item, cursor->depth};
    return match_rest(matcher, taken) ? STEP_MATCHED : STEP_ON;
}

static enum step step_open(struct matcher *matcher, struct cursor cursor) {
    require(matcher, matcher->capture_count < PATTERN_MAX_CAPTURES, "too many captures");
    bool is_position = ++cursor.item < end_of(matcher->pattern) && *cursor.item == ')';
    cursor.item += is_position;
    matcher->captures[matcher->capture_count++] =
        (struct capture){is_position ? CAPTURE_POSITION : CAPTURE_OPEN, {cursor.at, 0}};
    if (match_rest(matcher, cursor)) return STEP_MATCHED;
    matcher->capture_count--;
    return STEP_FAILED;
}

static enum step step_close(struct matcher *matcher, struct cursor cursor) {
    int count = matcher->capture_count;
    while (count && matcher->captures[count - 1].kind != CAPTURE_OPEN) count--;
    require(matcher, count, "invalid pattern capture");
    struct capture *capture = &matcher->captures[count - 1];
    capture->kind = CAPTURE_TEXT;
    capture->text.length = (size_t)(cursor.at - capture->text.bytes);
    cursor.item++;
    if (match_rest(matcher, cursor)) return STEP_MATCHED;
    capture->kind = CAPTURE_OPEN;
    return STEP_FAILED;
}

/* %bxy */
static enum step step_balanced(const struct matcher *matcher, struct cursor *cursor) {
    require(matcher, end_of(matcher->pattern) - cursor->item >= 4,
            "malformed pattern (missing arguments to '%b')");
    const char opening = cursor->item[2], closing = cursor->item[3];
    const char *start = cursor->at, *end = end_of(matcher->subject);
    if (start == end || *start != opening) return STEP_FAILED;
    ptrdiff_t open = 1;
    for (cursor->at++; open && cursor->at < end; cursor->at++)
        open += *cursor->at == closing ? -1 : *cursor->at == opening;
    charge_bytes(matcher, (size_t)(cursor->at - start));
    cursor->item += 4;
    return open ? STEP_FAILED : STEP_ON;
}

/* %f[set] */
static enum step step_frontier(const struct matcher *matcher, struct cursor *cursor) {
    const char *item = cursor->item + 2;
    require(matcher, item < end_of(matcher->pattern) && *item == '[',
            "missing '[' after '%f' in pattern");
    struct slice set = atom_at(matcher, item);
    int before = cursor->at > matcher->subject.bytes ? (unsigned char)cursor->at[-1] : 0;
    int after = cursor->at < end_of(matcher->subject) ? (unsigned char)*cursor->at : 0;
    cursor->item = end_of(set);
    return !is_in_set(before, set) && is_in_set(after, set) ? STEP_ON : STEP_FAILED;
}

/* %1 */
static enum step step_repeated_capture(const struct matcher *matcher, struct cursor *cursor) {
    int index = cursor->item[1] - '1';
    require(matcher,
            index >= 0 && index < matcher->capture_count &&
                matcher->captures[index].kind != CAPTURE_OPEN,
            "invalid capture index in pattern");
    struct capture capture = matcher->captures[index];
    struct slice rest = {cursor->at, (size_t)(end_of(matcher->subject) - cursor->at)};
    charge_bytes(matcher, capture.text.length);
    if (capture.kind != CAPTURE_TEXT || !slice_starts_with(rest, capture.text)) return STEP_FAILED;
    cursor->at += capture.text.length;
    cursor->item += 2;
    return STEP_ON;
}

static enum step take_step(struct matcher *matcher, struct cursor *cursor) {
    struct slice rest = {cursor->item, (size_t)(end_of(matcher->pattern) - cursor->item)};
    if (!rest.length || slice_equals(rest, SLICE("$"))) {
        matcher->matched.length = (size_t)(cursor->at - matcher->matched.bytes);
        return settle(!rest.length || cursor->at == end_of(matcher->subject));
    }
    if (rest.bytes[0] == '(') return step_open(matcher, *cursor);
    if (rest.bytes[0] == ')') return step_close(matcher, *cursor);
    int escaped = rest.bytes[0] == '%' && rest.length > 1 ? (unsigned char)rest.bytes[1] : 0;
    if (escaped == 'b') return step_balanced(matcher, cursor);
    if (escaped == 'f') return step_frontier(matcher, cursor);
    return isdigit(escaped) ? step_repeated_capture(matcher, cursor) : step_atom(matcher, cursor);
}

static bool match_rest(struct matcher *matcher, struct cursor cursor) {
    require(matcher, ++cursor.depth <= MAX_DEPTH, "pattern too complex");
    meter_charge(matcher->meter, 1);
    enum step step = STEP_ON;
    while (step == STEP_ON) step = take_step(matcher, &cursor);
    return step == STEP_MATCHED;
}

bool pattern_matches_at(struct matcher *matcher, size_t offset) {
    matcher->capture_count = 0;
    matcher->matched.bytes = matcher->subject.bytes + offset;
    return match_rest(matcher, (struct cursor){matcher->matched.bytes, matcher->pattern.bytes, 0});
}

size_t pattern_skip(const struct matcher *matcher, size_t offset) {
    struct slice rest =
        slice_after(matcher->pattern, slice_starts_with(matcher->pattern, SLICE("(")));
    if (!rest.length || rest.bytes[0] == '(' || rest.bytes[0] == ')' || rest.bytes[0] == '$')
        return offset;
    struct slice atom = atom_at(matcher, rest.bytes);
    int escaped = atom.bytes[0] == '%' ? (unsigned char)atom.bytes[1] : 0;
    int repeat = repeat_of(matcher, atom);
    if (escaped == 'b' || escaped == 'f' || isdigit(escaped) || (repeat && repeat != '+'))
        return offset;
    return offset + run_length(matcher, atom, matcher->subject.bytes + offset, false);
}
