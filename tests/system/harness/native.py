"""The native protocol by hand, to send what libzcache never would. It knows no passwords."""

import enum
import struct

from .resp import Connection

Frame = enum.IntEnum("Frame", "HELLO CHALLENGE PROOF REFUSAL LOCATE ROUTE REQUEST RESPONSE")
Verdict = enum.IntEnum("Verdict", "ANSWERED NOT_APPLIED MAYBE_APPLIED STALE_TICKET", start=0)
Cause = enum.IntEnum(
    "Cause", "BROKEN_FRAME WRONG_VERSION WRONG_CLUSTER WRONG_PASSWORD TOO_LARGE", start=0
)
HEADER = struct.Struct("<BBII")
MAGIC = 0xFA
VARINT, FIXED64, BYTES = 0, 1, 2


def varint(number):
    if number < 0x80:
        return bytes([number])
    return bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3 | VARINT) + varint(value)
    return varint(number << 3 | BYTES) + varint(len(value)) + value


def fixed_field(number, value):
    return varint(number << 3 | FIXED64) + value.to_bytes(8, "little")


def take_varint(data):
    number = shift = 0
    while True:
        byte = data.pop(0)
        number |= (byte & 0x7F) << shift
        shift += 7
        if byte < 0x80:
            return number


def decode(message):
    """Field numbers to integers or bytes."""
    data, fields = bytearray(message), {}
    while data:
        number, wire_type = divmod(take_varint(data), 8)
        if wire_type == VARINT:
            fields[number] = take_varint(data)
            continue
        length = 8 if wire_type == FIXED64 else take_varint(data)
        value, data = bytes(data[:length]), data[length:]
        fields[number] = int.from_bytes(value, "little") if wire_type == FIXED64 else value
    return fields


def frame(kind, message=b"", payload=b""):
    return HEADER.pack(MAGIC, kind, len(message), len(payload)) + message + payload


def hello(version=1, cluster=b"", peer=False):
    message = field(1, version) + field(2, bytes(16)) + field(3, cluster) + field(4, peer)
    return frame(Frame.HELLO, message)


def request(ticket, *words, shape=None):
    shape = [len(words), *map(len, words)] if shape is None else shape
    message = field(1, ticket) + field(2, 20_000) + field(4, b"".join(map(varint, shape)))
    return frame(Frame.REQUEST, message, b"".join(words))


class NativeConnection(Connection):
    def __init__(self, node, greet=True):
        super().__init__(node.host, node.port)
        if greet:
            self.socket.sendall(hello())
            self.expect(Frame.CHALLENGE)
            self.socket.sendall(frame(Frame.PROOF))
            self.expect(Frame.PROOF)
            self.route = self.expect(Frame.ROUTE)

    def expect(self, wanted):
        """The fields of the next frame, passing over news of the route."""
        header = self.input.read(HEADER.size)
        assert header, f"the node closed the connection instead of sending {wanted.name}"
        _, kind, message_length, payload_length = HEADER.unpack(header)
        fields = decode(self.input.read(message_length))
        self.payload = self.input.read(payload_length)
        if kind == Frame.ROUTE != wanted:
            return self.expect(wanted)
        assert kind == wanted, f"got frame type {kind}: {fields}"
        return fields

    def expect_refusal(self):
        """Its cause. It must explain itself, and be the last frame."""
        refusal = self.expect(Frame.REFUSAL)
        assert refusal.get(2)
        assert self.read_until_closed() == b""
        return Cause(refusal.get(1, 0))

    def ticket(self, session):
        """For the first command of a new session."""
        position = fixed_field(4, self.route.get(5, 0)) + field(5, self.route.get(6, 0))
        return fixed_field(1, session) + field(2, 1) + field(3, 1) + position

    def increment(self, ticket, key):
        """The new value, or the Verdict's name."""
        self.socket.sendall(request(ticket, b"INCR", key))
        response = self.expect(Frame.RESPONSE)
        if response.get(3):
            return Verdict(response[3]).name
        return take_varint(bytearray(response[4][1:]))
