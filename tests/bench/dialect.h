/* How each kind of server is asked to get and to set, and how it must answer. */
#pragma once

#include "tests/bench/template.h"

struct exchange {
    struct template request, reply;
};

struct dialect {
    struct exchange get, set;
    struct exchange given; /* by -T and -R */
    struct exchange wait;  /* follows each batch that writes, unless it is empty */
    struct slice miss;
};

/* By -m: RESP, unless it is `wait` (RESP with WAIT 2 0) or `memcached` (its meta protocol). */
struct dialect dialect_of(const struct settings *settings);
