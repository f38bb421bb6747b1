#include "server/ops/wire.h"

#include "proto/base/bounds.h"
#include "server/ops/table.h"

const char *commands_decode(struct commands *commands, struct columns_reader reader,
                            struct batch *batch) {
    buffer_clear(&commands->requests);
    buffer_clear(&commands->args);
    commands->writes = false;
    if (reader.number_count == 0) return "the request holds no command";

    /* Each word takes a number, so the array never has to move under the requests. */
    struct slice *args = buffer_extend(&commands->args, reader.number_count * sizeof *args);
    while (reader.number_count > 0) {
        uint64_t arg_count = columns_take_number(&reader);
        if (arg_count == 0) return "a command has no words";
        if (arg_count > MAX_COMMAND_ARGS) return "a command has more than 1048576 words";
        if (arg_count > reader.number_count) return "a command has fewer words than it claims";
        for (size_t i = 0; i < arg_count; i++) args[i] = columns_take_bytes(&reader);

        struct request *request = buffer_extend(&commands->requests, sizeof *request);
        *request = (struct request){.op = op_find(args[0]), .args = args, .arg_count = arg_count};
        commands->writes |= request_writes(request);
        args += arg_count;
    }
    if (!columns_read_exactly(&reader)) return "the words' lengths do not add up to the payload";

    batch->requests = (const struct request *)commands->requests.bytes;
    batch->count = commands->requests.length / sizeof(struct request);
    return NULL;
}

size_t commands_encode_shape(const struct batch *batch, struct columns *columns) {
    size_t payload_length = 0;
    for (size_t i = 0; i < batch->count; i++) {
        const struct request *request = &batch->requests[i];
        columns_put_number(columns, request->arg_count);
        for (size_t k = 0; k < request->arg_count; k++) {
            columns_put_number(columns, request->args[k].length);
            payload_length += request->args[k].length;
        }
    }
    return payload_length;
}

void commands_encode_payload(const struct batch *batch, struct buffer *payload) {
    for (size_t i = 0; i < batch->count; i++)
        for (size_t k = 0; k < batch->requests[i].arg_count; k++)
            buffer_append(payload, batch->requests[i].args[k]);
}

void commands_free(struct commands *commands) {
    buffer_free(&commands->requests);
    buffer_free(&commands->args);
}
