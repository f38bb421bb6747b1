#include "server/script/joiner.h"

#include <ctype.h>
#include <lauxlib.h>

#include "server/script/meter.h"
#include "server/script/numbers.h"

#define CHAIN_START SLICE("(" JOINER_NAME "((")
#define CHAIN_LINK SLICE("),(")
#define CHAIN_END SLICE(")))")

enum {
    WORK_PER_OPERAND = 2,
    MAX_DEPTH = 200, /* as in Lua's parser */
    MAX_GROWTH = 8,  /* a lone `..` becomes a start, a link, an end and a semicolon */
};

int joiner_join(lua_State *lua) {
    int count = lua_gettop(lua);
    meter_charge(meter_of(lua), (uint64_t)count * WORK_PER_OPERAND);
    for (int at = 1; at <= count; at++) {
        int type = lua_type(lua, at);
        if (type == LUA_TNUMBER)
            number_to_text(lua, at);
        else if (type != LUA_TSTRING)
            return luaL_error(lua, "attempt to concatenate a %s value", lua_typename(lua, type));
    }
    lua_concat(lua, count);
    return 1;
}

/* The length of `[==[` or `]==]` at the start, or 0. */
static size_t bracket_length(struct slice text, char bracket) {
    if (!text.length || text.bytes[0] != bracket) return 0;
    size_t at = 1;
    while (at < text.length && text.bytes[at] == '=') at++;
    return at < text.length && text.bytes[at] == bracket ? at + 1 : 0;
}

/* 0 if the text starts with none. */
static size_t long_string_length(struct slice text) {
    size_t opening = bracket_length(text, '[');
    if (!opening) return 0;
    for (size_t at = opening; at < text.length; at++)
        if (bracket_length(slice_after(text, at), ']') == opening) return at + opening;
    return text.length;
}

static size_t quoted_length(struct slice text) {
    size_t at = 1;
    while (at < text.length && text.bytes[at] != text.bytes[0])
        at += text.bytes[at] == '\\' ? 2 : 1;
    return MIN(at + 1, text.length);
}

static size_t comment_length(struct slice text) {
    size_t at = 2, long_length = long_string_length(slice_after(text, at));
    if (long_length) return at + long_length;
    while (at < text.length && text.bytes[at] != '\n' && text.bytes[at] != '\r') at++;
    return at;
}

/* Of white space and comments. */
static size_t blank_length(struct slice text) {
    size_t at = 0;
    while (at < text.length) {
        if (isspace((unsigned char)text.bytes[at]))
            at++;
        else if (slice_starts_with(slice_after(text, at), SLICE("--")))
            at += comment_length(slice_after(text, at));
        else
            break;
    }
    return at;
}

/* Of a name, a keyword or a number, up to the sign of any exponent. */
static size_t word_length(struct slice text) {
    bool is_number = isdigit((unsigned char)text.bytes[0]);
    size_t at = 0;
    while (at < text.length && (isalnum((unsigned char)text.bytes[at]) || text.bytes[at] == '_' ||
                                (is_number && text.bytes[at] == '.' &&
                                 !slice_starts_with(slice_after(text, at), SLICE("..")))))
        at++;
    return at;
}

struct token {
    enum token_kind {
        TOKEN_LOOSE, /* binds less than `..`, so it ends an operand: `==`, `,`, `then` */
        TOKEN_TIGHT, /* is part of an operand: `+`, `.`, `not` */
        TOKEN_DOTS,
        TOKEN_OPEN,
        TOKEN_CLOSE,
        TOKEN_NAME,
        TOKEN_STRING,
        TOKEN_CONSTANT,
    } kind;
    size_t length;
};

static enum token_kind kind_of_word(struct slice word) {
    static const char *const loose[] = {"and", "break", "do",       "else",   "elseif", "end",
                                        "for", "goto",  "function", "if",     "in",     "local",
                                        "or",  "then",  "repeat",   "return", "until",  "while"};
    for (size_t i = 0; i < COUNT_OF(loose); i++)
        if (loose[i][0] == word.bytes[0] && slice_equals(word, slice_of(loose[i])))
            return TOKEN_LOOSE;
    if (slice_equals(word, SLICE("not"))) return TOKEN_TIGHT;
    bool is_constant = isdigit((unsigned char)word.bytes[0]) || slice_equals(word, SLICE("nil")) ||
                       slice_equals(word, SLICE("true")) || slice_equals(word, SLICE("false"));
    return is_constant ? TOKEN_CONSTANT : TOKEN_NAME;
}

