/* Both sides of the native handshake: agree on the version and the cluster, and prove the
 * password to each other without sending it. Reads no clock and opens no socket. */
#pragma once

#include "proto/client.pb-c.h"
#include "proto/frame.h"

enum { PROTOCOL_VERSION = 1, NONCE_BYTES = 16 };

struct handshake {
    /* The caller fills these in and zeroes the rest. The strings must outlive the handshake. */
    const char *password;          /* NULL for none */
    const char *readonly_password; /* the answering side may take it too, from a client */
    const char *cluster;           /* a caller may leave it NULL, to accept any */
    bool peer;                     /* a caller sets it; the answering side learns it */
    uint8_t nonce[NONCE_BYTES];    /* random */

    enum frame_type awaited;
    bool calling;
    uint8_t their_nonce[NONCE_BYTES];
    char asked_cluster[MAX_NAME_BYTES + 1]; /* as in the Hello */

    bool read_only; /* the caller has proved `readonly_password` */

    /* After HANDSHAKE_FAILED. */
    Wire__Refusal__Cause cause;
    char failure[256];
};

enum handshake_status { HANDSHAKE_GOING, HANDSHAKE_DONE, HANDSHAKE_FAILED };

/* The side that dialled starts with handshake_call, the other with handshake_answer. */
enum handshake_status handshake_call(struct handshake *handshake, struct buffer *output);
void handshake_answer(struct handshake *handshake);

/* Takes one frame, and appends what to send. An answering side that fails appends a Refusal. */
enum handshake_status handshake_step(struct handshake *handshake, const struct frame *frame,
                                     struct buffer *output);
