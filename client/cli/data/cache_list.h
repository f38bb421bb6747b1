/* What the cluster reports of its caches. */
#pragma once

#include "client/cli/cli.h"

/* An array of the named cache, or of all for "". Returns NULL once it has said why not. */
struct json_value *fetch_caches(struct cli *cli, const char *name);
