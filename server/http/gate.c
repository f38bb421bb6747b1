#include "server/http/gate.h"

#include <arpa/inet.h>

#include "proto/base/address.h"
#include "proto/base/text.h"
#include "proto/json/binary.h"
#include "server/front/access.h"
#include "server/http/routes.h"

static bool is_listed(const char *list, const char *name) {
    while (*list) {
        size_t length = strcspn(list, ",");
        struct slice item = text_trim((struct slice){list, length});
        if (slice_is_word(item, name) || slice_equals(item, SLICE("*"))) return true;
        list += length + (list[length] == ',');
    }
    return false;
}

/* Only a name can be made to point elsewhere, so any IP address will do. */
static bool is_known_host(const struct http *http, const char *host) {
    struct address address;
    struct in6_addr ip;
    if (address_parse(slice_of(host), 0, &address)) return is_listed(http->hosts, "*");
    return inet_pton(AF_INET, address.host, &ip) == 1 ||
           inet_pton(AF_INET6, address.host, &ip) == 1 || is_listed(http->hosts, address.host);
}

/* Of either scheme, as a proxy in front may have ended TLS. */
static bool is_own_origin(const char *origin, const char *host) {
    const char *separator = strstr(origin, "://");
    return host && separator && strcasecmp(separator + strlen("://"), host) == 0;
}

static bool refuse_other_site(struct exchange *exchange) {
    respond_error(exchange, HTTP_FORBIDDEN, "foreign_origin",
                  "a page of another site may not use this node");
    return false;
}

bool gate_admit_site(struct exchange *exchange) {
    const char *host = exchange_header(exchange, HEADER_HOST);
    const char *origin = exchange_header(exchange, HEADER_ORIGIN);
    if (host && !is_known_host(exchange->http, host)) {
        respond_error(exchange, HTTP_FORBIDDEN, "unknown_host",
                      "this node is not known as \"%s\"; add the name to its --http-hosts",
                      text_excerpt(slice_of(host)).text);
        return false;
    }
    return !origin || is_own_origin(origin, host) || refuse_other_site(exchange);
}

/* Images, scripts and links carry no Origin. */
static bool is_from_other_site(const struct exchange *exchange) {
    const char *site = exchange_header(exchange, HEADER_FETCH_SITE);
    return site && strcmp(site, "same-origin") != 0 && strcmp(site, "none") != 0;
}

/* Empty if there is none. Basic's user name does not count. */
static struct slice offered_password(struct exchange *exchange) {
    const char *header = exchange_header(exchange, HEADER_AUTHORIZATION);
    if (!header) return SLICE("");
    struct slice scheme = {header, strcspn(header, " ")};
    struct slice credentials = text_trim(slice_of(header + scheme.length));
    if (slice_is_word(scheme, "Bearer")) return credentials;
    struct buffer *pair = &exchange->scratch;
    if (!slice_is_word(scheme, "Basic") || !binary_decode(credentials, pair) || !pair->length)
        return SLICE("");
    const char *colon = memchr(pair->bytes, ':', pair->length);
    return colon ? slice_after(buffer_slice(pair), (size_t)(colon + 1 - pair->bytes)) : SLICE("");
}

bool gate_admit_user(struct exchange *exchange) {
    struct request_state *state = &exchange->state;
    if (state->route->is_public) return true;
    if (is_from_other_site(exchange)) return refuse_other_site(exchange);

    struct slice offered = offered_password(exchange);
    enum access access = access_for_password(exchange->http->front, offered);
    state->is_trusted = access != ACCESS_NONE;
    state->only_reads = access == ACCESS_READ_ONLY;
    exchange->scratch.length = 0;
    if (state->is_trusted) return true;
    respond_error(exchange, HTTP_UNAUTHORIZED, "unauthorized", "%s",
                  offered.length ? "the password is wrong"
                                 : "send the password, as \"Authorization: Bearer PASSWORD\" or "
                                   "by Basic authentication with any user name");
    respond_header(exchange, "WWW-Authenticate", "Basic realm=\"zcache\", charset=\"UTF-8\"");
    return false;
}
