"""Radio packets. Each starts with its kind and its swarm; numbers are little-endian."""

# The first byte, which also tells the version
BEACON = 0xA1
COMMAND = 0xA2  # a signed line from the gateway follows the header
ANSWER = 0xA3  # a robot's line follows the header

SWARM_BYTES = 2  # the start of the swarm key, which is no secret
HEADER_BYTES = 3

# Places in a beacon
BEACON_TRIAL = 3  # its low three bytes
BEACON_SENDER = 6
BEACON_SEQUENCE = 8
BEACON_PROPERTIES = 9
BEACON_READING = 10  # one more than the reading; 0 for none
BEACON_SHARED = 12  # only with sharing: rounds, total and each property's total, in four bytes each


def header(kind: int, key: bytes) -> bytes:
    return bytes((kind,)) + key[:SWARM_BYTES]


def put_number(packet: bytearray, at: int, size: int, number: int) -> None:
    for byte in range(size):
        packet[at + byte] = number >> 8 * byte & 0xFF


def number_at(packet: "bytes | bytearray", at: int, size: int) -> int:
    number = 0
    for byte in range(size):
        number |= packet[at + byte] << 8 * byte
    return number


def agree(packet: "bytes | bytearray", own: "bytes | bytearray", start: int, end: int) -> bool:
    """Like comparing two slices, which would allocate."""
    while start < min(end, len(packet)) and packet[start] == own[start]:
        start += 1
    return start == end


def sender_of(packet: "bytes | bytearray", own: bytearray, robots: int) -> int:
    """The number of the other robot that sent this beacon in the trial of our `own`; otherwise -1."""
    if len(packet) == len(own) and agree(packet, own, 0, BEACON_SENDER):
        sender = number_at(packet, BEACON_SENDER, 2)
        if sender < robots and sender != number_at(own, BEACON_SENDER, 2):
            return sender
    return -1
