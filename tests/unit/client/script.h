/* Hosts an engine on scripted time, beside three nodes "a", "b" and "c". They answer dials and
 * Locates as their fields say, and the test answers each Request. */
#pragma once

#include <stdio.h>

#include "client/src/engine/engine.h"
#include "proto/client.pb-c.h"
#include "tests/unit/test.h"

enum { A, B, C, NODE_COUNT, NOBODY = -1, CLUSTER = 77 };

struct scripted_node {
    enum { UP, DOWN, FROZEN, DENYING } state;
    int leader;
    uint64_t epoch, cluster_id, index;
    unsigned dials;
};

struct sending {
    int node;
    struct client_link *link; /* NULL once it is closed */
    Wire__Ticket ticket;
    uint32_t timeout_ms, count;
    char cache[16], words[128]; /* as in "GET k;SET k v;", cut short */
};

struct call {
    struct client_job job;
    zc_op ops[4];
    zc_result results[4];
    unsigned finished; /* 0, or its place among the calls that have */
};

static struct {
    struct engine *engine;
    uint64_t now_us;
    struct scripted_node nodes[NODE_COUNT];
    struct sending last;
    struct near_config near; /* set it before begin */
    unsigned tracks, sendings, discoveries, open_links;
    bool blocked; /* the sockets take no bytes */
    struct call calls[16];
    unsigned call_count, finished_count;
} script;

static const char *const node_names[] = {"a", "b", "c"};

#define GET(name)                                \
    {                                            \
        ZC_GET, .key = { name, sizeof name - 1 } \
    }
#define INCREMENT(name) \
    { ZC_INCREMENT, .key = {name, sizeof name - 1}, .amount = 1 }
#define SUBMIT(timeout_ms, ...) \
    submit(timeout_ms, "", (zc_op[]){__VA_ARGS__}, sizeof((zc_op[]){__VA_ARGS__}) / sizeof(zc_op))

/* The client knows the first `known` nodes; with none, it discovers. */
static inline void begin(size_t known, int leader) {
    for (int i = 0; i < NODE_COUNT; i++)
        script.nodes[i] = (struct scripted_node){UP, leader, 1, CLUSTER, .index = 10};
    script.now_us = 1000000;
    script.engine = engine_open(&(struct engine_config){node_names, known, known == 0,
                                                        .random_seed = 1, .near = script.near});
}

static inline void end(void) {
    engine_close(script.engine);
    for (size_t i = 0; i < script.call_count; i++) zc_results_free(script.calls[i].results, 4);
    memset(&script, 0, sizeof script);
}

static inline void tell(struct client_link *link, enum frame_type type,
                        const ProtobufCMessage *message, struct slice payload) {
    struct buffer bytes = {0};
    struct frame frame;
    frame_write(&bytes, type, message, payload);
    frame_parse(buffer_slice(&bytes), MAX_FRAME_BYTES, &frame);
    engine_link_frame(script.engine, link, &frame, script.now_us);
    buffer_free(&bytes);
}

static inline void greet(struct client_link *link) {
    const struct scripted_node *node = link->host;
    if (node->state == FROZEN) return;
    if (node->state != UP) {
        engine_link_failed(script.engine, link, node->state == DOWN ? "refused" : "bad password",
                           node->state == DENYING, script.now_us);
        return;
    }
    Wire__Route route = WIRE__ROUTE__INIT;
    route.leads = node->leader == node - script.nodes;
    if (node->leader != NOBODY) route.leader_address = (char *)node_names[node->leader];
    route.addresses = (char **)node_names;
    route.n_addresses = NODE_COUNT;
    route.epoch = node->epoch;
    route.cluster_id = node->cluster_id;
    route.index = node->index;
    tell(link, FRAME_ROUTE, &route.base, SLICE(""));
}

static inline void record_request(struct client_link *link, const struct frame *frame) {
    struct decoder decoder = {0};
    Wire__Request *request = decoder_unpack(&decoder, &wire__request__descriptor, frame->message);
    struct sending *last = &script.last;
    *last = (struct sending){(struct scripted_node *)link->host - script.nodes, link,
                             *request->ticket, .timeout_ms = request->timeout_ms};
    snprintf(last->cache, sizeof last->cache, "%s", request->cache);

    struct columns_reader reader = SHAPE_READER(request, frame->payload);
    for (; reader.number_count; last->count++) {
        for (uint64_t left = columns_take_number(&reader); left; left--) {
            struct slice word = columns_take_bytes(&reader);
            size_t used = strlen(last->words);
            snprintf(last->words + used, sizeof last->words - used, "%.*s%c", (int)word.length,
                     word.bytes, left > 1 ? ' ' : ';');
        }
    }
    ck_assert(columns_read_exactly(&reader));
    script.sendings++;
    decoder_free(&decoder);
}

