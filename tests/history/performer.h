/* Performs a history's operations on a real cluster, as one kind of client would. */
#pragma once

#include <hiredis/hiredis.h>
#include <zcache.h>

#include "tests/history/history.h"

struct performer {
    zc_client *library; /* borrowed; NULL for plain RESP, which never sends anything twice */

    char host[64];
    int port;
    uint64_t timeout_ms;
    redisContext *connection;

    char failure[256]; /* why the latest operation was not answered */
};

enum performer_status {
    PERFORMER_DONE,         /* the operation's outcome and answer are filled in */
    PERFORMER_UNREACHABLE,  /* nothing was sent */
    PERFORMER_WRONG_ANSWER, /* no fault excuses this reply */
};

enum performer_status performer_run(struct performer *performer,
                                    struct history_operation *operation);
void performer_close(struct performer *performer);
