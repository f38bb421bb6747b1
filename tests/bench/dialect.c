#include "tests/bench/dialect.h"

#include <inttypes.h>

static struct exchange resp_exchange(const char *request, const char *reply,
                                     const struct settings *settings) {
    return (struct exchange){template_of_request(request, settings),
                             template_of_reply(reply, settings)};
}

static struct dialect resp_dialect(const struct settings *settings) {
    struct buffer set = {0};
    buffer_printf(&set, "SET {key0} {value0}");
    if (settings->expires_wall_ms) buffer_printf(&set, " PXAT %" PRIu64, settings->expires_wall_ms);
    if (settings->ttl_s) buffer_printf(&set, " EX %" PRIu64, settings->ttl_s);
    struct dialect dialect = {.get = resp_exchange("GET {key0}", "{value0}", settings),
                              .set = resp_exchange(set.bytes, "+OK", settings),
                              .miss = SLICE("$-1\r\n")};
    buffer_free(&set);
    if (settings->request)
        dialect.given = resp_exchange(settings->request, settings->reply, settings);
    return dialect;
}

static struct dialect memcached_dialect(const struct settings *settings) {
    struct buffer set = {0}, hit = {0};
    buffer_printf(&set, "ms {key0} %" PRIu64 " T%" PRIu64 "\r\n{value0}\r\n", settings->value_bytes,
                  settings->ttl_s);
    buffer_printf(&hit, "VA %" PRIu64 "\r\n{value0}\r\n", settings->value_bytes);
    struct dialect dialect = {
        .get = {template_of_text("mg {key0} v\r\n", settings),
                template_of_text(hit.bytes, settings)},
        .set = {template_of_text(set.bytes, settings), template_of_text("HD\r\n", settings)},
        .miss = SLICE("EN\r\n")};
    buffer_free(&set);
    buffer_free(&hit);
    return dialect;
}

struct dialect dialect_of(const struct settings *settings) {
    if (strcmp(settings->method, "memcached") == 0) return memcached_dialect(settings);
    struct dialect dialect = resp_dialect(settings);
    if (strcmp(settings->method, "wait") == 0)
        dialect.wait = resp_exchange("WAIT 2 0", ":2", settings);
    else if (*settings->method)
        die("-m: there is no dialect \"%s\"; dialect.h lists them", settings->method);
    return dialect;
}
