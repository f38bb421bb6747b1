/* A scan or a dump, a page at a time, so that a cache of any size takes little memory here. */
#pragma once

#include "client/cli/cli.h"

/* Set `op`, and zero the rest. */
struct walk {
    zc_op op;
    zc_result page;
    zc_status status;
    bool finished;
};

/* Fetches the next page. Returns false at the end, or once `status` tells of a failure. */
bool walk_next(struct cli *cli, struct walk *walk);

/* Frees the page, and reports a failure. */
enum exit_status walk_end(struct cli *cli, struct walk *walk);
