#include "tests/sim/network/line.h"

#include "tests/sim/trace.h"
#include "tests/sim/world.h"

void line_dial(struct world *world, struct line *line, struct process *owner, const char *address) {
    *line = (struct line){
        .socket = socket_dial(world, owner, node_named(address)),
        .shaking = true,
        .handshake = {.password = world->settings.password,
                      .cluster = CLUSTER_NAME,
                      .peer = owner->machine < MOST_NODES},
    };
    draw_bytes(world, line->handshake.nonce, NONCE_BYTES);
    struct buffer output = {0};
    handshake_call(&line->handshake, &output);
    socket_flush(world, line->socket, &output);
    buffer_free(&output);
}

static void shake(struct world *world, struct line *line, const struct frame *frame) {
    struct buffer output = {0};
    enum handshake_status status = handshake_step(&line->handshake, frame, &output);
    if (status == HANDSHAKE_FAILED)
        world_fail(world, "a handshake failed: %s", line->handshake.failure);
    line->shaking = status != HANDSHAKE_DONE;
    socket_flush(world, line->socket, &output);
    buffer_free(&output);
}

enum line_news line_read(struct world *world, struct line *line, struct frame *frame) {
    struct socket *socket = line->socket;
    enum frame_status status;
    while ((status = frame_parse(slice_after(buffer_slice(&socket->input), line->taken_bytes),
                                 MAX_FRAME_BYTES, frame)) == FRAME_WHOLE) {
        line->taken_bytes += frame->size;
        if (!line->shaking) {
            if (world->trace_level >= TRACE_FRAMES) trace_frame(world, socket, frame);
            return LINE_FRAME;
        }
        shake(world, line, frame);
        if (!line->shaking) return LINE_OPENED;
    }
    if (status != FRAME_PARTIAL) world_fail(world, "a node sent bytes that are not a frame");
    buffer_consume(&socket->input, line->taken_bytes);
    line->taken_bytes = 0;
    if (socket->ended) return LINE_ENDED;
    return socket->input.length && !line->shaking ? LINE_PARTIAL : LINE_QUIET;
}
