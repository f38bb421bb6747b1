/* One entry, with the body as its value. A hash is read as JSON, and has no ETag.
 *
 * An ETag is a hash of the value, so every node gives the same one. A write that depends on a tag
 * reads the value, and then asks the leader to write only if the value is still that. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "proto/base/decimal.h"
#include "proto/base/text.h"
#include "proto/base/units.h"
#include "proto/json/binary.h"
#include "server/http/handlers.h"
#include "server/http/results.h"

/* Each attempt that fails has lost to another client's write. */
enum { MAX_ATTEMPTS = 16 };

enum { MAX_JSON_HASH_WORDS = 2 * 50000 };

/* No list of tags holds it, so only * matches. */
#define TAG_OF_A_HASH "\n"

static const char *tag_of(struct exchange *exchange, struct slice value) {
    XXH128_hash_t hash = XXH3_128bits(value.bytes, value.length);
    snprintf(exchange->state.etag, sizeof exchange->state.etag, "\"%016" PRIx64 "%016" PRIx64 "\"",
             hash.high64, hash.low64);
    return exchange->state.etag;
}

static bool is_star(const char *condition) {
    return condition && strcmp(condition, "*") == 0;
}

/* `tag` is NULL for no entry. Ours have their quotes, and cannot be part of another tag. */
static bool lists_tag(const char *list, const char *tag, bool weak_counts) {
    if (!tag || is_star(list)) return tag;
    for (const char *at = list; (at = strstr(at, tag)); at++)
        if (weak_counts || at == list || at[-1] != '/') return true;
    return false;
}

static bool meets_if_match(const struct exchange *exchange, const char *tag) {
    const char *list = exchange_header(exchange, HEADER_IF_MATCH);
    return !list || lists_tag(list, tag, false);
}

static bool meets_if_none_match(const struct exchange *exchange, const char *tag) {
    const char *list = exchange_header(exchange, HEADER_IF_NONE_MATCH);
    return !list || !lists_tag(list, tag, true);
}

/* A tag that has lost its quotes to a shell would never match, and so never stop a write. */
static bool accept_conditions(struct exchange *exchange) {
    for (enum header header = HEADER_IF_MATCH; header <= HEADER_IF_NONE_MATCH; header++) {
        const char *list = exchange_header(exchange, header);
        if (!list || is_star(list) || strchr(list, '"')) continue;
        refuse_request(exchange,
                       "a condition is * or a list of ETags, each with its double quotes");
        return false;
    }
    return true;
}

static void fail_condition(struct exchange *exchange) {
    respond_error(exchange, HTTP_PRECONDITION_FAILED, "precondition_failed",
                  "the entry does not meet If-Match or If-None-Match, and nothing was changed");
}

static void report_absence(struct exchange *exchange) {
    respond_error(exchange, HTTP_NOT_FOUND, "no_such_key", "no entry has the key \"%s\"",
                  text_excerpt(exchange->state.name).text);
}

static void command_on_key(struct exchange *exchange, struct slice command) {
    exchange_command(exchange, command);
    exchange_word(exchange, exchange->state.name);
}

static bool may_try_again(struct exchange *exchange) {
    if (++exchange->state.attempts <= MAX_ATTEMPTS) return true;
    respond_error(exchange, HTTP_CONFLICT, "contended",
                  "other clients keep changing the entry, and nothing was changed; try again");
    return false;
}

/* False if it has refused instead. */
static bool send_content(struct exchange *exchange, const char *tag, const char *type,
                         struct slice content) {
    if (!meets_if_match(exchange, tag)) {
        fail_condition(exchange);
        return false;
    }

    /* A 304 gives the content's length, but not the content. */
    respond(exchange, meets_if_none_match(exchange, tag) ? HTTP_OK : HTTP_NOT_MODIFIED, type,
            content);
    if (exchange->state.ttl_ms < 0) return true;
    *decimal_write(exchange->state.header_text, exchange->state.ttl_ms) = '\0';
    respond_header(exchange, "Zcache-TTL-Ms", exchange->state.header_text);
    return true;
}

