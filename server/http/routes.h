/* The route table: one row for each method of each path. openapi.json describes the same rows. */
#pragma once

#include "server/http/exchange.h"

struct http_route {
    const char *method;
    const char *pattern; /* a {parameter} is one segment, but {key} is all the rest */
    http_handler *handle;
    const char *option; /* the one that it takes, or NULL */
    size_t max_body_bytes;
    bool is_public; /* it shows no data, and needs no password */
};

/* Sets the exchange's route and parameters from its `path`, or responds with an error. */
bool routes_match(struct exchange *exchange, const char *method);

/* Decodes percent-encoding in place. The text is followed by a byte that may be overwritten. False
 * if it is malformed. */
bool percent_decode(char *text, size_t *length);
