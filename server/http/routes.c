#include "server/http/routes.h"

#include <ctype.h>
#include <microhttpd.h>
#include <stdio.h>

#include "proto/base/text.h"
#include "server/http/body.h"
#include "server/http/handlers.h"

#define CACHE "/v1/caches/{cache}"

#define BODY .max_body_bytes = MAX_JSON_BODY_BYTES
#define PUBLIC .is_public = true
#define PLAIN .option = NULL

static const struct http_route routes[] = {
    /* entries */
    {"GET", CACHE "/entries/{key}", get_entry, PLAIN},
    {"PUT", CACHE "/entries/{key}", store_entry, "ttl", .max_body_bytes = MAX_VALUE_BYTES},
    {"DELETE", CACHE "/entries/{key}", remove_entry, PLAIN},
    {"POST", CACHE "/batch", run_batch, BODY},

    /* caches */
    {"GET", "/v1/caches", list_caches, PLAIN},
    {"GET", CACHE, describe_cache, PLAIN},
    {"PUT", CACHE, create_cache, BODY},
    {"PATCH", CACHE, change_cache, BODY},
    {"DELETE", CACHE, drop_cache, PLAIN},
    {"POST", CACHE "/clear", clear_cache, PLAIN},
    {"GET", CACHE "/hotkeys", list_hot_keys, .option = "count"},
    {"DELETE", CACHE "/hotkeys", reset_hot_keys, PLAIN},

    /* queries */
    {"POST", "/v1/query", serve_query, BODY},
    {"GET", CACHE "/query-stats", get_query_stats, PLAIN},
    {"DELETE", CACHE "/query-stats", reset_query_stats, PLAIN},

    /* processors */
    {"GET", "/v1/processors", list_processors, PLAIN},
    {"GET", "/v1/processors/{name}", get_processor, PLAIN},
    {"PUT", "/v1/processors/{name}", store_processor, BODY},
    {"DELETE", "/v1/processors/{name}", drop_processor, PLAIN},
    {"POST", CACHE "/process/{name}", process_entries, BODY},

    /* the node and the cluster */
    {"GET", "/healthz", serve_health, PUBLIC},
    {"GET", "/readyz", serve_readiness, PUBLIC},
    {"GET", "/v1/status", serve_status, PLAIN},
    {"GET", "/v1/stats", serve_stats, PLAIN},
    {"GET", "/metrics", serve_metrics, PLAIN},
    {"GET", "/openapi.json", serve_openapi, PLAIN},

    /* the console, whose page asks for the password itself */
    {"GET", "/", serve_console_page, PUBLIC},
    {"GET", "/console/{file}", serve_console_file, PUBLIC},
};

struct parameters {
    struct slice cache, name;
};

static bool fits(const char *pattern, const char *path, struct parameters *parameters) {
    *parameters = (struct parameters){SLICE(""), SLICE("")};
    while (*pattern) {
        if (*pattern != '{') {
            if (*pattern++ != *path++) return false;
            continue;
        }
        bool is_key = strcmp(pattern, "{key}") == 0;
        bool is_cache = strncmp(pattern, "{cache}", strlen("{cache}")) == 0;
        struct slice segment = {path, strcspn(path, is_key ? "" : "/")};
        if (segment.length == 0 && !is_key) return false;
        *(is_cache ? &parameters->cache : &parameters->name) = segment;
        path += segment.length;
        pattern += strcspn(pattern, "}") + 1;
    }
    return *path == '\0';
}

/* The library would pass over a stray %, or cut the text there, and so name another key. */
bool percent_decode(char *text, size_t *length) {
    text[*length] = '\0';
    for (const char *at = text; (at = strchr(at, '%')); at++)
        if (!isxdigit((unsigned char)at[1]) || !isxdigit((unsigned char)at[2])) return false;
    *length = MHD_http_unescape(text);
    return true;
}

static bool decode(struct slice *parameter) {
    return parameter->length == 0 || percent_decode((char *)parameter->bytes, &parameter->length);
}

static bool take_route(struct exchange *exchange, const struct http_route *route,
                       struct parameters parameters) {
    if (!decode(&parameters.cache) || !decode(&parameters.name)) {
        refuse_request(exchange,
                       "a %% in the path lacks its two hex digits; write a %% itself as %%25");
        return false;
    }
    exchange->state.route = route;
    exchange->state.cache = parameters.cache;
    exchange->state.name = parameters.name;
    return true;
}

bool routes_match(struct exchange *exchange, const char *method) {
    if (strcmp(method, "HEAD") == 0) method = "GET";
    const char *path = exchange->path.bytes;
    char *allowed = exchange->state.header_text;
    for (const struct http_route *route = routes; route < routes + COUNT_OF(routes); route++) {
        struct parameters parameters;
        if (!fits(route->pattern, path, &parameters)) continue;
        if (strcmp(route->method, method) == 0) return take_route(exchange, route, parameters);
        size_t length = strlen(allowed);
        snprintf(allowed + length, sizeof exchange->state.header_text - length, "%s%s",
                 length ? ", " : "", strcmp(route->method, "GET") ? route->method : "GET, HEAD");
    }
    if (*allowed) {
        respond_error(exchange, HTTP_METHOD_NOT_ALLOWED, "method_not_allowed", "this path takes %s",
                      allowed);
        respond_header(exchange, "Allow", allowed);
    } else {
        respond_error(exchange, HTTP_NOT_FOUND, "no_such_route",
                      "nothing is at \"%s\"; /openapi.json lists the routes",
                      text_excerpt(slice_of(path)).text);
    }
    return false;
}
