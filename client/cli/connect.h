/* From the options to an open client, and two ways to call through it. */
#pragma once

#include "client/cli/cli.h"

/* Sets `cli->client`, or says why not. Nothing is sent yet. */
enum exit_status connect_client(struct cli *cli);

/* zc_run for what may take long. Unless the user has set a timeout, the cluster must first answer
 * something quick within the usual one. */
zc_status run_patiently(struct cli *cli, const zc_op *op, zc_result *result);

/* For an operation that answers with JSON. `document` is NULL unless it did. */
zc_status run_for_json(struct cli *cli, zc_op op, struct json_value **document);
