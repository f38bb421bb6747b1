#include "server/cluster/routing/guests.h"

#include <stdlib.h>

#include "server/cluster/node.h"
#include "server/ops/transactions/multi.h"
#include "server/ops/wire.h"

#define MAX_SPARE_GUESTS 64
#define MAX_SPARE_BYTES (256 * KIB)
#define MAX_TIMEOUT_US (30 * 24 * 3600 * SECOND_US)

struct guest {
    struct call call;
    struct commands commands;
    struct buffer words; /* the payload, the cache's name, then the caller */
};

static void guest_free(struct guest *guest) {
    columns_free(&guest->call.reply.columns);
    commands_free(&guest->commands);
    buffer_free(&guest->words);
    free(guest);
}

void guests_init(struct guests *guests) {
    *guests = (struct guests){0};
    list_init(&guests->spare);
}

void guests_free(struct guests *guests) {
    LIST_EACH (guest, &guests->spare, struct guest, call.passage.in_queue) guest_free(guest);
}

static struct guest *guest_take(struct guests *guests) {
    if (guests->spare_count == 0) return must_allocate_zeroed(1, sizeof(struct guest));
    struct list *warmest = guests->spare.previous;
    list_remove(warmest);
    guests->spare_count--;
    return CONTAINER_OF(warmest, struct guest, call.passage.in_queue);
}

static void guest_return(struct guests *guests, struct guest *guest) {
    size_t held_bytes = guest->words.capacity + guest->commands.args.capacity +
                        guest->call.reply.columns.bytes.capacity +
                        guest->call.reply.columns.numbers.capacity;
    if (guests->spare_count == MAX_SPARE_GUESTS ||
        (guests->spare_count > 0 && held_bytes > MAX_SPARE_BYTES)) {
        guest_free(guest);
        return;
    }
    buffer_clear(&guest->words);
    columns_clear(&guest->call.reply.columns);
    list_append(&guests->spare, &guest->call.passage.in_queue);
    guests->spare_count++;
}

/* `words` holds the payload already. */
static bool read_forward(struct guest *guest, const Wire__Forward *forward) {
    struct call *call = &guest->call;
    size_t payload_length = guest->words.length;
    buffer_append(&guest->words, slice_of_field(forward->cache));
    buffer_append(&guest->words, slice_of_field(forward->caller));
    struct slice payload = {guest->words.bytes, payload_length};
    struct slice names = slice_after(buffer_slice(&guest->words), payload_length);
    call->caller = slice_after(names, forward->cache.len);
    if (commands_decode(&guest->commands, SHAPE_READER(forward, payload), &call->batch))
        return false;
    call->batch.cache = (struct slice){names.bytes, forward->cache.len};
    call->reply.form = (enum reply_form)forward->reply_form;
    call->timeout_us = MIN(forward->timeout_us, MAX_TIMEOUT_US);

    bool fits = forward->reply_form == REPLY_NATIVE
                    ? call->batch.count <= MAX_BATCH_REQUESTS
                    : multi_restore_markers((struct request *)guest->commands.requests.bytes,
                                            call->batch.count);

    const Wire__Ticket *ticket = forward->ticket;
    call->writes = ticket != NULL;
    call->ticket = ticket_of(ticket);
    return fits && forward->reply_form <= REPLY_RESP3 &&
           (ticket ? ticket->session != 0 : !guest->commands.writes);
}

/* A loan ends the batch before a command of another kind, and the rest would cost a round trip. */
static bool may_borrow(const struct call *call, const struct link *link) {
    bool may = !call->writes && link->sends_loans && link->unsent_bytes == 0;
    for (size_t i = 1; may && i < call->batch.count; i++)
        may = call->batch.requests[i].op == call->batch.requests[0].op;
    return may;
}

bool guests_take_forward(struct partition *node, struct contact *origin,
                         const struct frame *frame) {
    const Wire__Forward *forward = UNPACK(node, frame, forward);
    if (!forward) return false;
    struct guest *guest = guest_take(&node->guests);
    contact_take_payload(origin, frame->payload, &guest->words);
    if (!read_forward(guest, forward)) {
        guest_return(&node->guests, guest);
        return false;
    }
    struct call *call = &guest->call;
    call_begin(node, call);
    call->passage.origin = origin;
    call->passage.tag = forward->tag;
    call->passage.lent_ticket = forward->lent_ticket;
    call->passage.listener = forward->listener;
    call->passage.is_deserted = forward->deserted;
    call->untracked = forward->untracked;
    origin->link.loans.enough_bytes = ENOUGH_LENT_BYTES;
    call->reply.loans = may_borrow(call, &origin->link) ? &origin->link.loans : NULL;
    serving_submit(node, call);
    return true;
}

void guest_finish(struct partition *node, struct call *call) {
    Wire__Answer answer = WIRE__ANSWER__INIT;
    answer.tag = call->passage.tag;
    answer.verdict = (Wire__Verdict)call->verdict;
    answer.count = (uint32_t)call->answered;
    answer.committed = node->committed_index;
    SHAPE_SET(&answer, &call->reply.columns);
    struct buffer *output = &call->passage.origin->link.output;
    struct slice results = buffer_slice(&call->reply.columns.bytes);
    frame_write_head(output, FRAME_ANSWER, &answer.base,
                     results.length + reply_lent_length(&call->reply));
    if (call->reply.loans) loans_shift(call->reply.loans, output->length);
    buffer_append(output, results);
    guest_return(&node->guests, CONTAINER_OF(call, struct guest, call));
}

void guest_renew(struct call *call) {
    Wire__Answer answer = WIRE__ANSWER__INIT;
    answer.tag = call->passage.tag;
    answer.sleeps = true;
    contact_send(call->passage.origin, FRAME_ANSWER, &answer.base);
}

void guests_dismiss(struct partition *node, const struct contact *origin) {
    LIST_EACH (call, &node->calls.in_transit, struct call, passage.in_transit) {
        if (call->passage.origin != origin) continue;
        call_withdraw(node, call);
        guest_return(&node->guests, CONTAINER_OF(call, struct guest, call));
    }
}
