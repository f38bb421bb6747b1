#include "server/script/harmless.h"

#include <ctype.h>

#include "server/script/mentions.h"

static struct slice skip_spaces(struct slice text) {
    while (text.length && isspace((unsigned char)text.bytes[0])) text = slice_after(text, 1);
    return text;
}

/* A comment could hide anything that follows. */
static bool starts_comment(struct slice text) {
    return slice_starts_with(text, SLICE("--"));
}

/* A target of an assignment stands before `=` or a comma. */
static bool may_follow_target(struct slice text) {
    text = skip_spaces(text);
    return starts_comment(text) || slice_starts_with(text, SLICE(",")) ||
           (slice_starts_with(text, SLICE("=")) && !slice_starts_with(text, SLICE("==")));
}

/* Any other use of a library's name could pass the table on. */
static bool reads_member(struct slice text) {
    if (!slice_starts_with(text, SLICE("."))) return false;
    size_t length = mentions_word_length(slice_after(text, 1));
    return length && !may_follow_target(slice_after(text, 1 + length));
}

static int type_of_global(lua_State *lua, struct slice name) {
    lua_pushlstring(lua, name.bytes, name.length);
    int type = lua_rawget(lua, -2);
    lua_pop(lua, 1);
    return type;
}

/* `function math.floor() end` is an assignment too. */
static bool may_define_global(lua_State *lua, struct slice text) {
    text = skip_spaces(text);
    struct slice name = {text.bytes, mentions_word_length(text)};
    return starts_comment(text) || type_of_global(lua, name) != LUA_TNIL;
}

static bool is_harmless_word(lua_State *lua, struct slice word, struct slice rest) {
    if (slice_equals(word, SLICE("_ENV"))) return false;
    if (slice_equals(word, SLICE("function"))) return !may_define_global(lua, rest);
    int type = type_of_global(lua, word);
    return type == LUA_TNIL || (type == LUA_TTABLE ? reads_member(rest) : !may_follow_target(rest));
}

bool is_harmless(lua_State *lua, struct slice source) {
    while (source.length) {
        struct slice word = {source.bytes, mentions_word_length(source)};
        source = slice_after(source, word.length ? word.length : 1);
        if (word.length && !is_harmless_word(lua, word, source)) return false;
    }
    return true;
}
