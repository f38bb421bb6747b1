/* Results, written straight into the form that their client reads. A handler says what a result
 * is and never learns the form. A follower passes the leader's bytes on untouched. */
#pragma once

#include "proto/base/columns.h"
#include "proto/base/loans.h"

enum reply_form { REPLY_NATIVE, REPLY_RESP2, REPLY_RESP3 };

struct reply {
    enum reply_form form;
    struct columns columns; /* the RESP forms use only the bytes */
    uint32_t error_count;   /* grows with each error, and may wrap */
    struct loans *loans; /* of the bytes; NULL unless the reply is sent before anything else runs */
};

void reply_nil(struct reply *reply);
void reply_nil_array(struct reply *reply); /* RESP2 spells it differently */
void reply_ok(struct reply *reply);
void reply_queued(struct reply *reply); /* not for the native form */
void reply_status(struct reply *reply, const char *text);
void reply_integer(struct reply *reply, int64_t number);
void reply_bytes(struct reply *reply, struct slice bytes);

/* The same with no copy. The reply's loans must accept the bytes. */
void reply_lent_bytes(struct reply *reply, struct slice bytes);

/* Copies in what is lent, and borrows no more. */
void reply_end_loans(struct reply *reply);

static inline size_t reply_lent_length(const struct reply *reply) {
    return reply->loans ? reply->loans->bytes : 0;
}

/* Text for a person, such as INFO's. RESP3 marks it as verbatim. */
void reply_text(struct reply *reply, struct slice text);

/* The caller then writes that many results, or pairs of results. */
void reply_array(struct reply *reply, size_t count);
void reply_map(struct reply *reply, size_t pair_count);

/* An array of pairs, each begun with reply_pair. Only RESP3 nests them. */
void reply_pairs(struct reply *reply, size_t pair_count);
void reply_pair(struct reply *reply);

/* Only RESP3 has these. The other forms get 0 or 1, bytes, and an array. */
void reply_boolean(struct reply *reply, bool truth);
void reply_double(struct reply *reply, double number);
void reply_set(struct reply *reply, size_t count);

/* The first word names the class of error, as in "ERR syntax error". Control characters become
 * spaces, so quoting a client's words cannot break the protocol. */
void reply_error(struct reply *reply, const char *format, ...) PRINTF_LIKE(2, 3);
