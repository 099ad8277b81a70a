"""The two other chips on a micro:bit, without which the image hangs: its motion sensor and its USB chip."""

from antswarm_host.virtual.emulator.clock import Clock

ACCELEROMETER, COMPASS, USB_POWER, USB_STORAGE = 0x19, 0x1E, 0x70, 0x72
CONTROL, STATUS, SAMPLE = 0x20, 0x27, 0x28
SENSOR_REGISTERS = {0x0F: 0x33, 0x4F: 0x40, STATUS: 0x0F}  # who each half is, and "a sample is ready"
SAMPLE_US = 20_000
READ_PROPERTY = 0x10
PROPERTIES = {1: b"\x05\x99", 2: b"\x02\x00", 3: b"\x01\x01"}  # board id, protocol, firmware version
STORAGE_FACTS = {1: b"MY_DATA HTM", 2: bytes(4), 6: b"\x1f", 7: b"\x10\x00"}  # name, size, pages, page size


class InternalBus:
    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self.register = 0
        self.sample_at = float("inf")
        self.replies: dict[int, bytes] = {}

    def wants_attention(self) -> bool:
        """The chips share one pin to say so."""
        return bool(self.replies) or self.clock.now >= self.sample_at

    def is_held_low(self) -> bool:
        return False

    def write(self, address: int, message: bytes) -> bool:
        if message and address in (ACCELEROMETER, COMPASS):
            self.register = message[0] & 0x7F
            if (address, self.register) == (ACCELEROMETER, CONTROL):
                self.sample_at = self.clock.now + SAMPLE_US
        elif message and address == USB_POWER and message[0] == READ_PROPERTY:
            self.replies[address] = bytes([0x11, message[1], 2]) + PROPERTIES.get(message[1], b"")
        elif message and address == USB_STORAGE:
            self.replies[address] = message + STORAGE_FACTS.get(message[0], b"")
        return address in (ACCELEROMETER, COMPASS, USB_POWER, USB_STORAGE)

    def read(self, address: int, count: int) -> bytes | None:
        if address in (USB_POWER, USB_STORAGE):
            return self.replies.pop(address, b"").ljust(count, b"\xff")[:count]
        if (address, self.register) == (ACCELEROMETER, SAMPLE):
            self.sample_at = self.clock.now + SAMPLE_US
        return bytes([SENSOR_REGISTERS.get(self.register, 0)] * count)
