/* A native client's bytes, from its Hello on. */
#include <stdlib.h>

#include "tests/fuzz/dialogues.h"
#include "tests/fuzz/host.h"

/* Whatever came in, only whole frames may go out. True if all was answered. */
static bool check_output(struct slice output) {
    static struct decoder decoder;
    bool has_answered = false, has_failed = false;
    for (struct frame frame; output.length; output = slice_after(output, frame.size)) {
        enum frame_status status = frame_parse(output, MAX_FRAME_BYTES, &frame);
        assert(status == FRAME_WHOLE);
        has_failed |= frame.type == FRAME_REFUSAL;
        if (frame.type != FRAME_RESPONSE) continue;
        const Wire__Response *response =
            decoder_unpack(&decoder, &wire__response__descriptor, frame.message);
        assert(response);
        has_answered = true;
        has_failed |= response->verdict != WIRE__VERDICT__ANSWERED;
    }
    return has_answered && !has_failed;
}

static bool run(struct slice input) {
    if (input.length == 0 || (uint8_t)input.bytes[0] != FRAME_MAGIC) return false;
    struct rig rig = host_open(host_config());
    struct client client = client_open(&rig);
    client_send(&client, input);
    host_let_time_pass(&client);
    bool is_good = check_output(buffer_slice(&client.received));
    client_close(&client);
    host_close(&rig);
    return is_good;
}

/* A node's side of it is always the same, so what the caller sends can be sent again. Returns
 * the cluster's id. */
static uint64_t append_handshake(struct buffer *seed) {
    struct rig rig = host_open(host_config());
    struct client client = client_open(&rig);
    struct handshake handshake = {.cluster = "default"};
    size_t sent = 0;
    for (enum handshake_status status = handshake_call(&handshake, seed);
         status == HANDSHAKE_GOING;) {
        sent += client_send(&client, slice_after(buffer_slice(seed), sent));
        struct frame frame;
        frame_parse(buffer_slice(&client.received), MAX_FRAME_BYTES, &frame);
        status = handshake_step(&handshake, &frame, seed);
        buffer_consume(&client.received, frame.size);
    }
    uint64_t cluster_id = partition_route(rig.partition).position.cluster_id;
    client_close(&client);
    host_close(&rig);
    return cluster_id;
}

static void append_request(struct buffer *seed, uint64_t cluster_id, const char *dialogue) {
    struct columns commands = {0};
    struct buffer words = {0};
    char *text = strdup(dialogue);
    for (char *rest = text; take_words(&rest, &words);) {
        size_t count = words.length / sizeof(struct slice);
        columns_put_number(&commands, count);
        for (size_t i = 0; i < count; i++)
            columns_put_bytes(&commands, ((struct slice *)words.bytes)[i]);
    }
    Wire__Ticket ticket = WIRE__TICKET__INIT;
    ticket.session = ticket.seq = ticket.answered_below = 1;
    ticket.cluster_id = cluster_id;
    Wire__Request request = WIRE__REQUEST__INIT;
    request.ticket = &ticket;
    request.timeout_ms = 500;
    request.cache = "default";
    SHAPE_SET(&request, &commands);
    frame_write(seed, FRAME_REQUEST, &request.base, buffer_slice(&commands.bytes));
    free(text);
    buffer_free(&words);
    columns_free(&commands);
}

static void append_track(struct buffer *seed) {
    Wire__Track track = WIRE__TRACK__INIT;
    track.by_keys = true;
    track.shape = (uint64_t[]){1};
    track.n_shape = 1;
    frame_write(seed, FRAME_TRACK, &track.base, SLICE("a"));
}

static void sow(seed_taker *take) {
    Wire__Locate locate = WIRE__LOCATE__INIT;
    for (size_t i = 0; i < COUNT_OF(dialogues); i++) {
        struct buffer seed = {0};
        uint64_t cluster_id = append_handshake(&seed);
        if (i % 2) append_track(&seed);
        append_request(&seed, cluster_id, dialogues[i]);
        if (i % 3 == 0) append_request(&seed, cluster_id, dialogues[i]); /* a retry */
        frame_write(&seed, FRAME_LOCATE, &locate.base, SLICE(""));
        take(buffer_slice(&seed));
        buffer_free(&seed);
    }
}

const struct target native_target = {"native", run, sow};
