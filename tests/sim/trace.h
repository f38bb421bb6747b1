/* The lines of a trace that take some formatting. */
#pragma once

#include "election/election.h"
#include "proto/frame.h"
#include "tests/sim/network/network.h"

void trace_frame(const struct world *world, const struct socket *receiver,
                 const struct frame *frame);
void trace_request(const struct world *world, unsigned node, const char *what,
                   const struct election_request *request);
void trace_obstacle(const struct world *world, const struct obstacle *obstacle);
