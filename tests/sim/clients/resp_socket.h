/* A Redis client's connection: commands out, and replies in. */
#pragma once

#include "tests/sim/network/network.h"

struct resp_socket {
    struct socket *socket; /* NULL while closed */
    uint64_t opened_us;
    size_t ignored_replies; /* the next ones, which resp_socket_read skips */
    size_t taken_bytes;
    struct buffer words; /* of the last reply */
};

/* It lasts until the next read. */
struct resp_reply {
    char type;                /* its first byte */
    const char *const *words; /* its strings and numbers, however nested; NULL for each nil */
    size_t word_count;
    const char *text; /* the first of them */
};

/* Connects and logs in, unless it is open. */
void resp_socket_open(struct world *world, struct resp_socket *resp, struct process *owner,
                      unsigned node);
void resp_socket_close(struct world *world, struct resp_socket *resp);

/* The words end at the first NULL. */
void resp_put_command(struct buffer *output, const char *const *words);
#define RESP_PUT(output, ...) resp_put_command(output, (const char *const[]){__VA_ARGS__, NULL})

/* Whether an error says only that the cluster could not be reached. */
bool resp_is_outage(const char *error);

/* False if no whole reply has come. */
bool resp_socket_read(struct resp_socket *resp, struct resp_reply *reply);
