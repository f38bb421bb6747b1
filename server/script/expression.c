#include "server/script/expression.h"

#include <lauxlib.h>

#include "server/script/meter.h"

#define CHUNK_NAME "expression"
enum { SLOW_OPERATOR_PRICE = 12 };

/* Lua tells only the line of an error. Given a byte at a time, it also shows how far it read. */
struct source {
    struct slice before, text, after;
    size_t text_read;
};

static const char *read_source(lua_State *lua, void *context, size_t *length) {
    (void)lua;
    struct source *source = context;
    if (!source->before.length && source->text_read < source->text.length) {
        *length = 1;
        return source->text.bytes + source->text_read++;
    }
    struct slice *part = source->before.length ? &source->before : &source->after;
    *length = part->length;
    part->length = 0;
    return part->bytes;
}

const char *expression_error_cause(const char *message) {
    struct slice place = SLICE(CHUNK_NAME ":");
    if (!slice_starts_with(slice_of(message), place)) return message;
    message += place.length;
    return message + strspn(message, "0123456789: ");
}

/* Where the token that the message quotes begins. Lua has read at most one byte beyond it, unless
 * it looked a token ahead. */
static size_t fault_offset(const struct source *source, const char *message) {
    const char *near = strstr(message, " near '");
    if (!near) return source->text_read;
    struct slice token = slice_after(slice_of(near), strlen(" near '"));
    token.length -= token.length > 0;
    size_t read = source->text_read;
    bool has_read_beyond = source->after.length > 0;
    for (size_t end = read - (has_read_beyond && read); end >= token.length && end; end--)
        if (slice_equals((struct slice){source->text.bytes + end - token.length, token.length},
                         token))
            return end - token.length;
    return read - (read > 0);
}

/* For the operators of other languages. Lua stumbles at the second byte of `&&` and `||`. */
static const char *advice_at(struct slice text, size_t offset) {
    switch (offset < text.length ? text.bytes[offset] : 0) {
    case '!':
        return "; write '~=' for '!=', and 'not' for '!'";
    case '&':
    case '|':
        return "; write 'and' for '&&', and 'or' for '||'";
    case '?':
        return "; write 'a and b or c' for 'a ? b : c'";
    default:
        return "";
    }
}

static void raise_at(lua_State *lua, struct slice text, size_t offset, const char *cause) {
    int line = 1, column = 1;
    for (size_t i = 0; i < offset; i++) {
        bool continues_character = (text.bytes[i] & 0xc0) == 0x80;
        line += text.bytes[i] == '\n';
        column = text.bytes[i] == '\n' ? 1 : column + !continues_character;
    }
    lua_pushfstring(lua, "line %d, column %d: %s%s", line, column, cause, advice_at(text, offset));
    lua_error(lua);
}

/* `ending` is how Lua's message begins when the expression ends before the text does. */
static void load(lua_State *lua, struct source source, const char *ending) {
    if (lua_load(lua, read_source, &source, "=" CHUNK_NAME, "t") == LUA_OK) return;
    const char *cause = expression_error_cause(lua_tostring(lua, -1));
    size_t offset = fault_offset(&source, cause);
    const char *near = strstr(cause, " near ");
    if (near && slice_starts_with(slice_of(cause), slice_of(ending)))
        cause = lua_pushfstring(lua, "expected one expression and no statements%s", near);
    raise_at(lua, source.text, offset, cause);
}

/* One instruction can take microseconds, and unseen by the meter: `1e308 % 1e-308`, `x .. 1e308`.
 */
static void price_slow_operators(struct meter *meter, struct slice text) {
    if (memchr(text.bytes, '%', text.length) || memmem(text.bytes, text.length, "..", 2))
        meter->standing_price = MAX(meter->standing_price, SLOW_OPERATOR_PRICE);
}

void expression_compile(lua_State *lua, struct slice text, const char *parameters) {
    /* Text that can follow `return` closes nothing that it did not open. If it can also stand in
     * parentheses, it is one expression. */
    load(lua, (struct source){SLICE("return "), text, SLICE(" "), 0}, "<eof> expected");
    /* An assignment to the function's own _ENV would outlast the run. */
    const char *before =
        lua_pushfstring(lua, "return function(%s) local _ENV = _ENV return (", parameters);
    load(lua, (struct source){slice_of(before), text, SLICE("\n) end"), 0}, "')' expected");
    lua_call(lua, 0, 1);
    lua_replace(lua, -3);
    lua_pop(lua, 1);
    price_slow_operators(meter_of(lua), text);
}
