/* Every command that a node answers itself. handlers.h reads these rows to declare the functions
 * that they name, and local.c to fill its table.
 *
 *   LOCAL(name, handler, min_args, max_args, flags)
 *   SUBCOMMAND(name, subcommand, handler, min_args, max_args, flags)
 *
 * The arguments follow the names. The rows of one name stand together, with a LOCAL last. local.h
 * lists the flags. */

/* the conversation */
LOCAL("ping", local_ping, 0, 1, READS | WHILE_LISTENING)
LOCAL("echo", local_echo, 1, 1, READS)
LOCAL("hello", local_hello, 0, MANY, READS | BEFORE_AUTH | RESP_ONLY | NOT_IN_MULTI)
LOCAL("auth", local_auth, 1, MANY, READS | BEFORE_AUTH | RESP_ONLY)
LOCAL("quit", local_quit, 0, MANY, READS | AT_ANY_TIME | RESP_ONLY)
LOCAL("reset", local_reset, 0, 0, READS | AT_ANY_TIME | RESP_ONLY)
LOCAL("select", local_select, 1, 1, READS | RESP_ONLY)

/* transactions */
LOCAL("multi", local_multi, 0, 0, READS | LEADER_COUNTS | RESP_ONLY | NOT_IN_MULTI)
LOCAL("exec", local_exec, 0, ANY, READS | LEADER_COUNTS | RESP_ONLY | ENDS_MULTI)
LOCAL("discard", local_discard, 0, 0, READS | RESP_ONLY | ENDS_MULTI)
LOCAL("watch", local_watch, 1, ANY, READS | LEADER_COUNTS | RESP_ONLY | NOT_IN_MULTI)
LOCAL("unwatch", local_unwatch, 0, 0, READS | RESP_ONLY)

/* clients */
SUBCOMMAND("client", "setname", local_client_setname, 1, 1, READS)
SUBCOMMAND("client", "getname", local_client_getname, 0, 0, READS)
SUBCOMMAND("client", "setinfo", local_client_setinfo, 2, 2, READS)
SUBCOMMAND("client", "info", local_client_info, 0, 0, READS)
SUBCOMMAND("client", "list", local_client_list, 0, MANY, READS | COSTLY)
SUBCOMMAND("client", "kill", local_client_kill, 1, MANY, COSTLY)
SUBCOMMAND("client", "id", local_client_id, 0, 0, READS)
SUBCOMMAND("client", "reply", local_client_reply, 1, 1, READS | RESP_ONLY | NOT_IN_MULTI)
SUBCOMMAND("client", "tracking", local_client_tracking, 1, ANY, READS | RESP_ONLY | NOT_IN_MULTI)
SUBCOMMAND("client", "caching", local_client_caching, 1, 1, READS | RESP_ONLY | NOT_IN_MULTI)
SUBCOMMAND("client", "getredir", local_client_getredir, 0, 0, READS | RESP_ONLY)
SUBCOMMAND("client", "trackinginfo", local_client_trackinginfo, 0, 0, READS | RESP_ONLY)

/* channels */
LOCAL("subscribe", local_subscribe, 1, ANY, READS | SUBSCRIBES)
LOCAL("unsubscribe", local_unsubscribe, 0, ANY, READS | SUBSCRIBES)
LOCAL("psubscribe", local_psubscribe, 1, ANY, READS | SUBSCRIBES)
LOCAL("punsubscribe", local_punsubscribe, 0, ANY, READS | SUBSCRIBES)

/* the catalogue */
SUBCOMMAND("command", "count", local_command_count, 0, 0, READS | COSTLY)
SUBCOMMAND("command", "docs", local_command_docs, 0, MAX_BATCH_REQUESTS, READS | COSTLY)
SUBCOMMAND("command", "getkeys", local_command_getkeys, 1, ANY, READS | COSTLY)
SUBCOMMAND("command", "info", local_command_info, 0, MAX_BATCH_REQUESTS, READS | COSTLY)
SUBCOMMAND("command", "list", local_command_list, 0, 3, READS | COSTLY)
LOCAL("command", local_command_info, 0, 0, READS | COSTLY)

/* the node and its cluster */
SUBCOMMAND("config", "get", local_config_get, 1, MANY, READS | COSTLY)
SUBCOMMAND("config", "set", local_config_set, 2, MANY, RESP_ONLY | RELAYED)
SUBCOMMAND("config", "resetstat", local_config_resetstat, 0, 0, RESP_ONLY | RELAYED)
LOCAL("info", local_info, 0, MANY, READS | COSTLY)
LOCAL("time", local_time, 0, 0, READS)
LOCAL("role", local_role, 0, 0, READS)
LOCAL("zc.status", local_cluster_status, 0, 0, READS | NOT_IN_MULTI)
LOCAL("zc.reset", local_cluster_reset, 0, 1, NOT_IN_MULTI)

/* what Redis tools ask about, and zcache does without */
LOCAL("readonly", local_nothing, 0, 0, READS)
LOCAL("readwrite", local_nothing, 0, 0, READS)
LOCAL("cluster", local_cluster, 1, ANY, READS)
SUBCOMMAND("latency", "latest", local_empty_list, 0, 0, READS)
SUBCOMMAND("function", "flush", local_function_flush, 0, 1, READS)
SUBCOMMAND("function", "list", local_empty_list, 0, 3, READS)
