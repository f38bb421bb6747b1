/* The handlers that routes.c names, by file. */
#pragma once

#include "server/http/exchange.h"

/* entries.c */
http_handler get_entry, store_entry, remove_entry;

/* batch.c */
http_handler run_batch;

/* caches.c */
http_handler list_caches, describe_cache, create_cache, change_cache, clear_cache, drop_cache;
http_handler list_hot_keys, reset_hot_keys;

/* queries.c */
http_handler serve_query, get_query_stats, reset_query_stats;

/* processors.c */
http_handler list_processors, get_processor, store_processor, drop_processor, process_entries;

/* node.c */
http_handler serve_health, serve_readiness, serve_status, serve_openapi;

/* console.c */
http_handler serve_console_page, serve_console_file;

/* monitoring.c */
http_handler serve_metrics, serve_stats;