static inline void take_output(struct client_link *link) {
    struct frame frame;
    buffer_append(&link->output, link->payload);
    ck_assert_int_eq(frame_parse(buffer_slice(&link->output), MAX_REQUEST_FRAME_BYTES, &frame),
                     FRAME_WHOLE);
    if (frame.type == FRAME_TRACK) {
        script.tracks++;
        buffer_consume(&link->output, frame.size);
        if (frame_parse(buffer_slice(&link->output), MAX_REQUEST_FRAME_BYTES, &frame) !=
            FRAME_WHOLE)
            return;
    }
    link->payload.length = 0;
    if (!script.blocked) link->output.length = 0;
    if (frame.type == FRAME_LOCATE)
        greet(link);
    else
        record_request(link, &frame);
}

static inline void perform(struct engine_action action) {
    switch (action.kind) {
    case ENGINE_FINISH:
        ck_assert(!CONTAINER_OF(action.job, struct call, job)->finished);
        CONTAINER_OF(action.job, struct call, job)->finished = ++script.finished_count;
        break;
    case ENGINE_DIAL:
        action.link->host = &script.nodes[action.address[0] - 'a'];
        script.nodes[action.address[0] - 'a'].dials++;
        script.open_links++;
        greet(action.link);
        break;
    case ENGINE_SEND:
        take_output(action.link);
        break;
    case ENGINE_CLOSE:
        script.open_links--;
        if (script.last.link == action.link) script.last.link = NULL;
        break;
    case ENGINE_DISCOVER:
        script.discoveries++;
        break;
    }
}

/* Turns the engine only when it has asked for that, so a forgotten timer shows. */
static inline void pass_ms(uint64_t ms) {
    uint64_t until_us = script.now_us + ms * 1000;
    for (;;) {
        uint64_t next_us = engine_turn(script.engine, script.now_us);
        bool acted = false;
        for (struct engine_action action; engine_next_action(script.engine, &action); acted = true)
            perform(action);
        if (acted) continue;
        ck_assert_uint_gt(next_us, script.now_us);
        script.now_us = MIN(next_us, until_us);
        if (next_us > until_us) return;
    }
}

static inline struct call *submit(uint64_t timeout_ms, const char *cache, const zc_op *ops,
                                  size_t count) {
    struct call *call = &script.calls[script.call_count++];
    memcpy(call->ops, ops, count * sizeof *ops);
    call->job = (struct client_job){call->ops, call->results, count, cache,
                                    .deadline_us = script.now_us + timeout_ms * 1000};
    struct near_cache *near = engine_near(script.engine);
    if (near && !near_serve(near, &call->job, script.now_us)) near_hold(near, &call->job);
    engine_submit(script.engine, &call->job, script.now_us);
    return call;
}

/* Covers the latest sending's next `count` commands, and frees `results`. */
static inline void respond_with(Wire__Verdict verdict, uint32_t count, struct columns results) {
    struct sending *last = &script.last;
    Wire__Response response = WIRE__RESPONSE__INIT;
    response.seq = last->ticket.seq;
    response.count = count;
    response.verdict = verdict;
    response.cluster_id = script.nodes[last->node].cluster_id;
    response.index = script.nodes[last->node].index;
    SHAPE_SET(&response, &results);
    last->ticket.seq += count;
    last->count -= count;
    tell(last->link, FRAME_RESPONSE, &response.base, buffer_slice(&results.bytes));
    columns_free(&results);
    pass_ms(0);
}

/* Each result is its command's seq. */
static inline void respond(Wire__Verdict verdict, uint32_t count) {
    struct columns results = {0};
    for (uint32_t i = 0; verdict == WIRE__VERDICT__ANSWERED && i < count; i++) {
        columns_put_number(&results, WIRE__KIND__INTEGER);
        columns_put_number(&results, script.last.ticket.seq + i);
    }
    respond_with(verdict, count, results);
}

static inline void answer(void) {
    respond(WIRE__VERDICT__ANSWERED, script.last.count);
}

static inline void cut_link(void) {
    engine_link_failed(script.engine, script.last.link, "reset", false, script.now_us);
    pass_ms(0);
}

static inline void elect(int leader, int node) {
    script.nodes[node].leader = leader;
    script.nodes[node].epoch++;
}

static inline zc_status status_of(const struct call *call, size_t index) {
    ck_assert(call->finished);
    return call->results[index].status;
}
