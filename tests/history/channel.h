/* Performs a history's operations on a real cluster, as one kind of client would. */
#pragma once

#include <hiredis/hiredis.h>
#include <zcache.h>

#include "tests/history/history.h"

struct channel {
    zc_client *library; /* borrowed; NULL for plain RESP, which never sends anything twice */

    char host[64];
    int port;
    uint64_t timeout_ms;
    redisContext *connection;

    char failure[256]; /* why the latest operation was not answered */
};

enum channel_status {
    CHANNEL_PERFORMED,    /* the operation's outcome and answer are filled in */
    CHANNEL_UNREACHABLE,  /* nothing was sent */
    CHANNEL_WRONG_ANSWER, /* no fault excuses this reply */
};

enum channel_status channel_perform(struct channel *channel, struct history_operation *operation);
void channel_close(struct channel *channel);
