/* RESP arrays and inline commands, as Valkey reads them. Words are borrowed from the input, where
 * inline ones are unquoted in place. However a command is split, no byte is read more than a few
 * times, and no length is trusted with memory. */
#pragma once

#include "server/front/front.h"
#include "server/ops/wire.h"

#define MAX_INLINE_BYTES (64 * KIB)

/* Before the password is proved. */
#define MAX_STRANGER_WORD_BYTES (16 * KIB)
enum { MAX_STRANGER_WORDS = 10 };

/* Starts zeroed. */
struct resp_parser {
    /* About the unfinished command, from its start. */
    size_t wanted_bytes; /* it is at least this long */
    size_t checked_bytes;
    size_t words_left; /* after the checked bytes of an array */

    /* A fault ends the stream, after the commands that came before it. */
    enum resp_fault { RESP_SOUND, RESP_BROKEN, RESP_HTTP } fault;
    char error[96]; /* with RESP_BROKEN: what follows "Protocol error: " */
};

/* Sets the batch to the whole commands at the start of `input`, up to MAX_BATCH_REQUESTS, and
 * returns how many bytes they took. Bring the rest again, with what has come since. A `stranger`
 * gets one small command at a time. With RESP_HTTP the batch is empty. */
size_t resp_parse(struct resp_parser *parser, struct room input, bool stranger,
                  struct commands *commands, struct batch *batch);
