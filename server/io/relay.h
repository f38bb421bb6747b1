/* Lets a library that wants a plain socket serve a TLS stream, by copying between the stream and a
 * socket pair. So HTTPS shares the handshakes, the certificates and the errors of the main port. */
#pragma once

#include "server/io/stream.h"

/* Takes the stream, and returns the plain socket; or closes it and returns -1. The relay ends, and
 * frees itself, when that socket is closed. */
int relay_open(struct stream *outer);
