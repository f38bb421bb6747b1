#include "client/cli/data/walk.h"

#include "client/cli/print/output.h"

bool walk_next(struct cli *cli, struct walk *walk) {
    zc_results_free(&walk->page, 1);
    walk->page = (zc_result){0};
    if (walk->finished) return false;
    walk->status = zc_run(cli->client, &walk->op, &walk->page);
    walk->op.cursor = walk->page.integer;
    walk->finished = walk->op.cursor == 0;
    return walk->status == ZC_OK;
}

enum exit_status walk_end(struct cli *cli, struct walk *walk) {
    zc_results_free(&walk->page, 1);
    return walk->status == ZC_OK ? EXIT_DONE : fail_call(cli, walk->status);
}
