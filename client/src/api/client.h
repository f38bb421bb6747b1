/* What the parts that are built on the public functions may ask of a handle. They report their
 * own failures through failure.h. */
#pragma once

#include "client/include/zcache.h"
#include "client/src/api/failure.h"

/* Fails with ZC_INVALID if the handle is NULL, or was opened before fork(). */
zc_status client_check(const zc_client *client);

uint64_t client_timeout_ms(const zc_client *client);

/* As zc_batch, for a step of a longer call that has used up `spent_us` of its timeout. */
zc_status client_run_step(zc_client *client, const zc_op *ops, size_t count, zc_result *results,
                          uint64_t spent_us);

/* Opens a client with the same nodes, password and cache, its own connection and no near cache.
 * It is for calls that wait at the node for up to `slack_ms`: its timeout is that much longer, and
 * so is the silence that it takes for a stall. */
zc_status client_open_sibling(const zc_client *client, uint64_t slack_ms, zc_client **sibling);
