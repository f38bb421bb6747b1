/* This node's listeners: it makes them known to each leader, and hands them what that announces. */
#pragma once

#include "proto/frame.h"
#include "server/cluster/call.h"
#include "server/ops/slots.h"

struct partition;

struct listeners {
    struct slots known;
    struct notices arriving;
    bool is_out_of_touch; /* and they have been told that all their copies are void */
};

void listeners_init(struct listeners *listeners, uint64_t random);
void listeners_free(struct partition *node);

/* Ties a call that begins to its listener, if the leader has to know that. */
void listeners_note_call(struct partition *node, struct call *call);

void listeners_listen(struct partition *node, struct listener *listener,
                      const struct interest *interest);
void listeners_subscribe(struct partition *node, struct listener *listener, enum topic_kind kind,
                         struct slice name, bool subscribes);
void listeners_leave(struct partition *node, struct listener *listener);

/* There is a new leader, or a new link to it. */
void listeners_resume(struct partition *node);

/* C4: voids every copy once no leader would announce a change. */
void listeners_turn(struct partition *node);

/* `tag` names the call whose reply the notices must follow, or is 0. */
void listeners_deliver(struct partition *node, uint64_t handle, uint64_t tag,
                       const struct notices *notices);

/* False if the Notice is malformed. */
bool listeners_take_notice(struct partition *node, const struct frame *frame);
