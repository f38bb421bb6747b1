/* A native client's side of connection.h. docs/protocol.md describes the frames. */
#include <stdlib.h>

#include "server/front/connection.h"
#include "server/front/output.h"

/* A shape unpacks to many times its size. This one describes millions of words. */
#define MAX_REQUEST_MESSAGE_BYTES (MAX_REQUEST_FRAME_BYTES - MAX_COMMAND_BYTES)

#define MAX_TRACK_MESSAGE_BYTES (4 * KIB)

static void refuse(struct connection *connection, Wire__Refusal__Cause cause, const char *why) {
    Wire__Refusal refusal = WIRE__REFUSAL__INIT;
    refusal.cause = cause;
    refusal.message = (char *)why;
    frame_write(output_tail(connection->workspace), FRAME_REFUSAL, &refusal.base, SLICE(""));
    connection->ending = CONNECTION_FINISHED;
}

static void refuse_as_broken(struct connection *connection, const char *why) {
    refuse(connection, WIRE__REFUSAL__CAUSE__BROKEN_FRAME, why);
}

static void send_route(struct connection *connection, struct route route) {
    char *addresses[MAX_NODES];
    for (size_t i = 0; i < route.member_count; i++) addresses[i] = (char *)route.members[i].address;

    Wire__Route message = WIRE__ROUTE__INIT;
    message.leads = route.leads;
    message.leader_address = (char *)route.leader_address;
    message.epoch = route.epoch;
    message.addresses = addresses;
    message.n_addresses = route.member_count;
    message.cluster_id = route.position.cluster_id;
    message.index = route.position.index;
    frame_write(output_tail(connection->workspace), FRAME_ROUTE, &message.base, SLICE(""));
    connection->route_version = route.version;
}

static void welcome(struct connection *connection) {
    const struct input *input = &connection->workspace->input;
    if (connection->handshake->peer) {
        /* A node waits for our proof, so the link starts with no input. */
        if (input_unparsed(input).length || input->spooled_bytes)
            refuse_as_broken(connection, "a node must wait for the handshake to end");
        else
            connection->ending = CONNECTION_PEER;
    } else if (!lobby_can_admit(connection->front)) {
        refuse(connection, WIRE__REFUSAL__CAUSE__BUSY, TOO_MANY_CLIENTS);
        connection->complaint = TOO_MANY_CLIENTS;
        connection->front->stats.rejected_connections++;
    } else {
        connection->trusted = true;
        connection->read_only = connection->handshake->read_only;
        free(connection->handshake);
        connection->handshake = NULL;
        lobby_leave(&connection->stay);
        send_route(connection, partition_route(connection->front->partition));
    }
}

static void begin_handshake(struct connection *connection) {
    const struct front_config *config = &connection->front->config;
    struct handshake *handshake = connection->handshake = must_allocate(sizeof *handshake);
    *handshake = (struct handshake){.password = config->password,
                                    .readonly_password = config->readonly_password,
                                    .cluster = config->cluster};
    memcpy(handshake->nonce, connection->nonce, NONCE_BYTES);
    handshake_answer(handshake);
}

static void take_handshake_frame(struct connection *connection, const struct frame *frame) {
    if (!connection->handshake) begin_handshake(connection);
    switch (handshake_step(connection->handshake, frame, output_tail(connection->workspace))) {
    case HANDSHAKE_GOING:
        break;
    case HANDSHAKE_DONE:
        welcome(connection);
        break;
    case HANDSHAKE_FAILED:
        connection->ending = CONNECTION_FINISHED;
        connection->complaint = connection->handshake->failure;
        break;
    }
}

/* Returns NULL, or what is wrong with the frame. */
static const char *take_request(struct connection *connection, const struct frame *frame,
                                struct instant now) {
    struct front *front = connection->front;
    struct workspace *workspace = connection->workspace;
    const Wire__Request *request =
        decoder_unpack(&front->decoder, &wire__request__descriptor, frame->message);
    if (!request) return "the Request is not a valid message";
    size_t cache_length = strlen(request->cache);
    if (cache_length > MAX_NAME_BYTES) return "a cache's name may have 127 bytes";

    struct job *job = &workspace->job;
    uint64_t timeout_us = request->timeout_ms ? request->timeout_ms * (uint64_t)1000
                                              : front->config.request_timeout_us;
    job->deadline_boot_us = now.boot_us + timeout_us;
    job->ticket = ticket_of(request->ticket);
    memcpy(job->cache, request->cache, cache_length + 1);
    return commands_decode(&workspace->commands, SHAPE_READER(request, frame->payload),
                           &job->batch);
}

/* Returns NULL, or what is wrong with the frame. */
static const char *take_track(struct connection *connection, const struct frame *frame,
                              struct instant now) {
    struct front *front = connection->front;
    if (frame->message.length > MAX_TRACK_MESSAGE_BYTES) return TOO_MANY_PREFIXES;
    const Wire__Track *track =
        decoder_unpack(&front->decoder, &wire__track__descriptor, frame->message);
    if (!track) return "the Track is not a valid message";
    if (track->n_shape > MAX_PREFIXES) return TOO_MANY_PREFIXES;
    struct columns_reader prefixes = SHAPE_READER(track, frame->payload);
    while (prefixes.number_count)
        if (columns_take_bytes(&prefixes).length > MAX_PREFIX_BYTES) return PREFIX_TOO_LONG;
    if (!columns_read_exactly(&prefixes)) return "the Track's shape does not match its payload";

    struct interest interest = {.by_keys = track->by_keys};
    columns_append(&interest.prefixes, SHAPE_READER(track, frame->payload));
    partition_listen(front->partition, &connection->listener, &interest, now);
    columns_free(&interest.prefixes);
    return NULL;
}

