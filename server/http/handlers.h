/* The handlers that routes.c names, by file. */
#pragma once

#include "server/http/exchange.h"

/* node.c */
http_handler serve_health, serve_readiness, serve_status, serve_openapi;

/* console.c */
http_handler serve_console_page, serve_console_file;
