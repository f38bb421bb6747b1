#include "proto/base/address.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdio.h>

#include "proto/base/decimal.h"
#include "proto/base/text.h"

static const char malformed[] =
    "is not an address; write HOST:PORT, such as 10.0.0.5:7420 or [::1]:7420";

static bool parse_port(struct slice digits, uint16_t *port) {
    uint64_t value;
    if (!decimal_parse_digits(digits, &value) || value == 0 || value > UINT16_MAX) return false;
    *port = (uint16_t)value;
    return true;
}

static bool is_name(struct slice host) {
    for (size_t i = 0; i < host.length; i++) {
        unsigned char byte = (unsigned char)host.bytes[i];
        if (byte > 'z' || !(isalnum(byte) || byte == '.' || byte == '-' || byte == '_'))
            return false;
    }
    return host.length > 0;
}

static bool is_ipv6(struct slice host) {
    const char *zone = memchr(host.bytes, '%', host.length);
    size_t length = zone ? (size_t)(zone - host.bytes) : host.length;
    char digits[INET6_ADDRSTRLEN] = {0};
    if (length >= sizeof digits || (zone && !is_name(slice_after(host, length + 1)))) return false;
    memcpy(digits, host.bytes, length);
    struct in6_addr parsed;
    return strlen(digits) == length && inet_pton(AF_INET6, digits, &parsed) == 1;
}

/* Takes the host from the front of `text`. Returns false if there is none. */
static bool take_host(struct slice *text, struct slice *host) {
    if (text->bytes[0] == '[') {
        const char *end = memchr(text->bytes, ']', text->length);
        if (!end) return false;
        *host = (struct slice){text->bytes + 1, (size_t)(end - text->bytes) - 1};
        *text = slice_after(*text, host->length + 2);
        return is_ipv6(*host);
    }
    bool bare_ipv6 = is_ipv6(*text);
    const char *end = bare_ipv6 ? NULL : memchr(text->bytes, ':', text->length);
    *host = (struct slice){text->bytes, end ? (size_t)(end - text->bytes) : text->length};
    *text = slice_after(*text, host->length);
    return bare_ipv6 || is_name(*host);
}

const char *address_parse(struct slice text, uint16_t default_port, struct address *address) {
    text = text_trim(text);
    struct slice host;
    if (!text.length || !take_host(&text, &host)) return malformed;
    if (text.length && (text.bytes[0] != ':' || memmem(text.bytes, text.length, "//", 2)))
        return malformed;

    struct address parsed = {.port = default_port};
    if (host.length >= sizeof parsed.host) return "has a host name of over 255 bytes; shorten it";
    if (text.length && !parse_port(slice_after(text, 1), &parsed.port))
        return "has a bad port; write a number from 1 to 65535 after the colon";
    memcpy(parsed.host, host.bytes, host.length);
    *address = parsed;
    return NULL;
}

const char *address_parse_list(struct slice text, uint16_t default_port, struct address *addresses,
                               size_t capacity, size_t *count) {
    *count = 0;
    while (text.length) {
        const char *comma = memchr(text.bytes, ',', text.length);
        struct slice item = {text.bytes, comma ? (size_t)(comma - text.bytes) : text.length};
        text = slice_after(text, item.length + (comma != NULL));
        if (!text_trim(item).length) continue;
        if (*count == capacity) return "lists too many addresses; a few are enough";
        const char *complaint = address_parse(item, default_port, &addresses[*count]);
        if (complaint) return complaint;
        ++*count;
    }
    return *count ? NULL : "lists no address; write HOST:PORT, with commas between several";
}

struct address_text address_format(const struct address *address) {
    struct address_text shown;
    snprintf(shown.text, sizeof shown.text, strchr(address->host, ':') ? "[%s]:%u" : "%s:%u",
             address->host, address->port);
    return shown;
}
