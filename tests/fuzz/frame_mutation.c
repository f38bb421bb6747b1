#include "tests/fuzz/frame_mutation.h"

#include "proto/base/random.h"
#include "proto/frame.h"
#include "proto/peer.pb-c.h"

static const ProtobufCMessageDescriptor *const descriptors[UINT8_MAX + 1] = {
    [FRAME_REQUEST] = &wire__request__descriptor,
    [FRAME_TRACK] = &wire__track__descriptor,
    [FRAME_FOLLOW] = &wire__follow__descriptor,
    [FRAME_LEAD] = &wire__lead__descriptor,
    [FRAME_RECORD] = &wire__record__descriptor,
    [FRAME_PIECE] = &wire__piece__descriptor,
    [FRAME_COPY] = &wire__copy__descriptor,
    [FRAME_BEAT] = &wire__beat__descriptor,
    [FRAME_ACK] = &wire__ack__descriptor,
    [FRAME_FORWARD] = &wire__forward__descriptor,
    [FRAME_ANSWER] = &wire__answer__descriptor,
    [FRAME_PROBE] = &wire__probe__descriptor,
    [FRAME_REPORT] = &wire__report__descriptor,
    [FRAME_LISTEN] = &wire__listen__descriptor,
    [FRAME_LEAVE] = &wire__leave__descriptor,
    [FRAME_NOTICE] = &wire__notice__descriptor,
    [FRAME_SUBSCRIBE] = &wire__subscribe__descriptor,
};

/* Near the present value, or near a power of two; 2^64 is 0. */
static uint64_t awkward(uint64_t present, uint64_t *random_state) {
    const uint64_t bases[] = {present, 0, (uint64_t)1 << 63,
                              (uint64_t)1 << random_below(random_state, 64)};
    return bases[random_below(random_state, COUNT_OF(bases))] + random_below(random_state, 5) - 2;
}

static void mutate_message(ProtobufCMessage *message, uint64_t *random_state);

static void mutate_changes(ProtobufCBinaryData *packed, uint64_t *random_state) {
    static struct buffer repacked;
    Wire__Changes *changes = wire__changes__unpack(NULL, packed->len, packed->data);
    if (!changes) return;
    mutate_message(&changes->base, random_state);
    repacked.length = 0;
    wire__changes__pack(changes, buffer_extend(&repacked, wire__changes__get_packed_size(changes)));
    *packed = field_of_slice(buffer_slice(&repacked));
    wire__changes__free_unpacked(changes, NULL);
}

static void mutate_message(ProtobufCMessage *message, uint64_t *random_state) {
    const ProtobufCFieldDescriptor *field =
        &message->descriptor->fields[random_below(random_state, message->descriptor->n_fields)];
    void *place = (char *)message + field->offset;
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        size_t count = *(size_t *)((char *)message + field->quantifier_offset);
        if (count == 0) return;
        /* Ours are all of 64-bit numbers or of pointers. */
        place = *(uint64_t **)place + random_below(random_state, count);
    }
    switch (field->type) {
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
        *(uint64_t *)place = awkward(*(uint64_t *)place, random_state);
        break;
    case PROTOBUF_C_TYPE_UINT32:
    case PROTOBUF_C_TYPE_ENUM:
        *(uint32_t *)place = (uint32_t)awkward(*(uint32_t *)place, random_state);
        break;
    case PROTOBUF_C_TYPE_BOOL:
        *(protobuf_c_boolean *)place = !*(protobuf_c_boolean *)place;
        break;
    case PROTOBUF_C_TYPE_MESSAGE:
        if (*(void **)place) mutate_message(*(void **)place, random_state);
        break;
    default:
        if (strcmp(field->name, "changes") == 0) mutate_changes(place, random_state);
    }
}

bool mutate_a_frame(struct slice input, uint64_t *random_state, struct buffer *output) {
    static struct decoder decoder;
    for (size_t at = random_below(random_state, input.length + 1); at < input.length; at++) {
        struct frame frame;
        if (frame_parse(slice_after(input, at), input.length, &frame) != FRAME_WHOLE ||
            !descriptors[frame.type])
            continue;
        ProtobufCMessage *message =
            decoder_unpack(&decoder, descriptors[frame.type], frame.message);
        if (!message) continue;
        mutate_message(message, random_state);
        buffer_append(output, (struct slice){input.bytes, at});
        frame_write(output, frame.type, message, frame.payload);
        buffer_append(output, slice_after(input, at + frame.size));
        return true;
    }
    return false;
}
