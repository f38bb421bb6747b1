/* One TLS connection, as bytes in and bytes out. It opens no socket, holds back nothing that it
 * could deliver, and never aborts for want of memory. One thread may use it at a time. */
#pragma once

#include "proto/base/buffer.h"
#include "proto/tls/credentials.h"

struct tls_session;

enum tls_status {
    TLS_GOING, /* all the input is used, and more is needed */
    TLS_DONE,  /* the handshake is complete; or, later, the other side has said goodbye */
    TLS_FAILED,
};

/* Each holds the credentials until it is closed. NULL means no memory. */
struct tls_session *tls_answer(struct tls_credentials *credentials);
struct tls_session *tls_call(struct tls_credentials *credentials, const char *host, bool as_node);

void tls_close(struct tls_session *session); /* accepts NULL */

/* May take milliseconds. Leaves in `input` what follows the handshake, and appends what to send to
 * `sealed`, also when it fails. */
enum tls_status tls_shake(struct tls_session *session, struct slice *input, struct buffer *sealed);

/* After the handshake. Each appends to its buffer. */
enum tls_status tls_unseal(struct tls_session *session, struct slice sealed, struct buffer *plain);
bool tls_seal(struct tls_session *session, struct slice plain, struct buffer *sealed);
void tls_say_goodbye(struct tls_session *session, struct buffer *sealed);

/* Why it failed, in words about the other side. */
const char *tls_failure(const struct tls_session *session);

/* Whether a caller's first bytes say that it is a node. Anybody can say so. */
bool tls_hello_is_from_node(struct slice hello);
