/* Finds where results end in RESP that a node has written. */
#pragma once

#include "proto/base/slice.h"

/* Both take from the start of `rest`, and give what there is if it ends early. */
struct slice resp_take_line(struct slice *rest);
struct slice resp_take_result(struct slice *rest);
