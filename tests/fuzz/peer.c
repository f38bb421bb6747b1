/* Two nodes form a cluster and serve clients, and an input stands in for all that one of them
 * hears from the other. Then the leader dies, and the follower has to serve from what it was
 * given. The seeds are recordings of what a node really heard.
 *
 *   input   which node | which dialogue | (a wire's number and a frame, or END_OF_STEP) ... */
#include "tests/fuzz/dialogues.h"
#include "tests/fuzz/host.h"

enum { NODES = 2, MOST_WIRES = 16, END_OF_STEP = 0xFF };
enum { FOLLOWER_STARTS_STEP = 12, DIALOGUE_STEP = 18, LEADER_DIES_STEP = 32, STEPS = 48 };

#define STEP_US (25 * MS_US)

static const char before_copy[] = "MSET x 1 y '{\"n\":2}'\nHSET z f v\nZC.CACHE CREATE c\n";
static const char after_failover[] = "SET w 1\nZC.DUMP 0\nZC.CACHE LIST\nZC.EVENTS NOW\n";

struct node {
    bool runs;
    struct rig rig;
    struct client client;
    struct link *wires[MOST_WIRES]; /* its ends of them */
};

struct pair {
    struct node nodes[NODES];
    size_t wire_count;
    struct ballot zookeeper;
    int32_t next_sequence;

    struct node *subject;
    struct slice input;       /* what it has yet to hear */
    struct buffer *recording; /* if set, it hears the other node instead */
};

static struct node *other(struct pair *pair, const struct node *node) {
    return &pair->nodes[node == pair->nodes];
}

static uint64_t session_of(const struct pair *pair, const struct node *node) {
    return (uint64_t)(node - pair->nodes) + 1;
}

static void tell(struct node *node, struct election_event event) {
    partition_election_event(node->rig.partition, &event, node->rig.now);
}

static void change_znodes(struct pair *pair, const struct election_request *request) {
    struct ballot *znodes = &pair->zookeeper;
    if (request->kind == ELECTION_WRITE_VIEW) {
        znodes->view = request->view;
        znodes->view_version++;
    } else if (request->kind == ELECTION_REMOVE) {
        size_t kept = 0;
        for (size_t i = 0; i < znodes->candidate_count; i++)
            if (znodes->candidates[i].sequence != request->sequence)
                znodes->candidates[kept++] = znodes->candidates[i];
        znodes->candidate_count = kept;
    } else if (znodes->candidate_count < MAX_CANDIDATES) {
        znodes->candidates[znodes->candidate_count++] =
            (struct candidate){.identity = request->identity, .sequence = pair->next_sequence++};
    }
}

static void ask_zookeeper(struct pair *pair, struct node *node,
                          const struct election_request *request) {
    if (request->kind != ELECTION_READ) {
        change_znodes(pair, request);
        tell(node, (struct election_event){.kind = ELECTION_DONE});
        if (other(pair, node)->runs)
            tell(other(pair, node), (struct election_event){.kind = ELECTION_CHANGED});
        return;
    }
    struct election_event event = {.kind = ELECTION_BALLOT, .ballot = pair->zookeeper};
    event.ballot.session = session_of(pair, node);
    for (size_t i = 0; i < event.ballot.candidate_count; i++) {
        struct candidate *candidate = &event.ballot.candidates[i];
        candidate->ours = candidate->identity.id[0] == '0' + (char)event.ballot.session;
    }
    tell(node, event);
}

static void attach(struct node *node, size_t wire, struct link *link) {
    node->wires[wire] = link;
    link->host = &node->wires[wire];
}

static void dial(struct pair *pair, struct node *node, struct link *link) {
    if (pair->wire_count == MOST_WIRES || !other(pair, node)->runs) {
        partition_link_closed(node->rig.partition, link, "refused", node->rig.now);
        return;
    }
    struct node *callee = other(pair, node);
    attach(callee, pair->wire_count, partition_link_accepted(callee->rig.partition, node->rig.now));
    attach(node, pair->wire_count++, link);
    partition_link_opened(node->rig.partition, link, node->rig.now);
}

static void take_actions(struct pair *pair, struct node *node) {
    for (struct action action; partition_next_action(node->rig.partition, &action);) {
        if (action.kind == ACTION_FINISH) connection_call_finished(action.call);
        if (action.kind == ACTION_DIAL) dial(pair, node, action.link);
        if (action.kind == ACTION_ELECTION) ask_zookeeper(pair, node, action.request);
        if (action.kind == ACTION_CLOSE && action.link->host)
            *(struct link **)action.link->host = NULL;
    }
}

static void hear(struct pair *pair, struct node *node, size_t wire, const struct frame *frame) {
    if (wire >= MOST_WIRES || !node->wires[wire]) return;
    partition_link_frame(node->rig.partition, node->wires[wire], frame, node->rig.now);
    take_actions(pair, node);
}

static void hear_input(struct pair *pair) {
    while (pair->input.length) {
        uint8_t wire = (uint8_t)pair->input.bytes[0];
        pair->input = slice_after(pair->input, 1);
        struct frame frame;
        if (wire == END_OF_STEP || frame_parse(pair->input, MAX_FRAME_BYTES, &frame) != FRAME_WHOLE)
            return;
        pair->input = slice_after(pair->input, frame.size);
        hear(pair, pair->subject, wire, &frame);
    }
}

