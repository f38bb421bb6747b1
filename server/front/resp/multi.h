/* A Redis client's transactions, up to the batch that server/ops/transactions/multi.h describes.
 *
 * One that has come whole, and holds only rows of the table, stays where it is in its pipeline.
 * Any other is queued and acknowledged here, and goes as one call at EXEC. Its local commands run
 * when the reply is back, and their results are put in their places. */
#pragma once

#include "server/front/local/handlers.h"

/* If the requests begin with a transaction that needs no queue, marks it and returns its length.
 * Otherwise 0. */
size_t multi_mark_whole(const struct connection *connection, const struct request *requests,
                        size_t available);

/* While `connection->queue` is set, for a command that the front has found nothing wrong with. */
void multi_enqueue(struct connection *connection, const struct request *request,
                   struct reply *reply);

void multi_refuse_inside(struct reply *reply, const char *name);

/* A command was refused, so EXEC will be, if a transaction is open. */
void multi_note_refusal(struct connection *connection);

/* The probe of an EXEC or a WATCH has its result or its error in the call's reply. */
void multi_finish_exec(struct connection *connection, struct instant now);
void multi_finish_watch(struct connection *connection);

size_t multi_held_bytes(const struct connection *connection);

/* Ends any transaction, and unwatches. */
void multi_reset(struct connection *connection);