static void send_fields(struct exchange *exchange, struct columns_reader *results, size_t count) {
    if (count > MAX_JSON_HASH_WORDS || results->bytes.length > MAX_JSON_RESULTS_BYTES) {
        refuse_request(exchange, "the hash has over 50,000 fields or 8 MiB; use HSCAN in a batch");
        return;
    }
    struct slice *words = must_allocate_zeroed(count, sizeof *words);
    for (size_t i = 0; i < count; i++) words[i] = result_take(results).bytes;
    binary_write_hash(exchange_json(exchange), words, count);
    free(words);
    send_content(exchange, TAG_OF_A_HASH, TYPE_JSON, buffer_slice(&exchange->output));
}

static bool is_of_other_type(struct columns_reader results) {
    struct result next = result_take(&results);
    return next.kind == WIRE__KIND__ERROR && slice_starts_with(next.bytes, SLICE("WRONGTYPE"));
}

/* The results of PTTL and HGETALL, which may come one at a time. */
static void send_hash(struct exchange *exchange) {
    struct columns_reader results = results_of(exchange);
    struct result result;
    if (exchange->state.unanswered + exchange->call.answered == 2) {
        if (!result_accept(exchange, &results, &result)) return;
        exchange->state.ttl_ms = result.number;
    }
    if (exchange->state.unanswered) return;
    if (is_of_other_type(results)) {
        if (may_try_again(exchange)) get_entry(exchange);
        return;
    }
    if (!result_accept(exchange, &results, &result)) return;
    if (result.number)
        send_fields(exchange, &results, result_part_count(result));
    else
        report_absence(exchange);
}

static void send_value(struct exchange *exchange) {
    struct columns_reader results = results_of(exchange);
    if (UNLIKELY(is_of_other_type(results))) {
        command_on_key(exchange, SLICE("pttl"));
        command_on_key(exchange, SLICE("hgetall"));
        exchange_call(exchange, send_hash);
        return;
    }
    struct result found;
    if (!result_accept(exchange, &results, &found)) return;
    if (found.kind == WIRE__KIND__NIL) {
        report_absence(exchange);
        return;
    }
    struct slice value = result_take(&results).bytes;
    exchange->state.ttl_ms = result_take(&results).number;
    const char *tag = tag_of(exchange, value);
    if (send_content(exchange, tag, "application/octet-stream", value))
        respond_header(exchange, "ETag", tag);
}

void get_entry(struct exchange *exchange) {
    if (!accept_conditions(exchange)) return;
    command_on_key(exchange, SLICE("zc.lookup"));
    exchange_call(exchange, send_value);
}

static bool is_conditional(const struct exchange *exchange) {
    return exchange_header(exchange, HEADER_IF_MATCH) ||
           exchange_header(exchange, HEADER_IF_NONE_MATCH);
}

static bool has_only_star(const struct exchange *exchange, enum header header) {
    enum header other = header == HEADER_IF_MATCH ? HEADER_IF_NONE_MATCH : HEADER_IF_MATCH;
    return is_star(exchange_header(exchange, header)) && !exchange_header(exchange, other);
}

static void read_before_writing(struct exchange *exchange, http_handler *then) {
    exchange->state.has_written = false;
    if (!may_try_again(exchange)) return;
    command_on_key(exchange, SLICE("get"));
    exchange_call(exchange, then);
}

/* False if it has responded, as the entry that was read does not meet the conditions. */
static bool take_old_value(struct exchange *exchange, struct result *old) {
    struct columns_reader results = results_of(exchange);
    if (!result_accept(exchange, &results, old)) return false;
    const char *tag = old->kind == WIRE__KIND__NIL ? NULL : tag_of(exchange, old->bytes);
    if (meets_if_match(exchange, tag) && meets_if_none_match(exchange, tag)) return true;
    fail_condition(exchange);
    return false;
}

/* 0 if the request names none. False if it has responded. */
static bool parse_ttl(struct exchange *exchange, uint64_t *ttl_ms) {
    const char *text = exchange_option(exchange);
    *ttl_ms = 0;
    if (!text) return true;
    const char *complaint = units_parse_time(text, ttl_ms);
    if (!complaint && *ttl_ms == 0) complaint = "is no time; leave it out for the cache's default";
    if (complaint)
        refuse_request(exchange, "ttl: \"%s\" %s", text_excerpt(slice_of(text)).text, complaint);
    return !complaint;
}

