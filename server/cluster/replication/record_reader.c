#include "server/cluster/replication/record_reader.h"

/* From peer.proto, whose Record and Changes have only varints and fields with a length. */
enum { RECORD_CHANGES_FIELD = 4, CHANGES_SHAPE_FIELD = 1 };

enum { WINDOW_NUMBERS = 256, MAX_EFFECT_NUMBERS = 16 };

static inline uint64_t take_varint(struct slice *bytes) {
    uint64_t number = 0;
    for (unsigned shift = 0; bytes->length > 0 && shift < 64; shift += 7) {
        uint8_t byte = (uint8_t)*bytes->bytes++;
        bytes->length--;
        number |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) break;
    }
    return number;
}

/* Empty if the message lacks it. */
static struct slice find_field(struct slice message, uint64_t field) {
    while (message.length > 0) {
        uint64_t tag = take_varint(&message);
        uint64_t number = take_varint(&message);
        if ((tag & 7) != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED) continue;
        size_t length = MIN(number, message.length);
        if (tag >> 3 == field) return (struct slice){message.bytes, length};
        message = slice_after(message, length);
    }
    return SLICE("");
}

/* The next numbers of a shape. */
struct shape_window {
    size_t count;
    uint64_t numbers[WINDOW_NUMBERS];
    uint32_t end_offsets[WINDOW_NUMBERS];
};

/* Returns whether the shape ends with them. */
static bool decode_window(struct shape_window *window, struct slice shape, size_t offset) {
    struct slice rest = slice_after(shape, offset);
    size_t count = 0;
    for (; count < WINDOW_NUMBERS && rest.length > 0; count++) {
        window->numbers[count] = take_varint(&rest);
        window->end_offsets[count] = (uint32_t)(shape.length - rest.length);
    }
    window->count = count;
    return rest.length == 0;
}

bool record_read_effects(struct frame frame, struct history_place *place, history_visitor *visit,
                         void *context) {
    struct slice shape =
        find_field(find_field(frame.message, RECORD_CHANGES_FIELD), CHANGES_SHAPE_FIELD);
    if (place->shape_offset > shape.length || place->payload_offset > frame.payload.length)
        return false;

    bool goes_on = true;
    while (goes_on && place->shape_offset < shape.length) {
        struct shape_window window;
        size_t least = decode_window(&window, shape, place->shape_offset) ? 1 : MAX_EFFECT_NUMBERS;
        struct columns_reader reader = {.numbers = window.numbers,
                                        .number_count = window.count,
                                        .bytes = slice_after(frame.payload, place->payload_offset)};
        do {
            struct effect effect;
            if (!effect_read(&reader, &effect)) return false;
            goes_on = visit(context, &effect);
        } while (goes_on && reader.number_count >= least);
        place->shape_offset = window.end_offsets[window.count - reader.number_count - 1];
        place->payload_offset = (uint32_t)(frame.payload.length - reader.bytes.length);
    }
    if (place->shape_offset < shape.length) return true;
    bool ends_exactly = place->payload_offset == frame.payload.length;
    *place = (struct history_place){.index = place->index + 1};
    return ends_exactly;
}
