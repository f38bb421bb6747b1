/* The person who runs `zcache status` and `zcache cluster reset`, and keeps to rule X4. */
#pragma once

#include "tests/sim/clients/resp_socket.h"

struct operator_console {
    struct process process;
    struct resp_socket resp;
    unsigned node;
    enum { CONSOLE_IDLE, CONSOLE_LOOKING, CONSOLE_DIAGNOSING, CONSOLE_RESETTING } task;
    unsigned stopped_nodes; /* until the reset has ended */
    uint64_t last_reset_us; /* when it did; 0 if there was none */
};

void operator_init(struct world *world);

/* Each does nothing while the operator is busy. */
void operator_look(struct world *world, unsigned node);
void operator_reset(struct world *world, unsigned node, bool forced);

/* The node's status must advise a reset, and the operator then orders one. */
void operator_rescue(struct world *world, unsigned node);
