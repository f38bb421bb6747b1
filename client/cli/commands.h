/* The table of commands. A new command is a row and a function in the file of its subject. */
#pragma once

#include "client/cli/cli.h"

/* Runs once the words are counted, the options are checked and the client is open. */
typedef enum exit_status command_function(struct cli *cli);

struct command {
    const char *name; /* one word or several */
    const char *arguments;
    const char *summary;
    const char *details;
    const char *examples; /* one a line */
    size_t least_words, most_words;
    option_set options;
    command_function *run;
};

/* NULL past the last. */
const struct command *command_at(size_t index);

/* Sets `cli->command` and drops its name from the words. Returns false once it has said that there
 * is no such command. */
bool command_find(struct cli *cli);

/* Returns false once it has said why the words or options do not suit the command. */
bool command_check_use(struct cli *cli);

command_function run_status, run_leader, run_cluster_reset; /* cluster.c */
command_function run_top;                                   /* top.c */
command_function run_get, run_set, run_incr;                /* entries.c */
command_function run_scan, run_del;                         /* keys.c */
command_function run_watch;                                 /* watch.c */
command_function run_bench;                                 /* bench.c */
command_function run_cache_list;                            /* cache_list.c */
command_function run_cache_create, run_cache_set, run_cache_clear, run_cache_drop; /* caches.c */
command_function run_hotkeys;                                                      /* hotkeys.c */
command_function run_dump;                                                         /* dump.c */
command_function run_load;                                                         /* load.c */
command_function run_processor_put, run_processor_get;   /* processors.c */
command_function run_processor_list, run_processor_drop; /* processors.c */
command_function run_process, run_eval;                  /* process.c */
command_function run_query;                              /* query.c */
command_function run_query_stats;                        /* query_stats.c */
