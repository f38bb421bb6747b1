#include "server/disk/blocks.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define MAGIC "zcache\r\n"
#define MAX_BLOCK_BYTES (4 * MAX_VALUE_BYTES)

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "files hold numbers as memory does");

struct preamble {
    char magic[sizeof MAGIC - 1];
    uint32_t version, complement;
};

struct block_header {
    uint64_t checksum;
    uint32_t message_length, payload_length;
};

const char *fault_text(int fault) {
    switch (fault) {
    case FAULT_CUT_SHORT:
        return "it is cut short";
    case FAULT_CORRUPT:
        return "it is corrupt";
    case FAULT_NEWER_FORMAT:
        return "it has the format of a newer zcached";
    case FAULT_GIVEN_UP:
        return "it was given up, as it could not be kept current";
    default:
        return strerror(fault);
    }
}

static uint64_t checksum_of(const char *block, size_t size, uint64_t offset) {
    return XXH3_64bits_withSeed(block + sizeof(uint64_t), size - sizeof(uint64_t), offset);
}

void block_append(struct block_writer *writer, const ProtobufCMessage *message,
                  struct slice payload) {
    if (writer->offset + writer->bytes.length == 0) {
        struct preamble preamble = {MAGIC, FORMAT_VERSION, ~(uint32_t)FORMAT_VERSION};
        buffer_append(&writer->bytes, (struct slice){(const char *)&preamble, sizeof preamble});
    }
    size_t start = writer->bytes.length;
    size_t message_length = protobuf_c_message_get_packed_size(message);
    struct block_header header = {0, (uint32_t)message_length, (uint32_t)payload.length};
    buffer_append(&writer->bytes, (struct slice){(const char *)&header, sizeof header});
    protobuf_c_message_pack(message, buffer_extend(&writer->bytes, message_length));
    buffer_append(&writer->bytes, payload);

    char *block = writer->bytes.bytes + start;
    header.checksum = checksum_of(block, writer->bytes.length - start, writer->offset + start);
    memcpy(block, &header, sizeof header);
}

int read_exactly(struct files *files, int file, uint64_t offset, void *bytes, size_t length) {
    size_t found_length = length;
    int fault = files->read(files, file, offset, bytes, &found_length);
    return fault ? fault : found_length < length ? FAULT_CUT_SHORT : 0;
}

static int read_preamble(struct block_reader *reader) {
    struct preamble preamble;
    int fault = read_exactly(reader->files, reader->file, 0, &preamble, sizeof preamble);
    if (fault) return fault;
    reader->offset = sizeof preamble;
    if (memcmp(preamble.magic, MAGIC, sizeof preamble.magic) != 0 ||
        preamble.complement != ~preamble.version || preamble.version == 0)
        return FAULT_CORRUPT;
    return preamble.version > FORMAT_VERSION ? FAULT_NEWER_FORMAT : 0;
}

int block_reader_open(struct block_reader *reader, struct files *files, const char *name,
                      const ProtobufCMessageDescriptor *type) {
    *reader = (struct block_reader){.files = files, .file = NO_FILE};
    int fault = files->open(files, name, OPEN_EXISTING, &reader->file);
    if (!fault) fault = read_preamble(reader);
    return fault ? fault : block_read(reader, type);
}

int block_read(struct block_reader *reader, const ProtobufCMessageDescriptor *type) {
    struct block_header header;
    int fault = read_exactly(reader->files, reader->file, reader->offset, &header, sizeof header);
    if (fault) return fault;
    size_t size = sizeof header + header.message_length + header.payload_length;
    if (size > MAX_BLOCK_BYTES) return FAULT_CORRUPT;

    char *block = buffer_reserve(&reader->bytes, size);
    fault = read_exactly(reader->files, reader->file, reader->offset, block, size);
    if (fault) return fault;
    if (header.checksum != checksum_of(block, size, reader->offset)) return FAULT_CORRUPT;

    struct slice message = {block + sizeof header, header.message_length};
    reader->message = decoder_unpack(&reader->decoder, type, message);
    reader->payload = (struct slice){message.bytes + message.length, header.payload_length};
    reader->offset += size;
    return reader->message ? 0 : FAULT_CORRUPT;
}

void block_reader_close(struct block_reader *reader) {
    files_close(reader->files, &reader->file);
    buffer_free(&reader->bytes);
    decoder_free(&reader->decoder);
}
