#include "proto/client.pb-c.h"
#include "proto/frame.h"
#include "tests/unit/test.h"

static void write_request(struct buffer *stream, uint64_t number, struct slice payload) {
    uint64_t shape[] = {number, payload.length};
    Wire__Request request = WIRE__REQUEST__INIT;
    request.shape = shape;
    request.n_shape = COUNT_OF(shape);
    frame_write(stream, FRAME_REQUEST, &request.base, payload);
}

START_TEST(frames_come_out_the_same_at_every_split_point) {
    const struct slice payloads[] = {SLICE("a\0b"), SLICE(""), SLICE("\xfa\xfa\xfa")};
    struct buffer stream = {0};
    for (size_t i = 0; i < COUNT_OF(payloads); i++)
        write_request(&stream, UINT64_MAX - i, payloads[i]);

    for (size_t split = 0; split <= stream.length; split++) {
        struct buffer input = {0};
        struct decoder decoder = {0};
        struct slice pieces[] = {{stream.bytes, split}, slice_after(buffer_slice(&stream), split)};
        size_t seen = 0;
        for (size_t i = 0; i < COUNT_OF(pieces); i++) {
            buffer_append(&input, pieces[i]);
            struct frame frame;
            enum frame_status status;
            while ((status = frame_parse(buffer_slice(&input), KIB, &frame)) == FRAME_WHOLE) {
                Wire__Request *request =
                    decoder_unpack(&decoder, &wire__request__descriptor, frame.message);
                ck_assert_int_eq(frame.type, FRAME_REQUEST);
                ck_assert_uint_eq(request->shape[0], UINT64_MAX - seen);
                ck_assert(slice_equals(frame.payload, payloads[seen++]));
                buffer_consume(&input, frame.size);
            }
            ck_assert_int_eq(status, FRAME_PARTIAL);
            ck_assert_uint_gt(frame.size, input.length);
        }
        ck_assert_uint_eq(seen, COUNT_OF(payloads));
        decoder_free(&decoder);
        buffer_free(&input);
    }
    buffer_free(&stream);
}
END_TEST

START_TEST(a_foreign_or_oversized_frame_is_known_from_its_header) {
    struct frame frame;
    ck_assert_int_eq(frame_parse(SLICE("*"), KIB, &frame), FRAME_BAD_MAGIC);
    ck_assert_int_eq(frame_parse(SLICE("\xfa\7\0\2\0\0\0\2\0\0"), KIB, &frame), FRAME_PARTIAL);
    ck_assert_uint_eq(frame.size, FRAME_HEADER_BYTES + KIB);
    ck_assert_int_eq(frame_parse(SLICE("\xfa\7\0\2\0\0\1\2\0\0"), KIB, &frame), FRAME_TOO_LARGE);
    ck_assert_int_eq(frame_parse(SLICE("\xfa\7\xff\xff\xff\xff\1\0\0\0"), KIB, &frame),
                     FRAME_TOO_LARGE);
}
END_TEST

START_TEST(a_message_that_is_cut_short_or_swells_is_refused) {
    struct decoder decoder = {0};
    ck_assert_ptr_null(decoder_unpack(&decoder, &wire__request__descriptor, SLICE("\x22\5\1")));

    struct buffer unknown_fields = {0};
    for (int i = 0; i < 100000; i++) buffer_append(&unknown_fields, SLICE("\x78\0"));
    ck_assert_ptr_null(
        decoder_unpack(&decoder, &wire__request__descriptor, buffer_slice(&unknown_fields)));
    buffer_free(&unknown_fields);
    decoder_free(&decoder);
}
END_TEST

START_TEST(a_decoder_gives_its_room_back_only_if_much_was_used) {
    struct decoder decoder = {0};
    for (size_t length = MIB; length <= 5 * MIB; length += 4 * MIB) {
        struct buffer name = {0}, packed = {0};
        Wire__Request request = WIRE__REQUEST__INIT;
        request.cache = memset(buffer_extend(&name, length + 1), 'c', length);
        request.cache[length] = '\0';
        wire__request__pack(&request,
                            buffer_extend(&packed, wire__request__get_packed_size(&request)));
        ck_assert(decoder_unpack(&decoder, &wire__request__descriptor, buffer_slice(&packed)));
        ck_assert(decoder_unpack(&decoder, &wire__request__descriptor, SLICE("")));
        ck_assert_int_eq(decoder.arena.capacity > MIB, length == MIB);
        buffer_free(&name);
        buffer_free(&packed);
    }
    decoder_free(&decoder);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_test(tests, a_decoder_gives_its_room_back_only_if_much_was_used);
    tcase_add_test(tests, frames_come_out_the_same_at_every_split_point);
    tcase_add_test(tests, a_foreign_or_oversized_frame_is_known_from_its_header);
    tcase_add_test(tests, a_message_that_is_cut_short_or_swells_is_refused);
}
