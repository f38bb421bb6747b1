/* Reads a record's effects from any place in it. protobuf-c would first decode the whole shape,
 * which may be millions of numbers, so this walks the packed bytes itself. */
#pragma once

#include "proto/frame.h"
#include "server/ops/history.h"

/* As `read` of a history, on the frame of the place's record. */
bool record_read_effects(struct frame frame, struct history_place *place, history_visitor *visit,
                         void *context);