static void hear_wire(struct pair *pair, struct node *node, size_t wire) {
    struct link *source = other(pair, node)->wires[wire];
    if (!source) return;
    struct buffer output = source->output;
    source->output = (struct buffer){0};
    bool is_subject = node == pair->subject;
    struct slice rest = is_subject && !pair->recording ? SLICE("") : buffer_slice(&output);
    for (struct frame frame; rest.length; rest = slice_after(rest, frame.size)) {
        enum frame_status status = frame_parse(rest, MAX_FRAME_BYTES, &frame);
        assert(status == FRAME_WHOLE);
        if (is_subject) {
            buffer_printf(pair->recording, "%c", (int)wire);
            buffer_append(pair->recording, (struct slice){rest.bytes, frame.size});
        }
        hear(pair, node, wire, &frame);
    }
    buffer_free(&output);
}

static void step(struct pair *pair, struct node *node) {
    for (size_t wire = 0; wire < pair->wire_count; wire++) hear_wire(pair, node, wire);
    if (node == pair->subject && pair->recording) buffer_printf(pair->recording, "%c", END_OF_STEP);
    if (node == pair->subject) hear_input(pair);
    for (size_t turn = 0; turn < 8; turn++) {
        if (node->client.needs.fate == CONNECTION_OPEN) client_round(&node->client);
        partition_turn(node->rig.partition, node->rig.now);
        take_actions(pair, node);
        if (!partition_wants_turn(node->rig.partition) && !node->client.needs.round_now) break;
    }
}

static void start_node(struct pair *pair, struct node *node) {
    struct partition_config config = host_config();
    config.standalone = false;
    config.backlog_bytes = MIB;
    config.random_seed = session_of(pair, node);
    config.node_id[0] = config.address[0] = (char)('0' + session_of(pair, node));
    node->rig = host_open(config);
    node->rig.now = pair->nodes[0].rig.now;
    node->runs = true;
    node->client = client_open(&node->rig);
    tell(node, (struct election_event){.kind = ELECTION_CONNECTED});
}

static void kill_node(struct pair *pair, struct node *node) {
    client_close(&node->client);
    rig_close(&node->rig);
    *node = (struct node){0};
    struct node *survivor = other(pair, node);
    for (size_t wire = 0; wire < MOST_WIRES; wire++) {
        struct link *link = survivor->wires[wire];
        survivor->wires[wire] = NULL;
        if (!link) continue;
        partition_link_closed(survivor->rig.partition, link, "reset", survivor->rig.now);
        take_actions(pair, survivor);
    }
}

static void type(struct node *node, const char *commands) {
    struct room room = connection_room(node->client.connection);
    assert(room.length >= strlen(commands));
    memcpy(room.bytes, commands, strlen(commands));
    connection_received(node->client.connection, strlen(commands));
}

enum { DIALOGUE_COUNT = COUNT_OF(dialogues) + COUNT_OF(resp_dialogues) };

static const char *dialogue_at(size_t i) {
    return i < COUNT_OF(dialogues) ? dialogues[i] : resp_dialogues[i - COUNT_OF(dialogues)];
}

/* True if the follower joined the view and took over, and its clients got answers. */
static bool play(struct slice input, struct buffer *recording) {
    if (input.length < 2) return false;
    struct pair pair = {.zookeeper.view_version = NO_VIEW, .recording = recording};
    struct node *leader = &pair.nodes[0], *follower = &pair.nodes[1];
    pair.subject = &pair.nodes[input.bytes[0] & 1];
    pair.input = slice_after(input, 2);
    start_node(&pair, leader);
    bool has_joined = false;
    type(leader, before_copy);
    for (size_t i = 0; i < STEPS; i++) {
        if (i == FOLLOWER_STARTS_STEP) start_node(&pair, follower);
        if (i == DIALOGUE_STEP)
            type(follower, dialogue_at((uint8_t)input.bytes[1] % DIALOGUE_COUNT));
        has_joined |= pair.zookeeper.view.member_count == NODES;
        if (i == LEADER_DIES_STEP) kill_node(&pair, leader);
        for (size_t j = 0; j < NODES; j++) pair.nodes[j].rig.now.boot_us += STEP_US;
        for (size_t j = 0; j < NODES; j++)
            if (pair.nodes[j].runs) step(&pair, &pair.nodes[j]);
    }
    bool is_good = has_joined && !has_error_reply(&follower->client);
    client_close(&follower->client);
    is_good &= host_perform(&follower->rig, after_failover);
    rig_close(&follower->rig);
    return is_good;
}

static bool run(struct slice input) {
    return play(input, NULL);
}

static void sow(seed_taker *take) {
    for (size_t i = 0; i < NODES * DIALOGUE_COUNT; i++) {
        struct slice choices = {(char[]){(char)(i % NODES), (char)(i / NODES)}, 2};
        struct buffer seed = {0};
        buffer_append(&seed, choices);
        play(choices, &seed);
        take(buffer_slice(&seed));
        buffer_free(&seed);
    }
}

const struct target peer_target = {"peer", run, sow};
