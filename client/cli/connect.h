/* From the options to an open client. */
#pragma once

#include "client/cli/cli.h"

/* Sets `cli->client`, or says why not. Nothing is sent yet. */
enum exit_status connect_client(struct cli *cli);
