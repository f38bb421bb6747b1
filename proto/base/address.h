/* HOST:PORT as people write it: "cache1", "10.0.0.5:7421", "[::1]:7420", or a bare "::1".
 *
 * A parser returns NULL, or a constant complaint that is written to follow the quoted text, as in
 * units.h. Nothing here allocates or resolves a name. */
#pragma once

#include <stdint.h>

#include "proto/base/bounds.h"
#include "proto/base/slice.h"

struct address {
    char host[256]; /* without brackets */
    uint16_t port;
};

/* Lives until the end of the statement: printf("%s", address_format(&address).text). */
struct address_text {
    char text[MAX_ADDRESS_BYTES + 1];
};

/* Spaces around the address are ignored. */
const char *address_parse(struct slice text, uint16_t default_port, struct address *address);

/* Parses a list with commas into 1 to `capacity` addresses. Empty items are skipped. */
const char *address_parse_list(struct slice text, uint16_t default_port, struct address *addresses,
                               size_t capacity, size_t *count);

/* Gives what address_parse reads back, always with the port. */
struct address_text address_format(const struct address *address);
