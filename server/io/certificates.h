/* Reads the node's TLS files at its start, and again on each SIGHUP. */
#pragma once

#include "server/io/server.h"

/* Logs why, if it cannot. A node without TLS only notes the signal. */
bool certificates_load(struct server *server);
