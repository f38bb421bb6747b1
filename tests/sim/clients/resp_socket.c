#include "tests/sim/clients/resp_socket.h"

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
    buffer_free(&resp->words);
}

bool resp_is_outage(const char *error) {
    return slice_starts_with(slice_of(error), SLICE("CLUSTERDOWN ")) ||
           slice_starts_with(slice_of(error), SLICE("MAYBEAPPLIED "));
}

/* Notes the words of one reply, and returns its end; or NULL if it is not whole. */
static char *find_words(char *at, const char *limit, struct buffer *words) {
    for (long missing = 1; missing > 0; missing--) {
        char *end = at < limit ? memmem(at, (size_t)(limit - at), "\r\n", 2) : NULL;
        if (!end) return NULL;
        char type = *at, *word = at + 1;
        long size = strchr("*>%$=", type) ? strtol(word, NULL, 10) : 0;
        at = end + 2;
        if (type == '_' || size < 0) {
            word = NULL;
        } else if (type == '$' || type == '=') {
            if (limit - at < size + 2) return NULL;
            word = at;
            at += size + 2;
        } else if (strchr("*>%", type)) {
            missing += type == '%' ? 2 * size : size;
            continue;
        }
        *(char **)buffer_extend(words, sizeof word) = word;
    }
    return at;
}

static bool take_reply(struct resp_socket *resp, struct resp_reply *reply) {
    struct buffer *input = &resp->socket->input;
    buffer_consume(input, resp->taken_bytes);
    resp->taken_bytes = resp->words.length = 0;
    if (input->length == 0) return false;
    char *end = find_words(input->bytes, input->bytes + input->length, &resp->words);
    if (!end) return false;

    char **words = (char **)resp->words.bytes;
    size_t count = resp->words.length / sizeof *words;
    for (size_t i = 0; i < count; i++)
        if (words[i]) *(char *)memchr(words[i], '\r', (size_t)(end - words[i])) = '\0';
    *reply = (struct resp_reply){input->bytes[0], (const char *const *)words, count,
                                 count ? words[0] : NULL};
    resp->taken_bytes = (size_t)(end - input->bytes);
    return true;
}

bool resp_socket_read(struct resp_socket *resp, struct resp_reply *reply) {
    while (take_reply(resp, reply)) {
        if (!resp->ignored_replies || reply->type == '>') return true;
        resp->ignored_replies--;
    }
    return false;
}