static void take_frame(struct connection *connection, const struct frame *frame,
                       struct instant now) {
    if (!connection->trusted) {
        take_handshake_frame(connection, frame);
    } else if (frame->type == FRAME_LOCATE) {
        send_route(connection, partition_route(connection->front->partition));
    } else if (frame->type == FRAME_TRACK) {
        const char *fault = take_track(connection, frame, now);
        if (fault) refuse_as_broken(connection, fault);
    } else if (frame->type != FRAME_REQUEST) {
        refuse_as_broken(connection,
                         "after the handshake, a client sends only Request, Locate and Track");
    } else if (frame->message.length > MAX_REQUEST_MESSAGE_BYTES) {
        refuse(connection, WIRE__REFUSAL__CAUSE__TOO_LARGE,
               "a Request's message may have 8 MiB; send fewer commands in each");
    } else {
        const char *fault = take_request(connection, frame, now);
        if (fault) refuse_as_broken(connection, fault);
    }
}

size_t native_read(struct connection *connection, struct instant now) {
    struct input *input = &connection->workspace->input;
    struct room unparsed = input_unparsed(input);
    size_t max_bytes = connection->trusted ? MAX_REQUEST_FRAME_BYTES : MAX_HANDSHAKE_FRAME_BYTES;
    struct frame frame;
    switch (frame_parse((struct slice){unparsed.bytes, unparsed.length}, max_bytes, &frame)) {
    case FRAME_PARTIAL:
        return frame.size;
    case FRAME_WHOLE:
        input->parsed_bytes += frame.size;
        take_frame(connection, &frame, now);
        break;
    case FRAME_BAD_MAGIC:
        refuse_as_broken(connection, "a frame must start with the byte 0xFA");
        break;
    case FRAME_TOO_LARGE:
        refuse(connection, WIRE__REFUSAL__CAUSE__TOO_LARGE,
               connection->trusted ? "a frame may have 137 MiB, and a value 64 MiB"
                                   : "a frame of the handshake may have 1 KiB");
        break;
    }
    return 0;
}

bool native_prepare(struct connection *connection, struct call *call, struct instant now) {
    const struct workspace *workspace = connection->workspace;
    const struct job *job = &workspace->job;
    if (call->kind == CALL_BATCH) {
        call->ticket = job->ticket;
        call->ticket.seq += job->done;
        call->writes = workspace->commands.writes;
    } else {
        call->ticket = (struct ticket){0};
        call->writes = call->kind != CALL_STATUS;
    }
    call->untracked = false;
    call->timeout_us = job->deadline_boot_us - now.boot_us;
    return now.boot_us < job->deadline_boot_us;
}

void native_invalidate(struct connection *connection, const struct notices *notices,
                       bool after_response) {
    struct buffer *lengths = &connection->front->scratch;
    for (struct columns_reader keys = columns_read(&notices->keys); keys.number_count;) {
        columns_take_number(&keys); /* which prefix the key is under */
        uint64_t *length = buffer_extend(lengths, sizeof *length);
        *length = columns_take_bytes(&keys).length;
    }
    Wire__Invalidate message = WIRE__INVALIDATE__INIT;
    message.all = notices->all;
    message.after_response = after_response;
    SHAPE_SET(&message, &(struct columns){.numbers = *lengths});
    frame_write(output_tail(connection->workspace), FRAME_INVALIDATE, &message.base,
                buffer_slice(&notices->keys.bytes));
    buffer_clear(lengths);
}

size_t native_answer(struct connection *connection, size_t count, enum verdict verdict) {
    struct workspace *workspace = connection->workspace;
    const struct job *job = &workspace->job;
    struct columns *results = &workspace->call.reply.columns;
    if (verdict != VERDICT_ANSWERED) count = job->batch.count - job->done;

    struct route route = partition_route(connection->front->partition);
    if (route.version != connection->route_version) send_route(connection, route);

    struct notices *notices = &workspace->call.notices;
    if (UNLIKELY(!notices_are_empty(notices))) {
        native_invalidate(connection, notices, true);
        notices_clear(notices);
    }

    Wire__Response response = WIRE__RESPONSE__INIT;
    response.seq = job->ticket.seq + job->done;
    response.count = (uint32_t)count;
    response.verdict = (Wire__Verdict)verdict;
    response.cluster_id = route.position.cluster_id;
    response.index = route.position.index;
    SHAPE_SET(&response, results);
    frame_write_head(output_tail(workspace), FRAME_RESPONSE, &response.base,
                     results->bytes.length + connection->front->loans.bytes);
    output_take_reply(connection);
    buffer_clear(&results->numbers);
    return count;
}
