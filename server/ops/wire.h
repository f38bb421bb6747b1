/* Batches to and from the columns that native clients and followers send. */
#pragma once

#include "proto/base/columns.h"
#include "server/ops/request.h"

/* Owns a decoded batch's arrays, and reuses them. The words stay in the payload. */
struct commands {
    struct buffer requests, args;
    bool writes; /* some command can change the data */
};

/* Returns NULL, or what is wrong with the columns: no command, an empty one, a length that lies,
 * or too many words. The batch may be longer than MAX_BATCH_REQUESTS. Its cache is left alone. */
const char *commands_decode(struct commands *commands, struct columns_reader reader,
                            struct batch *batch);

/* In two steps, so that the words can go straight into a frame. The first returns their length. */
size_t commands_encode_shape(const struct batch *batch, struct columns *columns);
void commands_encode_payload(const struct batch *batch, struct buffer *payload);

void commands_free(struct commands *commands);
