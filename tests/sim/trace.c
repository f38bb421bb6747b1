#include "tests/sim/trace.h"

#include <inttypes.h>

#include "proto/peer.pb-c.h"
#include "tests/sim/world.h"

/* Enough to tell them apart: the end of the process's number, and its count of discarded copies. */
#define INCARNATION_FORMAT "%03x.%u"
#define INCARNATION_PARTS(number) (unsigned)((number) >> 24 & 0xfff), (unsigned)((number)&0xffffff)

static void finish_line(const struct world *world, const char *who, struct buffer *text) {
    world_trace(world, who, "%.*s", (int)text->length, text->bytes);
    buffer_free(text);
}

static void describe_numbers(struct buffer *text, const ProtobufCMessage *message) {
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        const void *at = (const char *)message + field->offset;
        uint64_t number = 0;
        if (field->label == PROTOBUF_C_LABEL_REPEATED) continue;
        if (field->type == PROTOBUF_C_TYPE_UINT64) number = *(const uint64_t *)at;
        if (field->type == PROTOBUF_C_TYPE_UINT32 || field->type == PROTOBUF_C_TYPE_BOOL ||
            field->type == PROTOBUF_C_TYPE_ENUM)
            number = *(const uint32_t *)at;
        if (number) buffer_printf(text, " %s=%" PRIu64, field->name, number);
    }
}

void trace_frame(const struct world *world, const struct socket *receiver,
                 const struct frame *frame) {
    static const ProtobufCMessageDescriptor *const descriptors[UINT8_MAX + 1] = {
        [FRAME_ROUTE] = &wire__route__descriptor,
        [FRAME_RESPONSE] = &wire__response__descriptor,
        [FRAME_FOLLOW] = &wire__follow__descriptor,
        [FRAME_LEAD] = &wire__lead__descriptor,
        [FRAME_RECORD] = &wire__record__descriptor,
        [FRAME_COPY] = &wire__copy__descriptor,
        [FRAME_BEAT] = &wire__beat__descriptor,
        [FRAME_ACK] = &wire__ack__descriptor,
        [FRAME_RELEASE] = &wire__release__descriptor,
        [FRAME_FORWARD] = &wire__forward__descriptor,
        [FRAME_ANSWER] = &wire__answer__descriptor,
        [FRAME_PROBE] = &wire__probe__descriptor,
        [FRAME_REPORT] = &wire__report__descriptor};
    struct decoder decoder = {0};
    const ProtobufCMessageDescriptor *descriptor = descriptors[frame->type];
    const ProtobufCMessage *message =
        descriptor ? decoder_unpack(&decoder, descriptor, frame->message) : NULL;
    struct buffer text = {0};
    buffer_printf(&text, "  <- %s %s", machine_name(receiver->to),
                  message ? descriptor->short_name : "(unknown frame)");
    if (message) describe_numbers(&text, message);
    finish_line(world, machine_name(receiver->from), &text);
    decoder_free(&decoder);
}

static void describe_view(struct buffer *text, const struct view *view) {
    buffer_printf(text, "cluster %04x epoch %" PRIu64, (unsigned)(view->cluster_id & 0xffff),
                  view->epoch);
    for (size_t i = 0; i < view->member_count; i++) {
        const struct identity *member = &view->members[i];
        buffer_printf(text, " %s%s/" INCARNATION_FORMAT,
                      member->incarnation == view->leader ? "*" : "", member->id,
                      INCARNATION_PARTS(member->incarnation));
    }
}

void trace_request(const struct world *world, unsigned node, const char *what,
                   const struct election_request *request) {
    if (world->trace_level < (request->kind == ELECTION_READ ? TRACE_FRAMES : TRACE_EVENTS)) return;
    struct buffer text = {0};
    buffer_printf(&text, "%s: %s ", what, machine_name(node));
    switch (request->kind) {
    case ELECTION_READ:
        buffer_printf(&text, "reads");
        break;
    case ELECTION_ENQUEUE:
        buffer_printf(&text, "queues as " INCARNATION_FORMAT,
                      INCARNATION_PARTS(request->identity.incarnation));
        break;
    case ELECTION_REMOVE:
        buffer_printf(&text, "removes znode %d", request->sequence);
        break;
    case ELECTION_WRITE_VIEW:
        buffer_printf(&text, "replaces version %d with ", request->view_version);
        describe_view(&text, &request->view);
        break;
    }
    finish_line(world, machine_name(ZOOKEEPER_MACHINE), &text);
}

static void describe_machines(struct buffer *text, unsigned machines) {
    for (unsigned machine = 0; machine < MACHINE_COUNT; machine++)
        if (machines & MACHINE(machine)) buffer_printf(text, " %s", machine_name(machine));
}

void trace_obstacle(const struct world *world, const struct obstacle *obstacle) {
    static const char *const kinds[] = {"silence", "resets", "slow", "flaky"};
    if (!world->trace_level) return;
    struct buffer text = {0};
    buffer_printf(&text, "  %s:", kinds[obstacle->kind]);
    describe_machines(&text, obstacle->from);
    buffer_printf(&text, obstacle->both_ways ? " <->" : " ->");
    describe_machines(&text, obstacle->to);
    finish_line(world, "nemesis", &text);
}
