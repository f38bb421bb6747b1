/* Changing bytes at random seldom makes a number in a message large, as it then takes more bytes
 * and all the lengths around it must follow. This does. */
#pragma once

#include <stdint.h>

#include "proto/base/buffer.h"

/* Appends `input`, with an awkward value for one number of one frame. False, with nothing
 * appended, if it hit on no frame. */
bool mutate_a_frame(struct slice input, uint64_t *random_state, struct buffer *output);
