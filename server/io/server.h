/* One node's event loop: it feeds the partition and the front, and performs their actions.
 *
 * Callbacks only take input in. The work is done once a turn, just before the loop sleeps, so that
 * all that has arrived shares one log record and each socket gets one write. */
#pragma once

#include "election/zookeeper.h"
#include "server/io/config.h"
#include "server/io/folder.h"
#include "server/io/http.h"
#include "server/io/log.h"
#include "server/io/parting.h"
#include "server/io/securing.h"

struct server {
    const struct config *config;
    uv_loop_t loop;
    struct partition *partition;
    struct front *front;
    struct zookeeper_link *zookeeper; /* NULL for a standalone node */
    struct folder folder;             /* unused without --data-dir */

    struct clients {
        struct acceptor acceptor;
        struct list all;
        struct list due;     /* to run, in order */
        struct list ran;     /* in this turn, and not yet written to */
        struct list watched; /* with a deadline running */
        bool ran_heavy;      /* in this turn, so no other client runs */
        struct dismissals dismissals;
        struct log_ration complaints;
    } clients;
    struct http_host http;
    struct list peers;
    struct log_ration peer_refusals;

    struct securer securer;
    struct {
        uv_signal_t hangup;
        unsigned signals; /* since the reload that is under way began, with its own */
        uv_work_t work;
        struct tls_credentials *result;
        struct tls_failure failure;
    } reload;

    uv_prepare_t turn;
    uv_idle_t hurry;  /* while it is active, the loop does not sleep */
    uv_timer_t alarm; /* for the partition's next turn */
    uint64_t alarm_boot_us;
    uv_timer_t upkeep;
    uv_async_t election_news;
    uv_signal_t signals[2];

    bool signalled, exiting;
    int exit_status;
};

/* Returns the status with which the process must now exit. */
int server_run(struct server *server, const struct config *config);

/* Follows each event that is reported to the partition. */
void server_take_actions(struct server *server);
