#include "tests/sim/resp_socket.h"

#include <stdlib.h>

#include "tests/sim/world.h"

void resp_put_command(struct buffer *output, const char *const *words) {
    size_t count = 0;
    while (words[count]) count++;
    char head[32];
    buffer_append(output, (struct slice){head, (size_t)sprintf(head, "*%zu\r\n", count)});
    for (size_t i = 0; i < count; i++) {
        struct slice word = slice_of(words[i]);
        buffer_append(output, (struct slice){head, (size_t)sprintf(head, "$%zu\r\n", word.length)});
        buffer_append(output, word);
        buffer_append(output, SLICE("\r\n"));
    }
}

void resp_socket_open(struct world *world, struct resp_socket *resp, struct process *owner,
                      unsigned node) {
    if (resp->socket) return;
    *resp =
        (struct resp_socket){.socket = socket_dial(world, owner, node), .opened_us = world->now_us};
    if (!world->settings.password) return;
    struct buffer output = {0};
    RESP_PUT(&output, "AUTH", world->settings.password);
    socket_flush(world, resp->socket, &output);
    buffer_free(&output);
    resp->ignored_replies++;
}

void resp_socket_close(struct world *world, struct resp_socket *resp) {
    if (resp->socket) socket_close(world, resp->socket);
    resp->socket = NULL;
}

static bool take_reply(struct resp_socket *resp, struct resp_reply *reply) {
    struct buffer *input = &resp->socket->input;
    buffer_consume(input, resp->taken_bytes);
    resp->taken_bytes = 0;
    char *end = input->length ? memmem(input->bytes, input->length, "\r\n", 2) : NULL;
    if (!end) return false;

    *reply = (struct resp_reply){input->bytes[0], input->bytes + 1};
    if (reply->type == '$') {
        long length = strtol(reply->text, NULL, 10);
        reply->text = length < 0 ? NULL : end + 2;
        if (length >= 0 && input->bytes + input->length - end < length + 4) return false;
        if (length >= 0) end += length + 2;
    }
    *end = '\0';
    resp->taken_bytes = (size_t)(end - input->bytes) + 2;
    return true;
}

bool resp_socket_read(struct resp_socket *resp, struct resp_reply *reply) {
    for (; resp->ignored_replies; resp->ignored_replies--)
        if (!take_reply(resp, reply)) return false;
    return take_reply(resp, reply);
}