static struct token first_token(struct slice text, bool follows_value) {
    char first = text.bytes[0];
    size_t length = word_length(text);
    if (length) return (struct token){kind_of_word((struct slice){text.bytes, length}), length};
    length = first == '"' || first == '\'' ? quoted_length(text) : long_string_length(text);
    if (length) return (struct token){TOKEN_STRING, length};
    if (slice_starts_with(text, SLICE("..."))) return (struct token){TOKEN_CONSTANT, 3};
    if (slice_starts_with(text, SLICE(".."))) return (struct token){TOKEN_DOTS, 2};
    if (slice_starts_with(text, SLICE("::"))) return (struct token){TOKEN_LOOSE, 2};
    if (first == '(' || first == '[' || first == '{') return (struct token){TOKEN_OPEN, 1};
    if (first == ')' || first == ']' || first == '}') return (struct token){TOKEN_CLOSE, 1};
    bool is_tight = first == '~' ? !follows_value : first && strchr("+-*/%^#.:", first);
    return (struct token){is_tight ? TOKEN_TIGHT : TOKEN_LOOSE, 1};
}

/* The source as a whole, or what is inside a pair of brackets. */
struct level {
    char *operand; /* where the latest begins in the output; NULL after a loose token */
    bool is_in_chain;
    enum { AFTER_OPERATOR, AFTER_CONSTANT, AFTER_CALLABLE } place;
};

struct rewriter {
    char *end; /* of the output */
    struct level *level;
    struct level levels[MAX_DEPTH];
};

static void insert(struct rewriter *rewriter, char *at, struct slice text) {
    memmove(at + text.length, at, (size_t)(rewriter->end - at));
    memcpy(at, text.bytes, text.length);
    rewriter->end += text.length;
}

static void append(struct rewriter *rewriter, struct slice text) {
    rewriter->end = mempcpy(rewriter->end, text.bytes, text.length);
}

static void end_operand(struct rewriter *rewriter) {
    if (rewriter->level->is_in_chain) append(rewriter, CHAIN_END);
    *rewriter->level = (struct level){0};
}

/* Lua needs nothing between two statements: `x = a .. b y = 1`, or `x = a .. 'b' (f)()`. No
 * operand can begin there, so the old start is kept, and `f a .. b` stays a syntax error. */
static void end_operand_before(struct rewriter *rewriter, enum token_kind kind, char first) {
    struct level level = *rewriter->level;
    bool is_bracketed_statement = first == '(' && level.place == AFTER_CONSTANT;
    if (kind == TOKEN_LOOSE || kind == TOKEN_CLOSE) {
        end_operand(rewriter);
    } else if (is_bracketed_statement || (kind == TOKEN_NAME && level.place != AFTER_OPERATOR)) {
        end_operand(rewriter);
        if (is_bracketed_statement && level.is_in_chain) append(rewriter, SLICE(";"));
        rewriter->level->operand = level.operand;
    }
}

static void add_token(struct rewriter *rewriter, enum token_kind kind, struct slice text) {
    struct level *level = rewriter->level;
    if (!level->operand && kind != TOKEN_LOOSE) level->operand = rewriter->end;
    if (kind == TOKEN_DOTS && !level->is_in_chain) insert(rewriter, level->operand, CHAIN_START);
    level->is_in_chain |= kind == TOKEN_DOTS;
    append(rewriter, kind == TOKEN_DOTS ? CHAIN_LINK : text);

    if (kind == TOKEN_STRING || text.bytes[0] == '{') /* these may be a call's argument */
        level->place = level->place == AFTER_CALLABLE ? AFTER_CALLABLE : AFTER_CONSTANT;
    else if (kind == TOKEN_NAME || kind == TOKEN_OPEN)
        level->place = AFTER_CALLABLE;
    else
        level->place = kind == TOKEN_CONSTANT ? AFTER_CONSTANT : AFTER_OPERATOR;

    if (kind == TOKEN_OPEN) *++rewriter->level = (struct level){0};
    if (kind == TOKEN_CLOSE && level > rewriter->levels) rewriter->level--;
}

struct slice joiner_rewrite(lua_State *lua, struct slice source) {
    if (!memmem(source.bytes, source.length, "..", 2)) return source;
    char *output = lua_newuserdatauv(lua, source.length * MAX_GROWTH, 0);
    struct rewriter rewriter = {.end = output, .level = rewriter.levels};
    for (size_t blank; (blank = blank_length(source)) < source.length;) {
        if (rewriter.level == &rewriter.levels[MAX_DEPTH - 1])
            luaL_error(lua, "brackets are nested too deep");
        struct slice rest = slice_after(source, blank);
        struct token token = first_token(rest, rewriter.level->place != AFTER_OPERATOR);
        end_operand_before(&rewriter, token.kind, rest.bytes[0]);
        append(&rewriter, (struct slice){source.bytes, blank});
        add_token(&rewriter, token.kind, (struct slice){rest.bytes, token.length});
        source = slice_after(rest, token.length);
    }
    end_operand(&rewriter);
    append(&rewriter, source);
    return (struct slice){output, (size_t)(rewriter.end - output)};
}
