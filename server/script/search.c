#include "server/script/search.h"

#include <ctype.h>
#include <lauxlib.h>

#include "server/script/numbers.h"
#include "server/script/pattern.h"

enum { SUBJECT = 1, PATTERN, REPLACEMENT }; /* arguments */
enum { BYTES_PER_WORK = 4, WORK_PER_MATCH = 4 };

/* Goes from one match to the next. */
struct search {
    struct matcher matcher;
    bool is_anchored;
    size_t offset;
    const char *last_end; /* no empty match counts here */
};

static void begin(lua_State *lua, struct search *search) {
    search->matcher.meter = meter_of(lua);
    search->matcher.subject = number_check_text(lua, SUBJECT);
    search->matcher.pattern = number_check_text(lua, PATTERN);
    search->is_anchored = false;
    search->offset = 0;
    search->last_end = NULL;
}

/* The third argument counts from 1, or back from the end. */
static void take_start(lua_State *lua, struct search *search) {
    lua_Integer start = luaL_optinteger(lua, 3, 1);
    if (start < 0) start += (lua_Integer)search->matcher.subject.length + 1;
    search->offset = start > 0 ? (size_t)start - 1 : 0;
}

static void take_anchor(struct search *search) {
    search->is_anchored = slice_starts_with(search->matcher.pattern, SLICE("^"));
    search->matcher.pattern = slice_after(search->matcher.pattern, search->is_anchored);
}

static bool find_next(struct search *search) {
    struct matcher *matcher = &search->matcher;
    for (; search->offset <= matcher->subject.length; search->offset++) {
        if (!search->is_anchored) search->offset = pattern_skip(matcher, search->offset);
        if (pattern_matches_at(matcher, search->offset) &&
            matcher->matched.bytes + matcher->matched.length != search->last_end) {
            search->offset += matcher->matched.length;
            search->last_end = matcher->subject.bytes + search->offset;
            return true;
        }
        if (search->is_anchored) break;
    }
    return false;
}

static bool find_plain(struct search *search) {
    struct matcher *matcher = &search->matcher;
    if (search->offset > matcher->subject.length) return false;
    struct slice rest = slice_after(matcher->subject, search->offset), wanted = matcher->pattern;
    const char *found = memmem(rest.bytes, rest.length, wanted.bytes, wanted.length);
    size_t passed = found ? (size_t)(found - rest.bytes) : rest.length;
    meter_charge(matcher->meter, (passed + wanted.length) / BYTES_PER_WORK);
    matcher->matched = (struct slice){found, wanted.length};
    matcher->capture_count = 0;
    return found;
}

static bool has_magic(const struct matcher *matcher) {
    meter_charge(matcher->meter, matcher->pattern.length / BYTES_PER_WORK);
    for (size_t i = 0; i < matcher->pattern.length; i++)
        if (matcher->pattern.bytes[i] && strchr("$%(*+-.?[^", matcher->pattern.bytes[i]))
            return true;
    return false;
}

/* With no captures, the whole match stands for the first. */
static void push_capture(lua_State *lua, const struct matcher *matcher, int index) {
    struct capture capture = {CAPTURE_TEXT, matcher->matched};
    if (index < matcher->capture_count)
        capture = matcher->captures[index];
    else if (index)
        luaL_error(lua, "invalid capture index %%%d in replacement string", index + 1);
    meter_charge(matcher->meter, WORK_PER_MATCH);
    if (capture.kind == CAPTURE_OPEN) luaL_error(lua, "unfinished capture");
    if (capture.kind == CAPTURE_POSITION)
        lua_pushinteger(lua, capture.text.bytes - matcher->subject.bytes + 1);
    else
        lua_pushlstring(lua, capture.text.bytes, capture.text.length);
}

static int push_captures(lua_State *lua, const struct matcher *matcher, int fewest) {
    int count = MAX(matcher->capture_count, fewest);
    luaL_checkstack(lua, count + 1, "too many captures");
    for (int i = 0; i < count; i++) push_capture(lua, matcher, i);
    return count;
}

static int push_no_match(lua_State *lua) {
    luaL_pushfail(lua);
    return 1;
}

