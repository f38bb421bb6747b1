/* Reading a caller's zc_options. Each function fails with ZC_INVALID, and names the option. */
#pragma once

#include "client/include/zcache.h"
#include "proto/base/address.h"
#include "proto/base/bounds.h"
#include "proto/tls/credentials.h"

#define LONGEST_TIMEOUT_MS ((uint64_t)1 << 48) /* for ever, without overflow */

/* Checks `given`, which may be NULL, and fills in the defaults. `options` borrows its strings. */
zc_status settings_settle(const zc_options *given, zc_options *options);

zc_status settings_parse_nodes(const zc_options *options, struct address nodes[MAX_NODES],
                               size_t *count);

/* Leaves `tls` alone if no option asks for TLS. */
zc_status settings_load_tls(const zc_options *options, struct tls_credentials **tls);
