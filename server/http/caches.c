/* Whole caches: their settings, statistics and hot keys. */
#include "proto/base/text.h"
#include "server/http/body.h"
#include "server/http/handlers.h"
#include "server/http/results.h"

#define DEFAULT_HOT_KEYS "10"

/* The members are named as ZC.CACHE LIST names them. */
#define SETTING_MEMBERS \
    "policy max_memory max_entries default_ttl_ms promote_after gen0_age_ms save ttl_rule params"

static const struct setting {
    const char *member, *word;
    const char *none; /* what null stands for */
    const char *unit; /* of a number */
} settings[] = {
    {"policy", "policy", "lru", ""},
    {"max_memory", "max-memory", "0", ""},
    {"max_entries", "max-entries", "0", ""},
    {"default_ttl_ms", "default-ttl", "0", "ms"},
    {"promote_after", "promote-after", "0", ""},
    {"gen0_age_ms", "gen0-age", "0", "ms"},
    {"save", "save", "all", ""},
    {"ttl_rule", "ttl-rule", "", ""},
};

static void command_on_cache(struct exchange *exchange, struct slice subcommand) {
    exchange_command(exchange, SLICE("zc.cache"));
    exchange_word(exchange, subcommand);
    if (exchange->state.cache.length) exchange_word(exchange, exchange->state.cache);
}

void list_caches(struct exchange *exchange) {
    command_on_cache(exchange, SLICE("list"));
    exchange_call(exchange, respond_with_document);
}

static void send_only_item(struct exchange *exchange) {
    struct columns_reader results = results_of(exchange);
    struct result array;
    if (result_accept(exchange, &results, &array))
        respond(exchange, HTTP_OK, TYPE_JSON,
                (struct slice){array.bytes.bytes + 1, array.bytes.length - strlen("[]")});
}

void describe_cache(struct exchange *exchange) {
    command_on_cache(exchange, SLICE("list"));
    exchange_call(exchange, send_only_item);
}

/* The value's word is what `scratch` holds, and then the item. */
static bool add_setting(struct exchange *exchange, const struct setting *setting,
                        const struct item *item) {
    if (item->kind == JSON_OBJECT || item->kind == JSON_ARRAY) {
        refuse_request(exchange, "%s cannot be an object or an array",
                       text_excerpt(item->name).text);
        return false;
    }
    struct buffer *value = &exchange->scratch;
    buffer_append(value, item->kind == JSON_NULL ? slice_of(setting->none) : item->text);
    if (item->kind == JSON_INTEGER) buffer_append(value, slice_of(setting->unit));
    exchange_word(exchange, slice_of(setting->word));
    exchange_word(exchange, buffer_slice(value));
    buffer_clear(value);
    return true;
}

static bool add_params(struct exchange *exchange, const struct item *params) {
    static const struct setting setting = {"params", "param", "", ""};
    if (!item_expect(exchange, params, JSON_OBJECT, "params")) return false;
    ITEMS_EACH (param, params) {
        if (memchr(param->name.bytes, '=', param->name.length)) {
            refuse_request(exchange, "params: a name cannot hold =");
            return false;
        }
        buffer_append(&exchange->scratch, param->name);
        buffer_append(&exchange->scratch, SLICE("="));
        if (!add_setting(exchange, &setting, param)) return false;
    }
    return true;
}

static bool add_settings(struct exchange *exchange, const struct item *body) {
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const struct item *item = item_member(body, settings[i].member);
        if (item && !add_setting(exchange, &settings[i], item)) return false;
    }
    const struct item *params = item_member(body, "params");
    return !params || add_params(exchange, params);
}

static void report_creation(struct exchange *exchange) {
    struct columns_reader results = results_of(exchange);
    struct result created;
    if (result_accept(exchange, &results, &created))
        respond(exchange, created.number ? HTTP_CREATED : HTTP_NO_CONTENT, NULL, SLICE(""));
}

static void submit_creation(struct exchange *exchange, const struct item *body) {
    command_on_cache(exchange, SLICE("create"));
    if (add_settings(exchange, body)) exchange_call(exchange, report_creation);
}

static void submit_change(struct exchange *exchange, const struct item *body) {
    command_on_cache(exchange, SLICE("set"));
    if (body->count == 0)
        refuse_request(exchange, "name a setting to change: " SETTING_MEMBERS);
    else if (add_settings(exchange, body))
        exchange_call(exchange, respond_with_nothing);
}

void create_cache(struct exchange *exchange) {
    body_read(exchange, SETTING_MEMBERS, submit_creation);
}

void change_cache(struct exchange *exchange) {
    body_read(exchange, SETTING_MEMBERS, submit_change);
}

void clear_cache(struct exchange *exchange) {
    command_on_cache(exchange, SLICE("clear"));
    exchange_call(exchange, respond_with_nothing);
}

void drop_cache(struct exchange *exchange) {
    command_on_cache(exchange, SLICE("drop"));
    exchange_call(exchange, respond_with_nothing);
}

static void write_count(struct json_writer *json, struct result count) {
    json_integer(json_key(json, "count"), count.number);
}

static void send_hot_keys(struct exchange *exchange) {
    respond_with_keyed_list(exchange, write_count);
}

void list_hot_keys(struct exchange *exchange) {
    const char *count = exchange_option(exchange);
    exchange_command(exchange, SLICE("zc.hotkeys"));
    exchange_word(exchange, slice_of(count ? count : DEFAULT_HOT_KEYS));
    exchange_call(exchange, send_hot_keys);
}

void reset_hot_keys(struct exchange *exchange) {
    exchange_command(exchange, SLICE("zc.hotkeys"));
    exchange_number(exchange, 0);
    exchange_word(exchange, SLICE("reset"));
    exchange_call(exchange, respond_with_nothing);
}