static bool begin_set(struct exchange *exchange) {
    uint64_t ttl_ms;
    if (!parse_ttl(exchange, &ttl_ms)) return false;
    command_on_key(exchange, SLICE("set"));
    exchange_word(exchange, buffer_slice(&exchange->body));
    if (ttl_ms) {
        exchange_word(exchange, SLICE("px"));
        exchange_number(exchange, ttl_ms);
    }
    return true;
}

static http_handler put_if_unchanged;

static void finish_put(struct exchange *exchange, enum http_status status) {
    struct columns_reader results = results_of(exchange);
    struct result stored;
    if (!result_accept(exchange, &results, &stored)) return;
    if (stored.kind != WIRE__KIND__NIL) {
        respond(exchange, status, NULL, SLICE(""));
        respond_header(exchange, "ETag", tag_of(exchange, buffer_slice(&exchange->body)));
    } else if (exchange->state.attempts) {
        read_before_writing(exchange, put_if_unchanged);
    } else {
        fail_condition(exchange);
    }
}

static void report_stored(struct exchange *exchange) {
    finish_put(exchange, HTTP_NO_CONTENT);
}

static void report_created(struct exchange *exchange) {
    finish_put(exchange, HTTP_CREATED);
}

static void put_if_absent(struct exchange *exchange) {
    exchange_word(exchange, SLICE("nx"));
    exchange_call(exchange, report_created);
}

static void put_if_unchanged(struct exchange *exchange) {
    struct result old;
    if (!take_old_value(exchange, &old) || !begin_set(exchange)) return;
    if (old.kind == WIRE__KIND__NIL) {
        put_if_absent(exchange);
        return;
    }
    exchange_word(exchange, SLICE("ifeq"));
    exchange_word(exchange, old.bytes);
    exchange_call(exchange, report_stored);
}

void store_entry(struct exchange *exchange) {
    if (!accept_conditions(exchange)) return;
    if (exchange_header(exchange, HEADER_CONTENT_RANGE)) {
        refuse_request(exchange, "a PUT replaces the whole value, and so takes no Content-Range");
        return;
    }
    bool only_creates = has_only_star(exchange, HEADER_IF_NONE_MATCH);
    bool only_replaces = has_only_star(exchange, HEADER_IF_MATCH);
    uint64_t ttl_ms;
    if (is_conditional(exchange) && !only_creates && !only_replaces) {
        if (parse_ttl(exchange, &ttl_ms)) read_before_writing(exchange, put_if_unchanged);
        return;
    }
    if (!begin_set(exchange)) return;
    if (only_creates) {
        put_if_absent(exchange);
        return;
    }
    if (only_replaces) exchange_word(exchange, SLICE("xx"));
    exchange_call(exchange, report_stored);
}

static http_handler delete_if_unchanged;

static void report_deleted(struct exchange *exchange) {
    struct columns_reader results = results_of(exchange);
    struct result deleted;
    if (!result_accept(exchange, &results, &deleted)) return;
    if (deleted.number)
        respond(exchange, HTTP_NO_CONTENT, NULL, SLICE(""));
    else if (exchange->state.attempts)
        read_before_writing(exchange, delete_if_unchanged);
    else if (is_conditional(exchange))
        fail_condition(exchange);
    else
        report_absence(exchange);
}

static void delete_if_unchanged(struct exchange *exchange) {
    struct result old;
    if (!take_old_value(exchange, &old)) return;
    if (old.kind == WIRE__KIND__NIL) {
        report_absence(exchange);
        return;
    }
    command_on_key(exchange, SLICE("delifeq"));
    exchange_word(exchange, old.bytes);
    exchange_call(exchange, report_deleted);
}

void remove_entry(struct exchange *exchange) {
    if (!accept_conditions(exchange)) return;
    if (is_conditional(exchange) && !has_only_star(exchange, HEADER_IF_MATCH)) {
        read_before_writing(exchange, delete_if_unchanged);
        return;
    }
    command_on_key(exchange, SLICE("del"));
    exchange_call(exchange, report_deleted);
}
