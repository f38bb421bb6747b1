/* The TLS handshake of a stream that has no owner yet. Its arithmetic takes milliseconds, so it is
 * done off the loop, for one stream at a time, and for nodes before clients. */
#pragma once

#include "server/io/parting.h"
#include "server/io/stream.h"

struct securer {
    struct tls_credentials *credentials; /* NULL if the node does not use TLS */
    struct list all;                     /* oldest first */
    struct list queue;                   /* with input to work on */
    size_t count;                        /* of those that we answer */
    bool is_working;
    struct dismissals dismissals;
};

struct securing;

/* Called once, and never from the function that starts it. With no `failure` the stream is the
 * owner's, who must set its events at once. With one it may only be asked for its address. */
typedef void securing_done(void *owner, struct stream *stream, const char *failure);

/* What to tell, in its own protocol, a caller whose first byte is not TLS. */
typedef void securing_hint(char first_byte, struct buffer *output);

void securer_init(struct securer *securer);
void securer_cancel_all(struct securer *securer);
void securer_drop_oldest(struct securer *securer, const char *failure);

/* A caller that leaves without a word, as a port check does, is dropped without `done`. */
void securing_answer(struct securer *securer, struct stream *stream, securing_hint *hint,
                     securing_done *done, void *owner);
struct securing *securing_call(struct securer *securer, struct stream *stream, const char *host,
                               securing_done *done, void *owner);

/* Closes the stream, and `done` is not called. */
void securing_cancel(struct securing *securing);
