/* A socket that carries frames, with the dialling side's handshake ahead of them. */
#pragma once

#include "proto/handshake.h"
#include "tests/sim/network/network.h"

struct line {
    struct socket *socket;
    bool shaking;
    struct handshake handshake;
    size_t taken_bytes; /* of the socket's input */
};

enum line_news {
    LINE_QUIET,
    LINE_OPENED,  /* the handshake has ended */
    LINE_FRAME,   /* it lasts until the next call */
    LINE_PARTIAL, /* part of a frame has come, and there is nothing more for now */
    LINE_ENDED,
};

void line_dial(struct world *world, struct line *line, struct process *owner, const char *address);

/* Call it until it gives neither LINE_OPENED nor LINE_FRAME. */
enum line_news line_read(struct world *world, struct line *line, struct frame *frame);