int search_find(lua_State *lua) {
    struct search search;
    const struct matcher *matcher = &search.matcher;
    begin(lua, &search);
    take_start(lua, &search);
    bool is_plain = lua_toboolean(lua, 4) || !has_magic(matcher);
    if (!is_plain) take_anchor(&search);
    if (!(is_plain ? find_plain(&search) : find_next(&search))) return push_no_match(lua);
    lua_Integer before = matcher->matched.bytes - matcher->subject.bytes;
    lua_pushinteger(lua, before + 1);
    lua_pushinteger(lua, before + (lua_Integer)matcher->matched.length);
    return 2 + push_captures(lua, matcher, 0);
}

int search_match(lua_State *lua) {
    struct search search;
    begin(lua, &search);
    take_start(lua, &search);
    take_anchor(&search);
    return find_next(&search) ? push_captures(lua, &search.matcher, 1) : push_no_match(lua);
}

/* Its upvalues are the two strings, to keep them alive, and the search. */
static int next_match(lua_State *lua) {
    struct search *search = lua_touserdata(lua, lua_upvalueindex(3));
    return find_next(search) ? push_captures(lua, &search->matcher, 1) : 0;
}

int search_gmatch(lua_State *lua) {
    struct search search;
    begin(lua, &search);
    take_start(lua, &search);
    lua_settop(lua, PATTERN);
    memcpy(lua_newuserdatauv(lua, sizeof search, 0), &search, sizeof search);
    lua_pushcclosure(lua, next_match, 3);
    return 1;
}

static void add_template(lua_State *lua, const struct matcher *matcher, luaL_Buffer *out) {
    struct slice template = number_check_text(lua, REPLACEMENT);
    meter_charge(matcher->meter, template.length / BYTES_PER_WORK);
    for (size_t i = 0; i < template.length; i++) {
        /* A Lua string ends with a NUL, so there is a byte after the last `%`. */
        if (template.bytes[i] != '%' || template.bytes[++i] == '%') {
            luaL_addchar(out, template.bytes[i]);
        } else if (template.bytes[i] == '0') {
            luaL_addlstring(out, matcher->matched.bytes, matcher->matched.length);
        } else if (isdigit((unsigned char)template.bytes[i])) {
            push_capture(lua, matcher, template.bytes[i] - '1');
            luaL_addvalue(out);
        } else {
            luaL_error(lua, "invalid use of '%%' in replacement string");
        }
    }
}

/* What the replacement, a function or a table, gives for the match. */
static void add_looked_up(lua_State *lua, const struct matcher *matcher, luaL_Buffer *out) {
    meter_charge(matcher->meter, WORK_PER_MATCH + meter_price(matcher->meter));
    if (lua_isfunction(lua, REPLACEMENT)) {
        lua_pushvalue(lua, REPLACEMENT);
        lua_call(lua, push_captures(lua, matcher, 1), 1);
    } else {
        push_capture(lua, matcher, 0);
        lua_gettable(lua, REPLACEMENT);
    }
    if (lua_isstring(lua, -1)) {
        number_to_text(lua, -1);
        luaL_addvalue(out);
    } else if (lua_toboolean(lua, -1)) {
        luaL_error(lua, "invalid replacement value (a %s)", luaL_typename(lua, -1));
    } else {
        lua_pop(lua, 1);
        luaL_addlstring(out, matcher->matched.bytes, matcher->matched.length);
    }
}

int search_gsub(lua_State *lua) {
    struct search search;
    const struct matcher *matcher = &search.matcher;
    begin(lua, &search);
    take_anchor(&search);
    bool is_template = lua_isstring(lua, REPLACEMENT);
    luaL_argexpected(
        lua, is_template || lua_isfunction(lua, REPLACEMENT) || lua_istable(lua, REPLACEMENT),
        REPLACEMENT, "string/function/table");
    lua_Integer most = luaL_optinteger(lua, 4, LUA_MAXINTEGER), count = 0;
    if (search.is_anchored) most = MIN(most, 1);

    luaL_Buffer out;
    luaL_buffinit(lua, &out);
    struct slice rest = matcher->subject;
    for (; count < most && find_next(&search); count++) {
        luaL_addlstring(&out, rest.bytes, (size_t)(matcher->matched.bytes - rest.bytes));
        (is_template ? add_template : add_looked_up)(lua, matcher, &out);
        rest = slice_after(matcher->subject, search.offset);
    }
    luaL_addlstring(&out, rest.bytes, rest.length);
    luaL_pushresult(&out);
    lua_pushinteger(lua, count);
    return 2;
}
